"""Labelled visuo-tactile slip episodes. Episode i depends on the config, the seed and i alone."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from vtsim.data.layout import RGB
from vtsim.data.splits import split_of
from vtsim.data.writer import Recording, Reel
from vtsim.scene.appearance import Appearance
from vtsim.scene.cameras import OBJECT
from vtsim.soft import Diverged
from vtsim.tactile import Profile, TactileSensor
from vtsim_envs.core import Env
from vtsim_envs.core.draws import LookSeeds, draw_look
from vtsim_envs.core.grasps import draw_grasp
from vtsim_envs.core.slip_labels import grasp_truth, soft_truth
from vtsim_envs.generation.object_set import ObjectSet
from vtsim_envs.generation.shards import Recipe
from vtsim_envs.generation.slip_config import SlipConfig
from vtsim_envs.generation.slip_pairs import Ladder
from vtsim_envs.generation.slip_plan import LiftTrial, SlipPlan, play
from vtsim_envs.generation.streams import exposure_ticks

_ATTEMPTS, _CENTRED = 6, 2  # grasps in the search for a pair, and the last ones, at the centre of mass


class Exposures(NamedTuple):
    """The tick at which each row's frame is taken."""

    touch: np.ndarray
    vision: np.ndarray

    @property
    def lead(self) -> int:
        """The ticks that must pass before the first row."""
        return 1 - int(min(self.touch[0], self.vision[0]))


@dataclass(frozen=True, eq=False)
class SlipEpisodes(Recipe):
    """The recipe that is sent to workers."""

    config: SlipConfig
    seed: int
    objects: ObjectSet
    profile: Profile

    @contextmanager
    def open(self) -> Iterator["SlipRecorder"]:
        recorder = SlipRecorder(self)
        try:
            yield recorder
        finally:
            recorder.env.close()


