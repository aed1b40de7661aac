"""What a gel feels at one moment."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

import cv2
import numpy as np

from vtsim.tactile import displacement
from vtsim.tactile.gel import Gel
from vtsim.tactile.grids import cell_centres
from vtsim.tactile.layer import GelLayer
from vtsim.tactile.pads import GelPads, render_pads
from vtsim.tactile.window import STEPS, on_lattice, transferred

_GROOVE_FILL = 8e-4  # m: gel sinks this times pressure over E* into a groove, after Westergaard
_GRAZING = 0.03  # of the greatest dent, within which the solver's gel and the object count as touching


class _Patch(NamedTuple):
    """One object on one gel. All but `overlap` are on the cells of the solver's `window`."""

    window: np.ndarray
    tractions: np.ndarray  # Pa along x and y, and the pressure
    stuck: np.ndarray
    dent: np.ndarray  # m
    overlap: np.ndarray  # (H, W), m by which the object passes the resting gel
    misfit: float  # m by which the gel's solution has it deeper than its pose does

    def on_lattice(self, values: np.ndarray) -> np.ndarray:
        return np.asarray(on_lattice(values[None], self.window[None])[0])

    def mean_tractions(self, block: int) -> np.ndarray:
        window = self.window.tolist()
        shares = np.moveaxis(self.tractions, -1, 0) * np.float32(window[2] * window[3] / block**2)
        return transferred(shares, window, (0, 0, block, block), STEPS // block)

    def on_pixels(self, values: np.ndarray) -> np.ndarray:
        """Interpolated at the image's size, and continued beyond the window."""
        pixel = STEPS * np.divide(values.shape, self.overlap.shape)  # in steps of the lattice
        scale, shift = pixel / self.window[2:], (pixel / 2 - self.window[:2]) / self.window[2:] - 0.5
        cell_from_pixel = np.array([(scale[1], 0, shift[1]), (0, scale[0], shift[0])])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        size = self.overlap.shape[::-1]
        return cv2.warpAffine(values, cell_from_pixel, size, None, flags, cv2.BORDER_REPLICATE)

    def mask(self, gel: Gel) -> np.ndarray:
        """The loaded cells' outline, less the pixels where an edge or a groove leaves the gel."""
        pressure = self.tractions[..., 2]
        floor = self.dent - _GROOVE_FILL / gel.plane_modulus * pressure - _GRAZING * self.dent.max()
        loaded = self.on_pixels((pressure > 0).astype(np.float32)) >= 0.5
        mask = np.asarray(loaded & (self.overlap >= self.on_pixels(floor)))
        if pressure.any() and not mask.any():  # the contact is smaller than a pixel
            mask.flat[self.overlap.argmax()] = self.overlap.max() > -self.dent.max()
        return mask


@dataclass(frozen=True, eq=False)
class Contact:
    """A gel under load, in the sensor's frame. `pressure`, `shear` and `stick` cover the whole image."""

    image: np.ndarray  # (H, W, 3) uint8
    depth: np.ndarray  # (H, W), m: the gel's dent, negative where it has piled up
    markers: np.ndarray  # (M, 2), m: displacements from `TactileSensor.marker_positions`
    indentation: float  # m past first touch
    cell_area: float  # m^2
    force: np.ndarray  # (3,), N on the gel; z is positive when it is pressed
    torque: float  # N m on the gel about its centre of pressure, turning +x towards +y
    pose: np.ndarray  # (4, 4): the sensor in the world, or from `press` in the mesh's frame
    _gel: Gel = field(repr=False)
    _size: tuple[float, float] = field(repr=False)
    _patches: Sequence[_Patch] = field(repr=False)

    @cached_property
    def pressure(self) -> np.ndarray:
        """(rows, columns), Pa."""
        return reduce(np.add, [patch.on_lattice(patch.tractions[..., 2]) for patch in self._patches])

    @cached_property
    def shear(self) -> np.ndarray:
        """(rows, columns, 2), Pa on the gel."""
        return reduce(np.add, [patch.on_lattice(patch.tractions[..., :2]) for patch in self._patches])

    def mean_tractions(self, block: int) -> np.ndarray:
        """(3, rows / block, columns / block), Pa: `shear` and then `pressure`, as means over square blocks.

        `block` must divide 12.
        """
        return reduce(np.add, [patch.mean_tractions(block) for patch in self._patches])

    @cached_property
    def stick(self) -> np.ndarray:
        """(rows, columns): in contact, and below the friction limit."""
        return reduce(np.logical_or, [patch.on_lattice(patch.stuck) for patch in self._patches])

    @cached_property
    def mask(self) -> np.ndarray:
        """(H, W): where an object touches the gel."""
        return reduce(np.logical_or, [patch.mask(self._gel) for patch in self._patches])

    @cached_property
    def normals(self) -> np.ndarray:
        """(H, W, 3): the dented surface's unit normals, which point out of the gel."""
        along_y, along_x = np.gradient(self.depth, self._size[0] / len(self.depth))
        x, y = cell_centres(self._size, self.depth.shape)
        along_x += (x[:1] / self._gel.dome_radius).astype(np.float32)
        along_y += (y[:, :1] / self._gel.dome_radius).astype(np.float32)
        up = 1 / np.sqrt(1 + along_x * along_x + along_y * along_y)
        return np.asarray(cv2.merge([along_x * up, along_y * up, up]))

    @cached_property
    def points(self) -> np.ndarray:
        """(N, 3), m: the touched surface, a point for each pixel of `mask`."""
        x, y = (grid[self.mask] for grid in cell_centres(self._size, self.depth.shape))
        overlap = reduce(np.maximum, [patch.overlap[self.mask] - patch.misfit for patch in self._patches])
        return np.column_stack([x, y, -self._gel.sag(x, y) - overlap])


def _patches(layer: GelLayer, overlaps: np.ndarray) -> list[_Patch]:
    dents, misfits = displacement.dent(layer).near, layer.patches["approach"] * (not layer.soft)
    return list(
        map(_Patch, layer.windows.copy(), layer.tractions, layer.stuck, dents, overlaps, misfits.tolist())
    )


def read_contacts(touches: Sequence[GelPads], wrenches: np.ndarray, poses: np.ndarray) -> list[Contact]:
    """A contact for each gel, from the objects that touch it. A row of `wrenches` is its force and torque."""
    sensor, layers = touches[0].sensor, [pads.layer for pads in touches]
    images, dents, overlaps, markers = render_pads(touches)
    patches = list(map(_patches, layers, overlaps))
    indentations = np.max([layer.patches["indentation"] for layer in layers], axis=0).tolist()
    return [
        Contact(
            images[gel],
            dents[gel],
            markers[gel],
            indentations[gel],
            layers[0].cell_area,
            wrenches[gel, :3].copy(),
            float(wrenches[gel, 3]),
            poses[gel].copy(),
            sensor.gel,
            sensor.size,
            [own[gel] for own in patches],
        )
        for gel in range(len(poses))
    ]


def pad_contacts(pads: GelPads) -> list[Contact]:
    """A contact for each gel after a step, with the sensor's `pose` in the object's frame."""
    pads.sink()
    return read_contacts([pads], pads.layer.wrenches, np.linalg.inv(pads.poses))
