"""The simulated worlds: a hand with gels among objects in PyBullet, and a probe on a soft object."""

from vtsim.scene.mount import MountedSensor
from vtsim.scene.state import WorldState
from vtsim.scene.world import World

__all__ = ["MountedSensor", "World", "WorldState"]
