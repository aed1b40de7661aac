"""Speed on one core, with the peers timed in the same run."""

import importlib.util
import os
import platform
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from vtsim.data.layout import shard_path
from vtsim.data.writer import write_shard
from vtsim.quiet import silenced
from vtsim.render.camera import FAR, NEAR
from vtsim.render.surface import COLOUR, MATERIAL, OWNER
from vtsim.scene.bullet import Client, pybullet
from vtsim.scene.catalogue import NAMES
from vtsim.scene.views import HandCamera
from vtsim.soft import SOFT_MODELS, Material, SoftObject, soft_object
from vtsim.tactile import TactileSensor, load_profile
from vtsim.tactile.layer import cell_centres
from vtsim_benchmarks.timing import milliseconds
from vtsim_envs.draws import OBS_MODES
from vtsim_envs.exploration import explore_object
from vtsim_envs.find_inclusion import FindInclusionEnv
from vtsim_envs.generation.object_set import ObjectSet
from vtsim_envs.generation.slip import SlipEpisodes
from vtsim_envs.generation.slip_config import SlipConfig
from vtsim_envs.slip_lift import SlipLiftEnv


def _depth_maps(sensor: TactileSensor) -> dict[str, np.ndarray]:
    x, y = cell_centres(sensor.size, sensor.image_size)
    ball = np.sqrt(np.maximum(0.002**2 - (x - 0.001) ** 2 - y**2, 0)) - 0.001
    textured = 4e-4 + 1e-4 * np.sin(6e3 * x) * np.sin(5e3 * y)
    return {"ball": ball.astype(np.float32), "full_frame": textured.astype(np.float32)}


def _taxim(depth: np.ndarray, batches: tuple[int, ...], budget: float) -> float:
    """Its best time a frame, without shadows."""
    with silenced():
        from taxim import CALIB_GELSIGHT, Taxim

        peer = Taxim(calib_folder=CALIB_GELSIGHT, backend="jax", device="cpu")

    def render(heights: np.ndarray) -> np.ndarray:
        return np.asarray(peer.render(heights, with_shadow=False, press_depth=1.0))

    stacks = [np.repeat(-1e3 * depth[None], count, axis=0) for count in batches]
    return round(min(milliseconds(partial(render, stack), budget) / len(stack) for stack in stacks), 3)


def tactile(sizes: tuple[tuple[int, int], ...], batches: tuple[int, ...], budget: float) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for size in sizes:
        sensor = TactileSensor("gelsight", size)
        maps = _depth_maps(sensor)
        row: dict[str, Any] = {
            f"{name}_ms": milliseconds(partial(sensor.render, d), budget) for name, d in maps.items()
        }
        if importlib.util.find_spec("taxim"):
            row["taxim_best_ms"] = _taxim(maps["ball"], batches, budget)
            row |= {
                f"{name}_times_faster": round(row["taxim_best_ms"] / row[f"{name}_ms"], 1) for name in maps
            }
        else:
            row["taxim"] = 'not installed; in the checkout, run: pip install ".[peers]"'
        results[f"{size[1]}x{size[0]}"] = row
    return results


def _bullet_camera(client: Client, camera: HandCamera, side: int) -> Callable[[], Any]:
    """The same triangles from the same place. It draws no textures and no shadow, which favours it."""
    scene, poses = camera.scene, camera.part_poses
    table = np.array([[(-1, -1, 0), (1, -1, 0), (1, 1, 0)], [(-1, -1, 0), (1, 1, 0), (-1, 1, 0)]])
    meshes = [(table, np.full(3, 0.8))]
    for index, material in enumerate(scene.materials):
        pose = poses[int(material[OWNER])]
        corners = scene.corners[scene.triangles[:, MATERIAL] == index] @ pose[:3, :3].T + pose[:3, 3]
        meshes.append((corners, material[COLOUR : COLOUR + 3]))
    for corners, colour in meshes:
        vertices = corners.reshape(-1, 3).tolist()
        shape = client.createVisualShape(
            pybullet.GEOM_MESH, vertices=vertices, indices=list(range(len(vertices))), rgbaColor=(*colour, 1)
        )
        client.createMultiBody(0, baseVisualShapeIndex=shape)
    _, down, forward, eye = camera.pose[:3].T
    view = pybullet.computeViewMatrix(eye, eye + forward, -down)
    projection = pybullet.computeProjectionMatrixFOV(
        np.degrees(camera.appearance.camera.field_of_view), 1, NEAR, FAR
    )
    return partial(client.getCameraImage, side, side, view, projection, renderer=pybullet.ER_TINY_RENDERER)


