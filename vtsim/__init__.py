"""A simulator for robot touch. Subpackages load on demand, so importing this one costs nothing."""

__version__ = "0.1.0"
