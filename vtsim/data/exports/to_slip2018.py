"""The layout of the 2018 Slip dataset: a label file and a folder of JPEG frames for each object."""

from pathlib import Path
from typing import Any

from tqdm import tqdm

from vtsim.data.layout import UNLABELLED, write_json
from vtsim.data.reader import Dataset
from vtsim.data.slip2018 import FRAMES, LIFT_FRAME
from vtsim.errors import InputError
from vtsim.frames import encode_image


def write(dataset: Dataset, folder: Path) -> dict[str, Any]:
    objects: dict[str, dict[str, str]] = {}  # numbered, since a user's name may be no safe path
    skipped = []
    for episode in tqdm(dataset, unit="episode", leave=False, disable=None):
        fits = (len(episode["time"]), episode["lift_frame"]) == (FRAMES, LIFT_FRAME) and "vision" in episode
        if not fits or episode["stable"] == UNLABELLED:
            skipped.append(episode.index)
            continue
        name = objects.setdefault(
            episode["object"], {"folder": f"object{len(objects) + 1:03d}", "split": episode["split"]}
        )["folder"]
        width = 1e3 * float(episode["width"][LIFT_FRAME]) if "width" in episode else 0.0
        tag, stable = f"{int(width):03d}_{episode.index:02d}", episode["stable"]
        place = folder / name / f"{tag}_mm"
        place.mkdir(parents=True)
        for stream, frames in (("external", episode["vision"]), ("gelsight", episode["tactile"][:, 0])):
            for number, frame in enumerate(frames):
                (place / f"{stream}_imgw{tag}_s00_{number:08d}.jpg").write_bytes(encode_image(frame, ".jpg"))
        word = "ok" if stable else "fail"
        with (folder / f"{name}_result.dat").open("a", encoding="ascii") as labels:
            labels.write(f"{width:.1f} {word} {stable} 0 {FRAMES - 1} {LIFT_FRAME} {tag} _s00_\n")
    if not objects:
        raise InputError(
            f"this layout takes labelled grasps of {FRAMES} frames with a camera and lift_frame = "
            f"{LIFT_FRAME}, and the dataset has none"
        )
    write_json(folder / "objects.json", objects)
    return {"episodes": len(dataset) - len(skipped), "skipped": skipped}
