"""Labelled presses, slides, twists and rolls. Episode i depends on the config, the seed and i alone."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, islice
from typing import Any

import numpy as np

from vtsim.data.coordinates import FRAME_OF
from vtsim.data.layout import RGB
from vtsim.data.splits import split_of
from vtsim.data.writer import Recording, Reel
from vtsim.errors import InputError
from vtsim.geometry.poses import transformed
from vtsim.render.noise import add_noise
from vtsim.scene.gel_touch import GelState, Press, RigidPress, SoftPress, state_contacts
from vtsim.tactile import Contact, Profile, TactileSensor
from vtsim_envs.core.slip_labels import soft_truth
from vtsim_envs.generation.shards import Recipe
from vtsim_envs.generation.streams import exposure_ticks, ticks_per_row
from vtsim_envs.generation.touch_config import TouchConfig
from vtsim_envs.generation.touch_objects import Specimen, TouchObjects
from vtsim_envs.generation.touch_plan import STANDOFF, TouchPlanner
from vtsim_envs.generation.touch_play import LEAST_TICKS, Clock, Played, play

_GOLDEN = (5**0.5 - 1) / 2
_PLANS = 60  # played before an object is given up
_BATCH_PIXELS = 1 << 21  # rendered at once
_FRAMES = FRAME_OF | {name: "object" for name in FRAME_OF if name.startswith("soft_")}
_BLOCK = 3  # cells of a `Contact` along a side of a stored cell of `pressure` and `shear`
# Powers of two to which arrays are rounded. That zeroes their last bits, which are noise and don't compress.
_DEPTH_STEP, _NORMAL_STEP = 2.0**-20, 2.0**-14  # m, and none


@dataclass(frozen=True, eq=False)
class TouchEpisodes(Recipe):
    """The recipe that is sent to workers."""

    config: TouchConfig
    seed: int
    objects: TouchObjects
    profile: Profile

    @cached_property
    def _split_of(self) -> dict[str, str]:
        return split_of(self.objects.splits(self.seed))

    @cached_property
    def _model(self) -> TactileSensor:
        return TactileSensor(self.profile, self.config.tactile_size, self.config.markers)

    @cached_property
    def _clock(self) -> Clock:
        config = self.config
        ticks = ticks_per_row(config.rate, [config.touch])
        ticks *= math.ceil(LEAST_TICKS / (ticks * (config.frames - 1)))
        return Clock(config.frames, ticks, 1 / (ticks * config.rate))

    def record(self, index: int) -> Recording:
        config, rng = self.config, np.random.default_rng([self.seed, 0, index])
        name, sensor = self.objects.name_for(index, self.seed), self._sensor(index, rng)
        specimen = self.objects.specimen(name, rng, config.smooth)
        if config.friction is not None:
            specimen = specimen._replace(friction=rng.uniform(*config.friction))
        drawn_force, (plan, states) = self._play(name, specimen, sensor, index, rng)
        arrays, cell_area = self._arrays(sensor, states, index)
        if specimen.model_from_object is not None:
            _move_to_file_frame(arrays, np.linalg.inv(specimen.model_from_object))
        attributes = {
            "object": name,
            "split": self._split_of[name],
            "motion": plan.motion,
            "motion_frame": self._clock.loading(plan.motion) // self._clock.ticks_per_frame,
            "friction": specimen.friction,
            "soft": specimen.soft is not None,
            "normal_force_n": plan.force,
            "force_limited": plan.force < drawn_force,
            "tilt_rad": plan.tilt,
            "slide_m": plan.travel * (plan.motion == "slide"),
            "turn_rad": plan.travel * (plan.motion != "slide"),
            "gel_modulus_pa": sensor.gel.youngs_modulus,
            "gel_thickness_m": sensor.gel.thickness,
            "dome_curvature_per_m": 1 / sensor.gel.dome_radius,
            "pixel_size_m": sensor.pixel_size,
            "cell_area_m2": cell_area,
        }
        return Recording(arrays, attributes, _FRAMES)

    def _sensor(self, index: int, rng: np.random.Generator) -> TactileSensor:
        """Draw a unit. Its skin and markers shape the labels, so the appearance's seed leaves them alone."""
        model, seed = self._model, self.config.appearance_seed
        look = np.random.default_rng([self.seed if seed is None else seed, 4, index])
        casting = model.profile.varied(rng)
        profile = replace(model.profile.varied(look), spread=casting.spread, markers=casting.markers)
        return TactileSensor(profile, model.image_size, model.markers, gel=model.gel.varied(rng), rng=look)

    def _play(
        self, name: str, specimen: Specimen, sensor: TactileSensor, index: int, rng: np.random.Generator
    ) -> tuple[float, Played]:
        """The force that was drawn, and the touch as it was played."""
        config, (surface, sites, friction, soft, _) = self.config, specimen
        planner = TouchPlanner(config, sensor, surface, sites)

        def begin(start: np.ndarray) -> Press:
            if soft is None:
                return RigidPress(sensor, surface, friction, start)
            return SoftPress(
                sensor, replace(soft, pad_friction=friction), start, STANDOFF, planner.housing.size
            )

        # Steps of the golden ratio spread an object's sites evenly, so that even a few episodes cover it.
        first = (
            np.random.default_rng([self.seed, 7]).random() + index // len(self.objects.names) * _GOLDEN
        ) % 1
        motion = config.motions[index % len(config.motions)]
        for plan in islice(planner.plans(motion, first, rng), _PLANS):
            if played := play(plan, begin, planner.housing, self._clock, rng):
                return plan.force, played
        sides = " x ".join(f"{side:.3g}" for side in 1e3 * np.ptp(surface.corners, axis=(0, 1)))
        raise InputError(
            f"the sensor found no place on {name} ({sides} mm) for a {motion}: the object is too fine, "
            "or the sensor's housing has no room. Check its units, or leave it out"
        )

    def _arrays(
        self, sensor: TactileSensor, states: list[GelState], index: int
    ) -> tuple[dict[str, tuple[np.ndarray, str]], float]:
        """The episode's arrays, and the area (m^2) of a cell of `pressure`."""
        config, ticks, rows = self.config, self._clock.ticks_per_frame, self.config.frames
        timing = np.random.default_rng([self.seed, 8, index])
        exposed = exposure_ticks(config.touch, rows, config.rate, ticks, timing)
        shown = np.maximum(exposed, 0)  # nothing moves before the first row
        needed, truth, touch = sorted({*range(0, len(states), ticks), *shown}), Reel(rows), Reel(rows)
        for tick, contact in zip(needed, _contacts(sensor, [states[tick] for tick in needed]), strict=True):
            if tick % ticks == 0:
                state = states[tick]
                soft = state.soft_state() if config.soft_state and state.soft_state else None
                truth.add(_mechanics(contact, state) | (soft_truth(soft) if soft else {}))
            for exposure, count in Counter(exposed[shown == tick].tolist()).items():
                frame = self._frame(sensor, contact) | {
                    "tactile_time": (exposure / (ticks * config.rate), "s")
                }
                touch.add(frame, count)
        arrays = truth.arrays | touch.arrays
        if soft is not None:
            arrays["soft_faces"] = soft.faces.astype(np.int32), "vertex"
        arrays["time"] = np.arange(rows) / config.rate, "s"
        arrays["marker_positions"] = sensor.marker_positions, "m"
        return arrays, contact.cell_area * _BLOCK**2

    def _frame(self, sensor: TactileSensor, contact: Contact) -> dict[str, tuple[Any, str]]:
        """An image, and the labels of its pixels and markers."""
        image = contact.image.copy()
        if self.config.noise:
            add_noise(image[None], sensor.profile.noise, sensor.rng)
        frame = {
            "tactile": (image, RGB),
            "gel_depth": (_rounded(contact.depth, _DEPTH_STEP), "m"),
            "contact_mask": (contact.mask, "bool"),
            "markers": (contact.markers, "m"),
        }
        return frame | (
            {"normals": (_rounded(contact.normals, _NORMAL_STEP), "1")} if self.config.normals else {}
        )


