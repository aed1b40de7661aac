"""Every path in one run. All but the scaling is timed on one core."""

import json
import os
import statistics
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import cv2
from threadpoolctl import threadpool_limits

from vtsim.errors import check_choice
from vtsim_benchmarks.speed import generating, rendering, stepping
from vtsim_benchmarks.speed.timing import in_new_process

_FIRST_FRAME = (
    "import numpy; from vtsim.tactile import TactileSensor;"
    "TactileSensor('gelsight-mini').render(numpy.tri(240, 320) * 5e-4)"
)
_FIRST_STEP = (
    "import gymnasium, vtsim_envs; env = gymnasium.make('vtsim/SlipLift-v0', obs_mode='full');"
    "env.reset(seed=0); env.step(env.action_space.sample())"
)
_CUDA = (
    "import json; from vtsim_benchmarks.speed.rendering import batches; print(json.dumps(batches('cuda', 1)))"
)


def start_up(repeats: int) -> dict[str, Any]:
    """Whole processes. A cold one compiles its kernels."""

    def warm(*arguments: str) -> float:
        return statistics.median([in_new_process(*arguments).seconds for _ in range(repeats)])

    results = {"help_s": warm("-m", "vtsim", "--help"), "first_frame_s": warm("-c", _FIRST_FRAME)}
    if repeats > 1:
        results["first_environment_step_s"] = warm("-c", _FIRST_STEP)
        with tempfile.TemporaryDirectory() as cache:
            results["cold_first_frame_s"] = in_new_process(
                "-c", _FIRST_FRAME, TI_OFFLINE_CACHE_FILE_PATH=cache
            ).seconds
    return results


def run(preset: str, only: Sequence[str] = ()) -> dict[str, Any]:
    smoke = preset == "smoke"
    budget, sizes = (0.05, ((240, 320),)) if smoke else (1.5, ((64, 64), (240, 320), (480, 640)))
    parts: dict[str, Callable[[], dict[str, Any]]] = {
        # First, since a child starts with this process's peak memory.
        "scaling": lambda: generating.scaling(2 if smoke else 1102),
        "generation": lambda: generating.stages(2 if smoke else 24),
        "generate_touch": lambda: generating.touch(1 if smoke else 48),
        "slip_lift": lambda: stepping.slip_lift(1 if smoke else 10),
        "adaptive_grip": lambda: stepping.adaptive_grip(1 if smoke else 24, 0),
        "adaptive_grip_soft": lambda: stepping.adaptive_grip(1 if smoke else 6, 1),
        "vectors": lambda: stepping.vectors((1, 2 if smoke else 64), 5 if smoke else 100),
        "meshes": lambda: stepping.meshes(1000 if smoke else 200_000, budget),
        "soft": lambda: stepping.soft_objects(3 if smoke else 60, budget, 1 if smoke else 3),
        "camera_224x224": lambda: rendering.camera(budget),
        "tracker_320x240": lambda: rendering.tracker(budget),
        "batches_cpu": lambda: rendering.batches("cpu", budget),
        "batches_cuda": lambda: json.loads(in_new_process("-c", _CUDA).output),  # Taichi takes one device
        "start_up": lambda: start_up(1 if smoke else 5),
        "tactile": lambda: rendering.tactile(sizes, (8,) if smoke else (1, 4, 8, 16), budget),
    }
    for name in only:
        check_choice("part", name, parts)
    results = {}
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in [name for name in parts if name in only or not only]:
            if name != "scaling" and hasattr(os, "sched_setaffinity"):
                os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
            results[name] = parts[name]()
    return results
