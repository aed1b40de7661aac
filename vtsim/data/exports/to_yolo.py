"""YOLO's layout: `images/SPLIT`, `labels/SPLIT` and `data.yaml`."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from vtsim.data.reader import Dataset
from vtsim.frames import encode_image


def write(dataset: Dataset, folder: Path) -> dict[str, Any]:
    for part in ("images", "labels"):
        for split in ("train", "val"):
            (folder / part / split).mkdir(parents=True)
    for episode in tqdm(dataset, unit="scene", leave=False, disable=None):
        (image,), name = episode["vision"], Path(episode["split"], f"{episode.index:08d}")
        (folder / "images" / name.with_suffix(".png")).write_bytes(encode_image(image, ".png"))
        first, last = (episode["boxes"].reshape(-1, 2, 2) / image.shape[1::-1]).transpose(1, 0, 2)
        rows = np.column_stack([episode["labels"], (first + last) / 2, last - first])
        np.savetxt(folder / "labels" / name.with_suffix(".txt"), rows, "%d %.6f %.6f %.6f %.6f")
    names = json.dumps(dataset.manifest.inputs["classes"], ensure_ascii=False)  # which is YAML too
    (folder / "data.yaml").write_text(f"train: images/train\nval: images/val\nnames: {names}\n", "utf-8")
    return {"episodes": len(dataset)}
