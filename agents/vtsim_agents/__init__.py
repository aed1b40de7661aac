"""Models and policies that learn from vtsim's data and environments."""
