"""`vtsim/AdaptiveGrip-v0`: carry a fragile object through disturbances, with the least force."""