def _move_to_file_frame(arrays: dict[str, tuple[np.ndarray, str]], object_from_model: np.ndarray) -> None:
    """Turn and shift the arrays that are in the model's frame, in place."""
    rotation = object_from_model[:3, :3]
    for name, (array, _) in arrays.items():
        if name == "sensor_pose":
            array[:] = object_from_model @ array
        elif name in ("soft_vertices", "soft_points"):
            array[:] = transformed(object_from_model, array)
        elif name in ("soft_strain", "soft_stress"):
            array[:] = rotation @ array @ rotation.T


def _mechanics(contact: Contact, state: GelState) -> dict[str, tuple[Any, str]]:
    tractions = contact.mean_tractions(_BLOCK)
    return {
        "force": (contact.force, "N"),
        "torque": (contact.torque, "N m"),
        "pressure": (tractions[2], "Pa"),
        "shear": (np.moveaxis(tractions[:2], 0, -1), "Pa"),
        "sensor_pose": (contact.pose, "4x4, m"),
        "slip": (state.slip, "bool"),
        "stick_fraction": (state.stick_fraction, "1"),
    }


def _contacts(sensor: TactileSensor, states: list[GelState]) -> Iterator[Contact]:
    most = max(_BATCH_PIXELS // math.prod(sensor.image_size), 1)
    for _, alike in groupby(states, lambda state: state.surface):
        while batch := list(islice(alike, min(most, 16))):
            yield from state_contacts(sensor, batch)


def _rounded(values: np.ndarray, step: float) -> np.ndarray:
    """A float32 of this size has no finer bits than `step`."""
    shift = np.float32(1.5 * 2**23 * step)
    return np.asarray(values + shift - shift)
