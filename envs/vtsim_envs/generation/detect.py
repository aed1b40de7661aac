"""RGB-D scenes of the ten objects, with boxes. Scene i depends on the config, the seed and i alone."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from vtsim.data.layout import RGB, Manifest
from vtsim.data.writer import Recording
from vtsim.errors import check_count, check_image_size
from vtsim.scene.tabletop import Tabletop
from vtsim.soft import SoftObject
from vtsim_envs.generation.run import Workforce, fill
from vtsim_envs.generation.shards import Recipe
from vtsim_envs.generation.soft_set import gather_soft_objects

_SPLITS = ("train", "val", "train", "train", "val", "train", "train", "val")  # 1,000 and 600 of 1,600


@dataclass(frozen=True)
class DetectConfig:
    objects: str = ""  # a folder of soft objects' TOML files; empty for the named ones
    names: tuple[str, ...] = ()  # the classes; empty for the ten, or for the whole folder
    image_size: tuple[int, int] = (240, 320)
    most_objects: int = 3  # in a scene
    shard_size: int = 100
    jpeg_quality: int | None = None  # by default lossless

    def __post_init__(self) -> None:
        check_image_size("image_size", self.image_size)
        check_count("most_objects", self.most_objects, 1, 4)
        check_count("shard_size", self.shard_size, 1, 10_000)


@dataclass(frozen=True, eq=False)
class DetectScenes(Recipe):
    config: DetectConfig
    seed: int
    kinds: dict[str, SoftObject]

    def record(self, index: int) -> Recording:
        rng, kinds = np.random.default_rng([self.seed, index]), list(self.kinds.values())
        labels = rng.integers(len(kinds), size=rng.integers(self.config.most_objects) + 1)
        table = Tabletop([kinds[label] for label in labels], rng, self.config.image_size)
        frame = table.frame()
        rgb, depth = table.noisy(frame)
        spans = ndimage.find_objects(frame.mask + 1, len(labels))
        seen = [span is not None for span in spans]
        boxes = [(across.start, down.start, across.stop, down.stop) for down, across in filter(None, spans)]
        arrays = {
            "vision": (rgb[None], RGB),
            "depth": (np.rint(1e3 * depth).astype(np.uint16)[None], "mm"),
            "boxes": (np.array(boxes, np.float32).reshape(-1, 4), "left, top, right, bottom; pixel"),
            "labels": (labels[seen], "index in the manifest's inputs.classes"),
            "touch_points": (table.touch_points[seen], "m"),
            "camera_pose": (table.pose, "4x4, m"),
            "camera_intrinsics": (table.intrinsics, "pixel"),
        }
        return Recording(arrays, {"split": _SPLITS[index % len(_SPLITS)]})


def generate_detect(
    out: str | Path,
    episodes: int = 1600,
    seed: int = 0,
    config: DetectConfig | None = None,
    workers: Workforce | int | None = 1,
    progress: bool = False,
) -> dict[str, Any]:
    config = config or DetectConfig()
    kinds, files = gather_soft_objects(config.objects, config.names)
    inputs = {"classes": list(kinds), "files": files}
    manifest = Manifest("detect", asdict(config), seed, episodes, config.shard_size, {}, inputs)
    scene_bytes = (1.2 if config.jpeg_quality else 3.2) * config.image_size[0] * config.image_size[1]
    return fill(Path(out), manifest, DetectScenes(config, seed, kinds), scene_bytes, workers, progress)
