"""The benchmark's two sets of objects, and looking at and touching their instances."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from vtsim.geometry.surface import RELIEFS
from vtsim.scene.gel_touch import gel_images
from vtsim.scene.probe_world import ProbeConfig
from vtsim.scene.tabletop import workcell
from vtsim.soft import Material, SoftObject, soft_object
from vtsim.soft.catalogue import TEN
from vtsim.tactile import TactileSensor
from vtsim_agents.recognition.active import COLUMNS, TOUCHES
from vtsim_agents.recognition.detector import Detector
from vtsim_agents.recognition.loop import felt_nodes, seen_nodes
from vtsim_agents.recognition.samples import Samples
from vtsim_envs.core.draws import log_uniform
from vtsim_envs.procedures.localise import localise
from vtsim_envs.procedures.probe import Probe
from vtsim_envs.procedures.touches import Toucher

FIVE = ("confidence", "box", "stiffness", "friction", "roughness")
EXTRA = ("relaxation", "hysteresis", "tactile")
_HARD_SEED = 2027


def _hard_cubes(count: int) -> list[SoftObject]:
    """Cubes that look like the paper's five. Every constant is an independent draw."""
    rng, cubes = np.random.default_rng(_HARD_SEED), []
    for number in range(count):
        filler = Material(
            log_uniform(rng, 1.5e5, 3.5e5),
            float(rng.choice([0.1, 0.3, 0.45])),
            relaxation=rng.uniform(0.03, 0.45),
            relaxation_time=log_uniform(rng, 0.2, 2),
            yield_stress=log_uniform(rng, 3e4, 3e5),
            densification=log_uniform(rng, 0.4, 2),
        )
        cube = replace(
            soft_object(TEN[5]), filler=filler, cover=None, roughness=0.0, name=f"cube-{number:02d}"
        )
        cube = replace(cube, friction=log_uniform(rng, 0.1, 0.5), friction_spread=rng.uniform(0.15, 0.6))
        relief, pitch, depth = (
            str(rng.choice(RELIEFS)),
            rng.uniform(0.001, 0.003),
            log_uniform(rng, 2e-5, 1.5e-4),
        )
        cubes.append(replace(cube, relief=relief, relief_pitch=pitch, relief_depth=depth))
    return cubes


@dataclass(frozen=True, eq=False)
class Tier:
    kinds: list[SoftObject]
    probe: ProbeConfig
    seed: int


def tiers(preset: str) -> dict[str, Tier]:
    noisy = ProbeConfig(position_noise=2e-4, force_noise=0.02, torque_noise=2e-4)
    return {
        "paper": Tier([soft_object(name) for name in TEN], ProbeConfig(), 0),
        "hard": Tier(_hard_cubes(3 if preset == "smoke" else 20), noisy, 1),
    }


def _instance(kind: SoftObject, rng: np.random.Generator) -> SoftObject:
    """Its relaxation and relief vary as much as its stiffness does, so that no node is exact."""
    soft = kind.instance(rng)
    share, time, pitch, depth = np.exp(rng.normal(0, kind.variation, 4)).tolist()
    (filler,) = soft.filler
    filler = replace(
        filler, relaxation=min(filler.relaxation * share, 0.9), relaxation_time=filler.relaxation_time * time
    )
    return replace(
        soft, filler=filler, relief_pitch=soft.relief_pitch * pitch, relief_depth=soft.relief_depth * depth
    )


def gather(tier: Tier, detector: Detector, counts: dict[str, int]) -> Samples:
    """A new instance and scene a sample. `touches` holds all of TOUCHES, and `miss` is the touch point's."""
    rows, labels, splits = [], [], [split for split, count in counts.items() for _ in range(count)]
    for number, kind in enumerate(tier.kinds):
        for index in range(len(splits)):
            rng = np.random.default_rng([tier.seed, number, index])
            rows.append(_sample(_instance(kind, rng), tier.probe, detector, rng))
            labels.append(kind.name)
    nodes = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    return Samples(nodes, np.array(labels), np.array(splits * len(tier.kinds)))


def _sample(
    soft: SoftObject, config: ProbeConfig, detector: Detector, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    camera, rig = workcell(soft, rng, config)
    rgb, depth = camera.read()
    detection = next(iter(detector(rgb)), None)
    location = detection and localise(rgb, depth, detection.box, camera.intrinsics, camera.pose)
    miss = math.dist(location.touch_point, camera.touch_points[0]) if location else 1.0
    # An object that vision missed still gets touched, at its true place, and keeps its empty box.
    point, size = (
        (location.touch_point, location.size)
        if location and miss < 0.01
        else (camera.touch_points[0], soft.solid.size)
    )
    seen = seen_nodes(detection, rgb.shape) if detection else {"confidence": np.zeros(1), "box": np.zeros(4)}

    probe = Probe(rig)
    probe.hover(point)
    sensor = TactileSensor(
        "gelsight-mini",
        (72, 96),
        markers=False,
        noise=True,
        shadows=False,
        unit=int(rng.integers(2**31)),
        rng=rng,
    )
    toucher = Toucher(probe, size, rng, partial(gel_images, soft, sensor, rng))
    touches = np.concatenate([toucher(kind) for kind in TOUCHES])
    held = touches[COLUMNS[0]] / 2 + touches[COLUMNS[1]] / 2
    nodes = seen | felt_nodes([touches[columns[0]] for columns in COLUMNS[:5]], touches[COLUMNS[5]])
    nodes |= dict(zip(EXTRA, (held[1:2], held[2:], touches[COLUMNS[-1]]), strict=True))
    answered = detection is not None and detection.confidence >= detector.gate
    by_sight = [answered, detection is not None and detection.label == soft.name]
    return nodes | {"touches": touches, "miss": np.array([miss]), "sight": np.array(by_sight, float)}
