"""One mesh pressed into an unloaded gel."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from vtsim.errors import InputError, check_range
from vtsim.geometry.smoothing import corner_normals, touch_surface
from vtsim.geometry.surface import Patch, Surface
from vtsim.render.raster import EMPTY, orthographic, rasterise
from vtsim.tactile.contact import Contact, pad_contacts
from vtsim.tactile.height_map import HeightMap, mesh_uv
from vtsim.tactile.layer import Softness
from vtsim.tactile.pads import GelPads

if TYPE_CHECKING:
    from vtsim.tactile.sensor import TactileSensor

MAX_DEPTH = 0.01  # m
MAX_MESH_EXTENT = 1.5  # m
_RESOLUTION = 40  # solver cells along the long side


def mesh_surface(mesh: Any, smooth: bool = True, height_map: HeightMap | None = None) -> Surface:
    """A trimesh mesh in metres, checked and packed for `GelPads`. Unless `smooth`, its facets are flat."""
    corners = np.asarray(getattr(mesh, "triangles", ()))
    if not corners.size or not np.isfinite(corners).all():
        raise InputError("the mesh must be a trimesh mesh with triangles, and with finite vertices")
    if (extent := np.ptp(corners, axis=(0, 1)).max()) > MAX_MESH_EXTENT:
        raise InputError(f"the mesh is {extent:g} m across; if it is in millimetres, apply_scale(0.001)")
    if height_map is None:
        return touch_surface(corners, smooth)
    if not isinstance(height_map, HeightMap):
        raise InputError(f"height_map must be a HeightMap(image, relief, tile), not {height_map!r:.80}")
    return height_map.on(
        Patch(corners, normals=corner_normals(corners) if smooth else None, uv=mesh_uv(mesh))
    )


def press(
    sensor: "TactileSensor",
    mesh: Any,
    force: tuple[float, float, float],
    torque: float,
    friction: float,
    youngs_modulus: float,
    smooth: bool,
    height_map: HeightMap | None,
) -> Contact:
    if np.shape(force) != (3,):
        raise InputError(f"force must be (fx, fy, fz) in newtons, not {force!r}")
    fx, fy, fz = (float(value) for value in force)
    check_range("the normal force fz", fz, 1e-6, 1e3, "N")
    check_range("the shear force", math.hypot(fx, fy), 0, 1e4, "N")
    check_range("torque", torque, -100, 100, "N m")
    check_range("friction", friction, 0, 10)
    check_range("youngs_modulus", youngs_modulus, 1e3, math.inf, "Pa")
    softness = Softness(youngs_modulus, 0.5) if youngs_modulus < math.inf else None
    surface = mesh_surface(mesh, smooth, height_map)
    pose = _lowered(sensor, surface)

    pads = GelPads(sensor, surface, resolution=_RESOLUTION, softness=softness)
    pads.patches["normal_force"], pads.patches["friction"] = fz, friction
    pads.step(pose)
    indentation = float(pads.patches["indentation"][0])
    if indentation == 0:
        raise InputError("the part of the mesh that meets the gel is too fine for the contact solver")
    if indentation > MAX_DEPTH:
        raise InputError(f"{fz:g} N would push this shape over {MAX_DEPTH * 1e3:g} mm into the gel")
    if fx or fy or torque:
        pads.patches["load"] = fx, fy, torque
        pads.step(pose)
    return pad_contacts(pads)[0]


def _lowered(sensor: "TactileSensor", surface: Surface) -> np.ndarray:
    """The mesh's pose (1, 4, 4) when its lowest point over the gel is level with the apex."""
    view = orthographic(sensor.size, (192, 192))[None, None]
    lowest = rasterise(surface, view, (192, 192), -EMPTY, EMPTY, curved=True).depth.min()
    if lowest == EMPTY:
        raise InputError(
            f"no part of the mesh is over the gel, which spans {sensor.size[1] * 1e3:.1f} by "
            f"{sensor.size[0] * 1e3:.1f} mm about x = y = 0"
        )
    pose = np.eye(4)[None]
    pose[0, 2, 3] = -lowest
    return pose
