"""The tactile sensor that users hold."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.compute import start
from vtsim.errors import InputError, check_image_size, check_range
from vtsim.geometry.surface import Patch, Surface
from vtsim.render.noise import add_noise
from vtsim.render.raster import EMPTY, orthographic, rasterise
from vtsim.tactile import dent
from vtsim.tactile.contact import Contact, read_contacts
from vtsim.tactile.gel import Gel
from vtsim.tactile.layer import GelLayer, cell_centres
from vtsim.tactile.markers import draw_markers, in_view, marker_grid, sampling_matrix
from vtsim.tactile.optics import Optics
from vtsim.tactile.pads import GelPads
from vtsim.tactile.profile import Profile, load_profile

MAX_DEPTH = 0.01  # m
MAX_MESH_EXTENT = 1.5  # m
_PRESS_RESOLUTIONS = (32, 48, 64, 96, 128)
_PRESS_CELLS = 300  # in contact, which puts Hertz's figures within 2%


def mesh_surface(mesh: Any) -> Surface:
    """A trimesh mesh in metres, checked and packed for `GelPads`."""
    corners = np.asarray(getattr(mesh, "triangles", ()))
    if not corners.size or not np.isfinite(corners).all():
        raise InputError("the mesh must be a trimesh mesh with triangles, and with finite vertices")
    if (extent := np.ptp(corners, axis=(0, 1)).max()) > MAX_MESH_EXTENT:
        raise InputError(f"the mesh is {extent:g} m across; if it is in millimetres, apply_scale(0.001)")
    return Surface.of([Patch(corners)])


class TactileSensor:
    """A GelSight-type sensor. Its frame has x along columns, y along rows and z out of the gel.

    `image_size` defaults to the profile's; another aspect shows the middle of the sensor, in square pixels.
    `markers` defaults to whether the profile has any. `unit` seeds another unit of the same model, and `rng`
    the noise.
    """

    def __init__(
        self,
        profile: str | Path | Profile = "gelsight-mini",
        image_size: tuple[int, int] | None = None,
        markers: bool | None = None,
        noise: bool = False,
        gel: Gel | None = None,
        shadows: bool = True,
        unit: int | None = None,
        device: str | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        profile = profile if isinstance(profile, Profile) else load_profile(profile)
        image_size = profile.image_size if image_size is None else image_size
        check_image_size("image_size", image_size)
        start(device)
        self.image_size = rows, columns = int(image_size[0]), int(image_size[1])
        self.pixel_size = min(profile.size[0] / rows, profile.size[1] / columns)  # m
        self.size = (rows * self.pixel_size, columns * self.pixel_size)  # m, height and width
        self.markers = len(profile.markers) > 0 if markers is None else markers
        self.noise = noise
        self.shadows = shadows
        self.rng = np.random.default_rng(rng)

        printed = in_view(profile.markers, self.size)
        profile = replace(profile, markers=printed if len(printed) else marker_grid(self.size))
        if unit is not None:
            look, casting = np.random.default_rng(unit).spawn(2)
            profile = replace(profile.varied(look), gel=profile.gel.varied(casting))
        self.profile = profile
        self.gel = profile.gel if gel is None else gel
        self._optics: Optics | None = None  # tabulated at the first image
        self._marker_weights: dict[tuple[int, int], np.ndarray] = {}
        self._pixels_at_once = 1 << (25 if device == "cuda" else 19)

    @property
    def optics(self) -> Optics:
        if self._optics is None:
            self._optics = Optics(self.profile, self.size, self.image_size)
        return self._optics

    @property
    def background(self) -> np.ndarray:
        """(H, W, 3) uint8: the image with no contact, markers or noise."""
        return self.optics.background.copy()

    @property
    def marker_positions(self) -> np.ndarray:
        """(M, 2), m, at rest."""
        return self.profile.markers[:, :2].copy()

    @property
    def marker_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """(M, 2) twice, m: the least and the greatest displacements that leave each marker in view."""
        half = np.array(self.size[::-1], np.float32) / 2
        return -half - self.marker_positions, half - self.marker_positions

    def render(self, depth: Any) -> np.ndarray:
        """uint8 RGB of rigid shapes that pass the resting gel by `depth`: (H, W) or (B, H, W), in metres."""
        batch = self._checked(depth)
        images = np.empty((*batch.shape, 3), np.uint8)
        at_once = max(self._pixels_at_once // math.prod(self.image_size), 1)
        for first in range(0, len(batch), at_once):
            some = batch[first : first + at_once]
            layer = GelLayer(self.gel, self.size, dent.RESOLUTION, len(some))
            floor = dent.settle(some, layer)
            shifts = self.marker_shifts(layer) if self.markers else None
            images[first : first + at_once] = self.compose(some, floor, shifts)[0]
        return images if np.ndim(depth) == 3 else images[0]

    def press(
        self,
        mesh: Any,
        force: tuple[float, float, float],
        torque: float = 0.0,
        friction: float = 0.8,
        youngs_modulus: float = math.inf,
    ) -> Contact:
        """Lower a trimesh mesh along its -z onto an unloaded gel, then add shear and torque.

        `force` is in newtons, with the normal force last. `torque` (N m) turns +x towards +y about the centre
        of pressure. A load beyond friction gives gross slip, with tractions at their limit. With a
        `youngs_modulus` (Pa), the shape is rubber that gives as a half-space does.
        """
        if np.shape(force) != (3,):
            raise InputError(f"force must be (fx, fy, fz) in newtons, not {force!r}")
        fx, fy, fz = (float(value) for value in force)
        check_range("the normal force fz", fz, 1e-6, 1e3, "N")
        check_range("the shear force", math.hypot(fx, fy), 0, 1e4, "N")
        check_range("torque", torque, -100, 100, "N m")
        check_range("friction", friction, 0, 10)
        check_range("youngs_modulus", youngs_modulus, 1e3, math.inf, "Pa")
        softness = (youngs_modulus, 0.5) if youngs_modulus < math.inf else None
        surface, pose = self._lowered(mesh)

        resolution = _PRESS_RESOLUTIONS[0]
        while True:
            pads = GelPads(self, surface, resolution=resolution, softness=softness)
            pads.patches["normal_force"], pads.patches["friction"] = fz, friction
            pads.step(pose)
            needed = resolution * math.sqrt(_PRESS_CELLS / max(int(np.count_nonzero(pads.layer.pressure)), 1))
            enough = next((r for r in _PRESS_RESOLUTIONS if r >= needed), _PRESS_RESOLUTIONS[-1])
            if enough <= resolution:
                break
            resolution = enough
        indentation = float(pads.patches["indentation"][0])
        if indentation == 0:
            raise InputError("the part of the mesh that meets the gel is too fine for the contact solver")
        if indentation > MAX_DEPTH:
            raise InputError(f"{fz:g} N would push this shape over {MAX_DEPTH * 1e3:g} mm into the gel")
        if fx or fy or torque:
            pads.patches["load"] = fx, fy, torque
            pads.step(pose)
        # The mesh has sunk by the approach, and the gel carries no more than friction allows.
        mesh_from_sensor = np.linalg.inv(pose)
        mesh_from_sensor[0, 2, 3] += pads.patches["approach"][0]
        carried = pads.layer.shear[0].sum(axis=(0, 1)) * pads.layer.cell_area
        x, y = np.subtract(
            cell_centres(self.size, pads.layer.shape), pads.patches["centre"][0, :, None, None]
        )
        moment = (x * pads.layer.shear[0, ..., 1] - y * pads.layer.shear[0, ..., 0]).sum()
        wrench = np.array([[*carried, fz, moment * pads.layer.cell_area]])
        return read_contacts([pads], wrench, mesh_from_sensor)[0]

    def marker_shifts(self, layer: GelLayer) -> np.ndarray:
        """(B, M, 2), m."""
        if layer.shape not in self._marker_weights:
            self._marker_weights[layer.shape] = sampling_matrix(self.marker_positions, self.size, layer.shape)
        flow = layer.surface_flow()
        return np.ascontiguousarray((flow.reshape(len(flow), 2, -1) @ self._marker_weights[layer.shape]).mT)

    def compose(
        self, depth: np.ndarray, floor: np.ndarray, shifts: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The images and dents of gels whose contact is solved. Markers are drawn if they have `shifts`."""
        dents, spans = dent.shape_dent(depth, floor, self.profile.spread / self.pixel_size)
        images = self.optics.shade(dents, spans, self.shadows)
        if shifts is not None:
            draw_markers(images, self.profile.markers, shifts, self.pixel_size)
        if self.noise:
            add_noise(images, self.profile.noise, self.rng)
        return images, dents

    def _checked(self, depth: Any) -> np.ndarray:
        array = np.asarray(depth)
        if array.ndim not in (2, 3) or array.shape[-2:] != self.image_size:
            rows, columns = self.image_size
            raise InputError(
                f"depth must have shape ({rows}, {columns}) or (B, {rows}, {columns}), not {array.shape}"
            )
        if array.dtype.kind not in "fiu":
            raise InputError(f"depth must be numbers in metres, not {array.dtype}")
        array = np.ascontiguousarray(array, np.float32).reshape(-1, *self.image_size)
        deepest = array.max(initial=0)
        if not math.isfinite(deepest + array.min(initial=0)):
            raise InputError("depth holds NaN or infinite values; use 0 or less where nothing touches")
        if deepest > MAX_DEPTH:
            raise InputError(
                f"depth reaches {deepest:g}, but it is in metres and at most {MAX_DEPTH:g}; "
                "if it is in millimetres, divide by 1000"
            )
        return array

    def _lowered(self, mesh: Any) -> tuple[Surface, np.ndarray]:
        """The mesh, and its pose (1, 4, 4) when its lowest point over the gel is level with the apex."""
        surface = mesh_surface(mesh)
        view = orthographic(self.size, (192, 192))[None, None]
        lowest = rasterise(surface, view, (192, 192), -EMPTY, EMPTY).depth.min()
        if lowest == EMPTY:
            raise InputError(
                f"no part of the mesh is over the gel, which spans {self.size[1] * 1e3:.1f} by "
                f"{self.size[0] * 1e3:.1f} mm about x = y = 0"
            )
        pose = np.eye(4)[None]
        pose[0, 2, 3] = -lowest
        return surface, pose
