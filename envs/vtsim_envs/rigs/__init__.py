"""Rigs from their TOML files, any device being real, emulated or simulated; and the tasks on them."""

from vtsim_envs.rigs.assembly import open_rig

__all__ = ["open_rig"]
