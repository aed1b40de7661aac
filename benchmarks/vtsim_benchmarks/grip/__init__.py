"""`vtsim bench grip`."""
