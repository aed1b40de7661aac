"""The files that ship with vtsim: robot descriptions and sensor profiles."""

from pathlib import Path

ROOT = Path(__file__).parent
