"""GelSight-type sensors: contact mechanics, optics, markers and calibration. Needs no PyBullet or torch."""

from vtsim.tactile.contact import Contact, pad_contacts
from vtsim.tactile.gel import Gel
from vtsim.tactile.height_map import HeightMap
from vtsim.tactile.pads import GelPads
from vtsim.tactile.press import mesh_surface
from vtsim.tactile.profile import Profile, load_profile, shipped_profiles
from vtsim.tactile.sensor import TactileSensor

__all__ = [
    "Contact",
    "Gel",
    "GelPads",
    "HeightMap",
    "Profile",
    "TactileSensor",
    "load_profile",
    "mesh_surface",
    "pad_contacts",
    "shipped_profiles",
]
