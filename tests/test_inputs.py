"""Files as people really save them, and ones that are too large."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import trimesh
from helpers import command, refusal
from PIL import Image

from vtsim.data import open_dataset
from vtsim.errors import InputError
from vtsim.frames import read_image
from vtsim.geometry.mesh_files import MAX_BYTES, read_mesh
from vtsim.hardware.rig_file import read_rig
from vtsim.tactile import TactileSensor

RIG = Path(__file__).parents[1] / "examples" / "rig.toml"


def as_on_windows(text, path):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())
    return path


def test_a_rig_reads_the_same_from_windows(tmp_path):
    assert read_rig(as_on_windows(RIG.read_text(), tmp_path / "mon atelier é" / "RIG.TOML")) == read_rig(RIG)


def test_any_damage_to_a_rigs_file_gives_a_rig_or_a_message(tmp_path):
    rng, lines, refused = np.random.default_rng(0), RIG.read_text().splitlines(), 0
    values = [
        "[]",
        "[1, 2]",
        '["a", "b", "c"]',
        "{}",
        '""',
        "-1",
        "nan",
        "true",
        "1e99",
        "2027-01-01",
        "[[1]]",
    ]
    for _ in range(400):
        number = rng.integers(len(lines))
        changed = f"{lines[number].strip('[]').split('=')[0]} = {rng.choice(values)}"
        (tmp_path / "rig.toml").write_text("\n".join([*lines[:number], changed, *lines[number + 1 :]]))
        try:
            assert read_rig(tmp_path / "rig.toml").limits.max_force == 40
        except InputError:
            refused += 1
    assert refused > 300


def test_an_untidy_folder_gives_the_same_grasps(tmp_path):
    clean, untidy = tmp_path / "clean", tmp_path / "mes pièces"
    (untidy / "__MACOSX").mkdir(parents=True)
    clean.mkdir()
    trimesh.creation.box((40, 30, 50)).export(clean / "box.obj")
    as_on_windows((clean / "box.obj").read_text(), untidy / "boîte 1.OBJ")
    shutil.copy(clean / "box.obj", untidy / "__MACOSX" / "box.obj")
    for stray in ("Thumbs.db", ".DS_Store", "._boîte 1.OBJ", "notes.txt"):
        (untidy / stray).write_bytes(b"\0\xff")
    config = as_on_windows("frames = 8\ncamera_size = [16, 16]\n", tmp_path / "réglages.TOML")
    for folder in (clean, untidy):
        command(
            "generate",
            "slip",
            "--episodes",
            1,
            "--objects",
            folder,
            "--config",
            config,
            "--out",
            f"{folder} out",
        )
    ours, theirs = (open_dataset(f"{folder} out")[0] for folder in (clean, untidy))
    assert theirs["object"] == "boîte 1.OBJ" and np.array_equal(ours["object_pose"], theirs["object_pose"])


def test_what_is_too_large_is_refused_with_its_limit(tmp_path):
    with (tmp_path / "huge.stl").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(InputError, match="200 MB"):
        read_mesh(tmp_path / "huge.stl")
    Image.new("1", (9000, 9000)).save(tmp_path / "huge.png")
    with pytest.raises(InputError, match="67,108,864 pixels"):
        read_image(tmp_path / "huge.png")
    with pytest.raises(InputError, match="4,096"):
        TactileSensor(image_size=(50_000, 50_000))
    generate = "generate", "slip", "--out", tmp_path / "data", "--episodes"
    assert "over 512 MB" in refusal(*generate, 1, "--size", 4096)
    assert "10,000,000" in refusal(*generate, 10**9) and not (tmp_path / "data").exists()