def camera(budget: float) -> dict[str, Any]:
    results = {}
    with SlipLiftEnv("state", sensors=1) as env:
        for name in ("box", "mug"):
            env.reset(seed=0, options={"object": name})
            client = Client()
            ours = milliseconds(partial(env.world.camera.frame, (224, 224)), budget)
            peer = milliseconds(_bullet_camera(client, env.world.camera, 224), budget)
            client.close()
            results[name] = {
                "vtsim_ms": ours,
                "get_camera_image_ms": peer,
                "times_faster": round(peer / ours, 1),
            }
    return results


def environment(episodes: int) -> dict[str, Any]:
    """Means over random grasps at 5 N, with two 320x240 sensors."""
    results = {}
    for mode in OBS_MODES:
        resets, steps = [], []
        with SlipLiftEnv(mode) as env:
            for seed in range(episodes + 1):
                start = time.perf_counter()
                env.reset(seed=seed)
                resets.append(time.perf_counter() - start)
                count = 1
                while not env.step(env.force_to_action(5))[2]:
                    count += 1
                steps.append((time.perf_counter() - start - resets[-1]) / count)
        results[mode] = {
            name: round(1e3 * statistics.mean(times[1:]), 2)
            for name, times in (("step_ms", steps), ("reset_ms", resets))
        }
    return results


def soft_objects(steps: int, budget: float) -> dict[str, Any]:
    """One grasp of a uniform 60 mm cube of 30 kPa and 100 g at 3 N, on both models."""
    cube, results = SoftObject(0.06, Material(3e4, 0.3, 463), cover=None), {}
    for model in SOFT_MODELS:
        with SlipLiftEnv("state", soft_model=model) as env:

            def grasp(env: SlipLiftEnv = env) -> None:
                env.reset(seed=0, options={"object": cube, "nominal": True})
                for _ in range(steps):
                    env.step(env.force_to_action(3))

            results[f"grasp_{model}_ms"] = milliseconds(grasp, budget)
    results["times_faster"] = round(results["grasp_bullet-fem_ms"] / results["grasp_condensed_ms"], 1)
    with SlipLiftEnv("state") as env, FindInclusionEnv() as search:
        results["grasp_reset_ms"] = milliseconds(lambda: env.reset(options={"object": "object-8"}), budget)
        options = {"present": True, "filler": "sponge"}
        results["inclusion_reset_ms"] = milliseconds(lambda: search.reset(options=options), budget)
    results["exploration_ms"] = milliseconds(
        lambda: explore_object(soft_object("object-6"), 0, "condensed", False, None), budget
    )
    return results


def generation(episodes: int) -> dict[str, Any]:
    config = SlipConfig()
    recipe = SlipEpisodes(config, 0, ObjectSet(NAMES), load_profile(config.sensor))
    with recipe.open() as record, tempfile.TemporaryDirectory() as folder:
        record(episodes)
        record.seconds.clear()
        start = time.perf_counter()
        write_shard(Path(folder), 0, ((index, record(index)) for index in range(episodes)))
        total = time.perf_counter() - start
        size = shard_path(Path(folder), 0).stat().st_size
    stages = dict(record.seconds) | {"writing": total - sum(record.seconds.values())}
    return {
        "episodes_per_second": round(episodes / total, 2),
        "ms_per_episode": {stage: round(1e3 * seconds / episodes, 1) for stage, seconds in stages.items()},
        "bytes_per_episode": size // episodes,
    }


def _peak_megabytes() -> int:
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if platform.system() == "Darwin" else 10)


def run(preset: str) -> dict[str, Any]:
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    cv2.setNumThreads(1)
    smoke = preset == "smoke"
    budget = 0.1 if smoke else 1.0
    with threadpool_limits(1):
        # Generation goes first, so that the memory is a worker's own and not the peers'.
        results: dict[str, Any] = {
            "generation": generation(2 if smoke else 24) | {"peak_mb": _peak_megabytes()}
        }
        results["slip_lift"] = environment(1 if smoke else 10)
        results["soft"] = soft_objects(3 if smoke else 60, budget)
        results["camera_224x224"] = camera(budget)
        sizes = ((240, 320),) if smoke else ((240, 320), (480, 640))
        results["tactile"] = tactile(sizes, (8,) if smoke else (1, 4, 8, 16), budget)
    return results
