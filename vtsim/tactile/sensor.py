"""The tactile sensor that users hold."""

import math
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from vtsim.compute import start
from vtsim.errors import InputError, check_image_size
from vtsim.render.noise import add_noise
from vtsim.tactile.contact import Contact
from vtsim.tactile.dent import DentSolver
from vtsim.tactile.gel import Gel
from vtsim.tactile.grids import cell_centres
from vtsim.tactile.height_map import HeightMap
from vtsim.tactile.markers import draw_markers, in_view, marker_grid, sampling_matrix
from vtsim.tactile.motion import SurfaceMotion
from vtsim.tactile.optics import Optics
from vtsim.tactile.press import press
from vtsim.tactile.profile import Profile, load_profile
from vtsim.tactile.spreading import Spreading
from vtsim.tactile.strips import unpadded

MAX_DEPTH = 0.01  # m
_SPECKS_SHOW = 1.5e-4  # m: in larger pixels, the specks' spread under pressure can't be seen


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
        self._dents = DentSolver(self.gel, self.image_size, self.pixel_size, profile.spread)
        self._optics: Optics | None = None  # tabulated at the first image
        self._marker_weights: dict[tuple[int, int], np.ndarray] = {}
        self._at_once = max((1 << (25 if device == "cuda" else 17)) // (rows * columns), 1)  # frames

    @property
    def optics(self) -> Optics:
        if self._optics is None:
            self._optics = Optics(self.profile, self.size, self.image_size)
        return self._optics

    @cached_property
    def sag(self) -> np.ndarray:
        """(H, W) float32: metres by which the resting gel lies below its apex."""
        return np.asarray(self.gel.sag(*cell_centres(self.size, self.image_size)), np.float32)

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
        if np.ndim(depth) == 2:
            return np.asarray(self._frames(batch, None)[0][0])
        images = np.empty((*batch.shape, 3), np.uint8)
        for first in range(0, len(batch), self._at_once):
            some = slice(first, first + self._at_once)
            images[some] = self._frames(batch[some], None)[0]
        return images

    def press(
        self,
        mesh: Any,
        force: tuple[float, float, float],
        torque: float = 0.0,
        friction: float = 0.8,
        youngs_modulus: float = math.inf,
        smooth: bool = True,
        height_map: HeightMap | None = None,
    ) -> Contact:
        """Lower a trimesh mesh along its -z onto an unloaded gel, then add shear and torque.

        `force` is in newtons, with the normal force last. `torque` (N m) turns +x towards +y about the centre
        of pressure. A load beyond friction gives gross slip, with tractions at their limit. With a
        `youngs_modulus` (Pa), the shape is rubber that gives as a half-space does. Unless `smooth`,
        the gel feels every facet. A `height_map` gives the mesh a relief.
        """
        return press(self, mesh, force, torque, friction, youngs_modulus, smooth, height_map)

    def flow_at_markers(self, flow: np.ndarray) -> np.ndarray:
        """(B, M, 2), from `SurfaceMotion.flow`."""
        shape = flow.shape[2], flow.shape[3]
        if shape not in self._marker_weights:
            self._marker_weights[shape] = sampling_matrix(self.marker_positions, self.size, shape)
        return np.ascontiguousarray((flow.reshape(len(flow), 2, -1) @ self._marker_weights[shape]).mT)

    def compose(
        self, overlap: np.ndarray, motion: SurfaceMotion | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The images and dents (m) of gels that shapes pass by `overlap`, (B, H, W) float32 in metres.

        Without a `motion`, the shapes are pressed in with no friction.
        """
        overlap = np.ascontiguousarray(overlap, np.float32)
        images, dents = np.empty((*overlap.shape, 3), np.uint8), np.empty_like(overlap)
        at_once = max(self._at_once, min(len(overlap) // 4, 4))  # an episode's frames share their launches
        for first in range(0, len(overlap), at_once):
            some = slice(first, first + at_once)
            moved = None if motion is None else SurfaceMotion(*(field[some] for field in motion))
            images[some], dents[some] = self._frames(overlap[some], moved)
        return images, dents

    def _frames(self, overlap: np.ndarray, motion: SurfaceMotion | None) -> tuple[np.ndarray, np.ndarray]:
        if motion is None:
            moves = self.markers or self.pixel_size < _SPECKS_SHOW
            spreading = Spreading(self.gel, self.size, self.image_size, len(overlap)) if moves else None
            dents = self._dents.solve(overlap, spreading=spreading)
            flow = np.zeros((len(overlap), 2, 2, 2)) if spreading is None else spreading.flow
        else:
            dents, flow = self._dents.solve(overlap, motion.relief), motion.flow
        images = self.optics.shade(dents, flow, self.shadows)
        if self.markers:
            shifts = self.flow_at_markers(flow) if motion is None else motion.markers
            draw_markers(images, self.profile.markers, shifts, self.pixel_size)
        if self.noise:
            add_noise(images, self.profile.noise, self.rng)
        return images, unpadded(dents[:, 0], self.image_size[1])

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
