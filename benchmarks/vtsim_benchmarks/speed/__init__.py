"""`vtsim bench speed`."""