class SlipRecorder:
    def __init__(self, recipe: SlipEpisodes) -> None:
        self.recipe, self.config = recipe, recipe.config
        self.env = Env(LiftTrial(self.config, recipe.profile), "state")
        self.world, self.model = self.env.world, self.env.sensor
        self.seconds: dict[str, float] = defaultdict(float)  # by stage

    @cached_property
    def _split_of(self) -> dict[str, str]:
        return split_of(self.recipe.objects.splits(self.recipe.seed))

    def __call__(self, index: int) -> Recording:
        config, seed = self.config, self.recipe.seed
        rng = np.random.default_rng([seed, 0, index])
        name, firmer = self._turn(index)
        with self._timed("setup"):
            body = self.recipe.objects.load(name, rng)
            own_seeds = {field.name: getattr(config, field.name) for field in fields(LookSeeds)}
            seeds = LookSeeds.chosen(
                seed if config.appearance_seed is None else config.appearance_seed, **own_seeds
            )
            gel = self.model.gel.varied(rng)
            sensor, appearance = draw_look(self.model, gel, config.camera_size, seeds, config.noise, index)
        exposures = self._exposures(np.random.default_rng([seed, 8, index]))
        for left in reversed(range(_ATTEMPTS)):
            try:
                with self._timed("finding the grip"):
                    grasp = draw_grasp(body, rng, offset=0.0 if left < _CENTRED else None)
                    ladder = Ladder.drawn(SlipPlan.drawn(grasp, config, rng), rng)
                    pair = ladder.search(self.env, sensor=sensor, lead=exposures.lead)
                if pair or not left:
                    slipping, holding = pair or ladder.guess()
                    recording = self.record(holding if firmer else slipping, sensor, appearance, exposures)
                    break
            except Diverged:  # another grasp may need less force
                if not left:
                    raise
        recording.attributes.update(object=name, split=self._split_of[name])
        return recording

    def _turn(self, index: int) -> tuple[str, bool]:
        """An episode's object, and whether it takes the firmer plan of its pair.

        One of any two neighbours does, and one of an object's two turns in two laps.
        """
        objects, seed = self.recipe.objects, self.recipe.seed
        lap, place = divmod(index, len(objects.names))
        coin = np.random.default_rng([seed, 7, lap // 2, place // 2]).integers(2)
        return objects.name_for(lap // 2 * len(objects.names) + place, seed), bool((coin + lap + place) % 2)

    def _exposures(self, rng: np.random.Generator) -> Exposures:
        config = self.config
        clock = config.frames, config.rate, self.env.ticks_per_frame
        streams = zip((config.touch, config.vision), rng.spawn(2), strict=True)
        return Exposures(*(exposure_ticks(stream, *clock, own) for stream, own in streams))

    def record(
        self,
        plan: SlipPlan,
        sensor: TactileSensor,
        appearance: Appearance,
        exposures: Exposures | None = None,
    ) -> Recording:
        config, grasp, env = self.config, plan.grasp, self.env
        exposures = exposures or self._exposures(np.random.default_rng(0))
        truth, touch, vision = (Reel(config.frames) for _ in range(3))
        soft = config.soft_state and grasp.object.soft is not None
        ticks = play(env, plan=plan, sensor=sensor, appearance=appearance, lead=exposures.lead)
        while True:
            with self._timed("physics"):
                if (tick := next(ticks, None)) is None:
                    break
            if env.at_frame:
                deformation = soft_truth(self.world.soft_state(self.world.followed)) if soft else {}
                truth.add(grasp_truth(self.world, env.meter) | deformation)
            for reel, exposed, take in (
                (touch, exposures.touch, self._touch),
                (vision, exposures.vision, self._vision),
            ):
                if rows := int((exposed == tick).sum()):
                    reel.add(take(tick / env.rate), rows)
        arrays, meter = truth.arrays | touch.arrays | vision.arrays, env.meter
        if soft:
            arrays["soft_faces"] = self.world.soft_state(self.world.followed).faces.astype(np.int32), "vertex"
        arrays["time"] = np.arange(config.frames) / config.rate, "s"
        arrays["marker_positions"] = sensor.marker_positions, "m"
        arrays["camera_intrinsics"] = appearance.camera.intrinsics, "pixel"
        attributes = {
            "stable": int(meter.stable),
            "slip_kind": meter.kind,
            "object": grasp.object.name,
            "control": plan.control,
            "grip_force_n": plan.force,
            "mass_kg": grasp.mass,
            "friction": grasp.friction,
            "offset_m": float(grasp.site.y - grasp.centre_of_mass[1]),
            "lift_frame": config.lift_frame,
            "lift_speed_m_per_s": plan.lift.speed,
            "gel_modulus_pa": sensor.gel.youngs_modulus,
            "pixel_size_m": sensor.pixel_size,
        }
        return Recording(arrays, attributes)

    def _touch(self, time: float) -> dict[str, tuple[Any, str]]:
        """A tactile frame, and the labels that belong to its moment."""
        camera = self.world.touch
        with self._timed("touch"):
            images, dents = camera.frame()
            frame = {"tactile": (camera.noisy(images), RGB), "tactile_time": (time, "s")}
            frame["markers"] = camera.marker_shifts(), "m"
        return frame | ({"gel_depth": (dents, "m")} if self.config.gel_depth else {})

    def _vision(self, time: float) -> dict[str, tuple[Any, str]]:
        """A frame of the hand's camera, and the labels that belong to its moment."""
        camera = self.world.camera
        with self._timed("camera"):
            rgb, depth, mask = camera.frame()
            frame = {"vision": (camera.noisy(rgb), RGB), "vision_time": (time, "s")}
            frame["camera_pose"] = camera.pose, "4x4, m"
        if self.config.camera_depth:
            frame |= {"camera_depth": (depth, "m"), "object_mask": (mask == OBJECT, "bool")}
        return frame

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[stage] += time.perf_counter() - start
