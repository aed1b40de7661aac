"""Policies for `vtsim/AdaptiveGrip-v0`, in simulation and on a rig."""
