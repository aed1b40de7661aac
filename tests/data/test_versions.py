"""Datasets of earlier formats, and of other versions of the simulator."""

import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import command, refusal

from vtsim.data import open_dataset
from vtsim.data.real import TIMESTAMP, appending
from vtsim.data.writer import Recording

RELEASED = Path(__file__).parents[1] / "released"
SMALL = ("generate", "slip", "--size", 16, "--frames", 7, "--workers", 1)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def edit_manifest(folder, **changes):
    path = folder / "manifest.json"
    values = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({key: value for key, value in values.items() if value is not None}))


@pytest.mark.parametrize("version", [1, 2])
def test_a_dataset_of_each_format_opens_whole(version):
    folder = RELEASED / f"dataset-{version}"
    summary, episode = command("inspect", folder), open_dataset(folder)[0]
    assert summary["problems"] == [] and summary["format_version"] == version
    assert episode["tactile"].shape == (7, 1, 16, 16, 3)
    with h5py.File(episode.path, locking=False) as file:
        (group,) = file.values()
        assert set(dict(episode)) == {*group, *group.attrs}
        assert np.array_equal(episode["object_pose"], group["object_pose"])


@pytest.mark.parametrize("damaged", [False, True])
def test_a_released_dataset_is_neither_extended_nor_repaired(tmp_path, damaged):
    folder = shutil.copytree(RELEASED / "dataset-1", tmp_path / "old")
    if damaged:
        (folder / "shard-000000.h5").write_bytes(b"torn")
    before = contents(folder)
    message = refusal(*SMALL, "--episodes", 1 if damaged else 9, "--out", folder)
    assert "another version of the simulator" in message and "two kinds of physics" in message
    assert contents(folder) == before


def test_other_code_of_the_same_release_is_refused_too(tmp_path):
    command(*SMALL, "--episodes", 1, "--out", tmp_path)
    edit_manifest(tmp_path, simulator="0123456789abcdef")
    assert "code 0123456789abcdef" in refusal(*SMALL, "--episodes", 2, "--out", tmp_path)
    assert len(open_dataset(tmp_path)) == 1


def test_real_recordings_of_any_version_can_be_added_to(tmp_path):
    for _ in range(2):
        with appending(tmp_path, "slip") as add:
            add(Recording({"timestamp": (np.array([1e9, 1e9 + 1]), TIMESTAMP)}, {}))
        edit_manifest(tmp_path, format_version=1, vtsim_version="0.0.1", simulator=None)
    assert [episode["time"].tolist() for episode in open_dataset(tmp_path)] == [[0, 1]] * 2
