"""Gels that an object touches over time: geometry in; tractions, marker motion and images out."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING

import cv2
import numpy as np

from vtsim.errors import InputError
from vtsim.geometry.poses import transformed
from vtsim.geometry.surface import Surface
from vtsim.render.raster import EMPTY, orthographic, rasterise
from vtsim.tactile import displacement
from vtsim.tactile.layer import GelLayer, Softness
from vtsim.tactile.motion import SurfaceMotion
from vtsim.tactile.patch import AT
from vtsim.tactile.pressure import DEEPEST
from vtsim.tactile.relief import bridged_gaps, carve, has_relief
from vtsim.tactile.window import SAMPLES, WHOLE, window_views

if TYPE_CHECKING:
    from vtsim.tactile.sensor import TactileSensor

RESOLUTION = 20  # solver cells along the long side of the window about a contact
REACH = 0.012  # m to either side of the gel's apex in which the object is looked for
_GROSS, _PARTLY = 0.9, 0.25  # shares of the normal force on slipping cells
_SPENT = 0.05  # of a stuck contact's stiffness, under which a dragged one counts as sliding
_ONWARD, _OVERDRIVE = 0.95, 8.0  # the cosine between a slide and its shear; and the factor on its motion
_STILL = 1e-8  # m in a step
_MARGIN = 6  # steps of the lattice about a window, for what is finer than the solver's samples


class GelPads:
    """`count` gels of one sensor against one object. Write the loads into `patches`, then `step`.

    The object's motion shears a gel, unless its patch has been given a `load` or told that it is `sliding`.
    With `deep_relief`, which a height map always has, grooves wider than the solver's cells bear less load.
    """

    def __init__(
        self,
        sensor: "TactileSensor",
        surface: Surface,
        count: int = 1,
        resolution: int = RESOLUTION,
        softness: Softness | None = None,
        deep_relief: bool = False,
    ) -> None:
        self.sensor = sensor
        self.surface = surface
        self.layer = GelLayer(sensor.gel, sensor.size, resolution, count, softness)
        self.patches["follows_pose"] = 1
        self.poses = np.tile(np.eye(4), (count, 1, 1))  # the object in each sensor's frame
        self._deep_relief = (deep_relief and has_relief(surface)) or surface.grooves is not None
        self._whole = orthographic(sensor.size, self.layer.gap_shape)
        self._windows, self._views = b"", self._whole[None, None]

    @property
    def patches(self) -> np.ndarray:
        return self.layer.patches

    @property
    def force(self) -> np.ndarray:
        """(count, 3), N on each gel; z is positive when it is pressed."""
        return self.layer.wrenches[:, :3]

    @property
    def torque(self) -> np.ndarray:
        """(count,), N m on each gel about its centre of pressure, turning +x towards +y."""
        return self.layer.wrenches[:, 3]

    def step(self, poses: np.ndarray, duration: float = math.inf, tolerance: float = 1e-4) -> None:
        """`poses` (count, 4, 4) is the object in each sensor's frame. The normal force sets its depth."""
        poses = np.array(poses, float)  # a copy, since the caller may move its own array
        if poses.shape == (4, 4):
            poses = np.tile(poses, (len(self.poses), 1, 1))
        if poses.shape != self.poses.shape or not math.isfinite(poses.sum()):
            raise InputError(
                f"poses must be finite, and of shape {self.poses.shape}; theirs is {poses.shape}"
            )
        if not duration >= 0:
            raise InputError(f"duration must be 0 s or more, not {duration!r}")
        if not self.layer.records[:, AT["follows_pose"]].any():
            self.poses = poses
            self.layer.step(self._gaps, duration, tolerance)
            return
        shear = self.force[:, :2]
        for gel in self.layer.records[:, AT["follows_pose"]].nonzero()[0].tolist():
            self._follow(gel, poses[gel], shear[gel])
        self.poses = poses
        self.layer.step(self._gaps, duration, tolerance)
        self._find_slip(self.force[:, :2] - shear)

    def contact_point(self, gel: int = 0) -> np.ndarray:
        """The object's surface at a gel's centre of pressure: m in the sensor's frame, as `poses` has it."""
        record = self.layer.records[gel].tolist()
        x, y = record[AT["centre"] : AT["centre"] + 2]
        nearest = record[AT["approach"]] - record[AT["indentation"]]
        return np.array([x, y, nearest - self.sensor.gel.sag(x, y)])

    def _follow(self, gel: int, pose: np.ndarray, shear: np.ndarray) -> None:
        """Set a gel's `motion` to that of the object's surface at the contact, which rolling leaves still."""
        record = self.layer.records[gel]
        motion = record[AT["motion"] : AT["sliding"]]
        if record[AT["sliding"]] or record[AT["load"] : AT["motion"]].any():
            record[AT["follows_pose"]] = 0
        elif record[AT["area"]] > 0:
            change, point = pose @ np.linalg.inv(self.poses[gel]), self.contact_point(gel)
            motion[:2] = (transformed(change, point) - point)[:2]
            motion[2] = math.atan2(change[1, 0] - change[0, 1], change[0, 0] + change[1, 1])
            # Under a sharp tip the linear layer strains so far that its surface would keep up with the tip.
            # A real gel must pass under it, so a slide that goes on is driven until all of the contact slips.
            travel = math.hypot(*motion[:2])
            onward = motion[:2] @ shear > _ONWARD * travel * math.hypot(*shear)
            if record[AT["slip"]] and onward and travel > abs(motion[2]) * record[AT["radius"]]:
                motion *= _OVERDRIVE
        else:
            motion[:] = 0

    def _find_slip(self, gained: np.ndarray) -> None:
        """A contact slips if nearly all of it does, or if dragging it has `gained` (N) next to no shear."""
        patches, slipped = self.patches, self.layer.slipped_load
        motion = patches["motion"]
        travel, spin = np.hypot(*motion[:, :2].T), np.abs(motion[:, 2]) * patches["radius"]
        spent = (gained * motion[:, :2]).sum(axis=1) * patches["shear_compliance"] < _SPENT * travel**2
        dragged = spent & (travel > spin) & (slipped > _PARTLY)
        patches["slip"] = ((slipped > _GROSS) | dragged) & (travel + spin > _STILL)

    def sink(self) -> None:
        """Move `poses` along z to where the normal force has pressed the object."""
        patches = self.patches
        approach = patches["approach"] * (patches["indentation"] > 0)
        self.poses = self.poses.copy()
        self.poses[:, 2, 3] -= approach
        patches["approach"] -= approach

    def _gaps(self) -> np.ndarray:
        windows, deep = self.layer.windows, self._deep_relief
        if self._windows != windows.tobytes():
            self._windows, self._views = windows.tobytes(), window_views(self._whole, windows)
        views = (self._views @ self.poses).reshape(-1, 1, 4, 4)
        raster = rasterise(self.surface, views, self.layer.gap_shape, -REACH, REACH, deep, curved=True)
        return bridged_gaps(self.surface, views, raster, SAMPLES) if deep else raster.depth

    def marker_shifts(self) -> np.ndarray:
        """(count, markers, 2), m."""
        return np.ascontiguousarray(displacement.flow(self.layer).at(*self.sensor.marker_positions.T).mT)

    def look(self, count: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The images (count, H, W, 3) and the dents (count, H, W; m) of the first `count` gels, or of all."""
        return render_pads([self], count)[:2]

    def smooth_dent(self, count: int | None = None) -> np.ndarray:
        """(count, H, W), m: the solver's own dent, without the object's fine detail."""
        dents = displacement.dent(self.layer).on_grid()[:count, 0]
        size = self.sensor.image_size[::-1]
        return np.array([cv2.resize(dent, size, interpolation=cv2.INTER_CUBIC) for dent in dents])

    def overlap(self, count: int | None = None) -> np.ndarray:
        """(count, H, W), m by which the object passes the resting gel. A bulge can touch it short of that."""
        sensor, surface, patches = self.sensor, self.surface, self.patches[:count]
        views = (orthographic(sensor.size, sensor.image_size) @ self.poses[:count])[:, None, None]
        overlaps = np.full((len(patches), *sensor.image_size), -EMPTY, np.float32)
        dents, relief = self.smooth_dent(count) if self.layer.soft else None, has_relief(surface)
        for gel, (approach, bulge) in enumerate(patches[["approach", "indentation"]].tolist()):
            if bulge <= 0:
                continue
            rows, columns = box = self._pixels(gel)
            views[gel, ..., :2, 3] -= columns.start, rows.start
            shape, far = (
                overlaps[gel][box].shape,
                approach + bulge,
            )  # no bulge is higher than the dent is deep
            depth, hits = rasterise(surface, views[gel], shape, -REACH, far, relief, curved=True)
            if dents is None:
                passed = (np.float32(approach) - sensor.sag[box]) - depth
            else:  # its surface has taken the gel's shape, and only its relief is its own
                passed = np.where(depth < EMPTY, dents[gel][box], -depth)
            if relief:
                carve(surface, views[gel], hits, passed)
            overlaps[gel][box] = passed[0]
        return overlaps

    def _pixels(self, gel: int) -> tuple[slice, slice]:
        """The image's rows and columns about a gel's window, which holds all that passes the resting gel."""
        layer, window = self.layer, WHOLE if self.layer.soft else self.layer.windows[gel].tolist()
        spans = []
        for axis, pixels in enumerate(self.sensor.image_size):
            first, last = (
                window[axis] - _MARGIN,
                window[axis] + window[axis + 2] * layer.window_shape[axis] + _MARGIN,
            )
            spans.append(
                slice(max(first * pixels // layer.shape[axis], 0), last * pixels // layer.shape[axis] + 1)
            )
        return spans[0], spans[1]


def summed_shifts(touches: Sequence[GelPads]) -> np.ndarray:
    """The markers' displacements (count, M, 2; m) on gels that several objects touch."""
    return reduce(np.add, [pads.marker_shifts() for pads in touches])


def _surface_motion(touches: Sequence[GelPads], count: int | None) -> SurfaceMotion:
    sensor = touches[0].sensor
    flows = [displacement.flow(pads.layer) for pads in touches]
    parts = (
        [displacement.relief(pads.layer).on_grid()[:, 0] for pads in touches],
        [flow.on_grid() for flow in flows],
        [flow.at(*sensor.marker_positions.T).mT for flow in flows],
    )
    return SurfaceMotion(*(np.ascontiguousarray(reduce(np.add, part)[:count]) for part in parts))


def render_pads(
    touches: Sequence[GelPads], count: int | None = None
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray], np.ndarray]:
    """The images and dents of the same gels under several objects, each one's overlap, and the markers."""
    sensor, overlaps = touches[0].sensor, [pads.overlap(count) for pads in touches]
    sunk = overlaps
    if len(touches) > 1:  # each object sinks further with the dents of the others
        dents = [pads.smooth_dent(count) for pads in touches]
        total = reduce(np.add, dents)
        sunk = [overlap + (overlap > 0) * (total - own) for overlap, own in zip(overlaps, dents, strict=True)]
    overlap = np.clip(reduce(np.maximum, sunk), 0, DEEPEST * sensor.gel.thickness)
    motion = _surface_motion(touches, count)
    return *sensor.compose(overlap, motion), overlaps, motion.markers
