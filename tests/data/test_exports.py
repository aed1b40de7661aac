"""Datasets in other tools: exports, JPEG storage, torch, bags and the page."""

import io
import json
import shutil

import minari
import numpy as np
import pandas as pd
import pytest
import torch
import trimesh
import yaml
from helpers import command, refusal
from PIL import Image
from playwright.sync_api import sync_playwright
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from vtsim.data import open_dataset
from vtsim.data.slip2018 import read_slip2018
from vtsim.errors import InputError
from vtsim.frames import encode_image, read_image
from vtsim_agents.data import WindowDataset

SLIP = "generate", "slip", "--size", "48x64", "--episodes", 10, "--workers", 1
MARKUP = "<img src=x onerror=alert(1)><!--<script>"


@pytest.fixture(scope="module")
def slip(tmp_path_factory):
    command(*SLIP, "--out", out := tmp_path_factory.mktemp("slip"))
    return out


@pytest.fixture(scope="module")
def grip(tmp_path_factory):
    command(
        "rollout", "oracle", "--episodes", 2, "--workers", 1, "--out", out := tmp_path_factory.mktemp("grip")
    )
    return out


@pytest.fixture(scope="module")
def detect(tmp_path_factory):
    command("generate", "detect", "--episodes", 3, "--out", out := tmp_path_factory.mktemp("detect"))
    return out


def test_the_2018_layout_reads_as_the_real_dataset_does(slip, tmp_path):
    command("export", slip, "--format", "slip2018", "--out", tmp_path)
    grasps, skipped = read_slip2018(tmp_path)
    assert len(grasps) == 10 and not skipped
    for grasp in grasps:
        episode = open_dataset(slip)[int(grasp.touch[0].parent.name.split("_")[1])]
        assert grasp.stable == episode["stable"]
        assert np.abs(read_image(grasp.touch[9]) - episode["tactile"][9, 0].astype(int)).mean() < 3
    assert "not empty" in refusal("export", slip, "--format", "slip2018", "--out", tmp_path)


def test_yolo_labels_frame_the_boxes(detect, tmp_path):
    command("export", detect, "--format", "yolo", "--out", tmp_path)
    described, scene = yaml.safe_load((tmp_path / "data.yaml").read_text()), open_dataset(detect)[1]
    assert described["names"][7] == "object-7"
    assert np.array_equal(read_image(tmp_path / described["val"] / "00000001.png"), scene["vision"][0])
    label, x, y, width, height = np.loadtxt(tmp_path / "labels/val/00000001.txt", ndmin=2).T
    corners = np.column_stack([x - width / 2, y - height / 2, x + width / 2, y + height / 2]) * (
        320,
        240,
        320,
        240,
    )
    assert np.array_equal(label, scene["labels"]) and corners == pytest.approx(scene["boxes"], abs=0.01)
    assert "export as yolo" in refusal("export", detect, "--format", "minari", "--out", tmp_path / "other")


@pytest.mark.parametrize("kind", ["slip", "grip"])
def test_minari_loads_every_array_unchanged(request, tmp_path, monkeypatch, kind):
    folder = request.getfixturevalue(kind)
    command("export", folder, "--format", "minari", "--out", tmp_path / f"{kind}-v0")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    loaded = minari.load_dataset(f"{kind}-v0")
    for theirs, ours in zip(loaded, open_dataset(folder), strict=True):
        found = theirs.infos | theirs.observations | {"action": theirs.actions, "reward": theirs.rewards}
        assert all(np.array_equal(found[name.removeprefix("obs_")], ours[name]) for name in ours.units)
        assert len(theirs) == len(ours["time"]) - 1 and theirs.terminations.nonzero()[0].tolist() == [
            len(theirs) - 1
        ]
    assert next(iter(loaded.storage.get_episode_metadata([1])))["object"] == open_dataset(folder)[1]["object"]


def test_lerobots_layout_follows_its_specification(slip, tmp_path):
    command("export", slip, "--format", "lerobot", "--out", tmp_path)
    info, stats = (json.loads((tmp_path / f"meta/{name}.json").read_text()) for name in ("info", "stats"))
    episode = pd.read_parquet(tmp_path / "meta/episodes").iloc[3]
    place = {name: episode[f"data/{name}"] for name in ("chunk_index", "file_index")}
    table = pd.read_parquet(tmp_path / info["data_path"].format(**place))
    rows = table[episode["dataset_from_index"] : episode["dataset_to_index"]]
    assert (info["codebase_version"], info["fps"], info["total_frames"]) == ("v3.0", 30, len(table))
    assert set(table) == set(info["features"]) == set(stats) and set(rows["episode_index"]) == {3}
    assert pd.read_parquet(tmp_path / "meta/tasks.parquet").index.tolist() == list(episode["tasks"])
    image = Image.open(io.BytesIO(rows["observation.images.tactile_left"].iloc[7]["bytes"]))
    assert np.array_equal(image, open_dataset(slip)[3]["tactile"][7, 0])
    assert stats["action"]["std"] == pytest.approx(np.stack(table["action"]).std(axis=0), abs=1e-6)


def test_jpeg_is_smaller_and_changes_only_the_pixels(slip, tmp_path):
    command(*SLIP, "--jpeg-quality", 90, "--out", tmp_path)
    compact, lossless = (command("inspect", folder) for folder in (tmp_path, slip))
    assert compact["bytes"] < lossless["bytes"]
    ours, theirs = open_dataset(tmp_path)[4], open_dataset(slip)[4]
    error = ours.read("tactile", slice(3, 9)) - theirs["tactile"][3:9].astype(int)
    assert 10 * np.log10(255**2 / np.square(error).mean()) > 33  # dB, as usual at this quality
    assert np.array_equal(ours["markers"], theirs["markers"])


def test_windows_come_whole_from_forked_workers(slip, grip):
    windows, episodes = WindowDataset(slip, 8), open_dataset(slip)
    assert len(windows) == 10 * 14 and windows[-1]["start"] == 13
    loader = torch.utils.data.DataLoader(windows, 20, True, num_workers=2, multiprocessing_context="fork")
    for batch in loader:
        episode, start = episodes[int(batch["episode"][0])], int(batch["start"][0])
        assert np.array_equal(batch["tactile"][0], episode["tactile"][start : start + 8])
        assert batch["stable"][0] == episode["stable"]
    assert len(WindowDataset(slip, 21, split="train")) == sum(one["split"] == "train" for one in episodes)
    assert WindowDataset(grip, 4, ["obs_proprio", "action"])[-1]["action"].shape == (4, 1)
    with pytest.raises(InputError, match="tactile"):
        WindowDataset(slip, keys=["tactil"])


def write_bag(path, episode):
    """Touch as padded BGR rows at 30 Hz, the camera as PNG 4 ms late, and a wrench at 90 Hz."""
    first = path.suffix == ".bag"
    store = get_typestore(Stores.ROS1_NOETIC if first else Stores.ROS2_JAZZY)
    make = lambda name, *values: store.types[name.replace("/", "/msg/")](*values)  # noqa: E731
    messages = []

    def add(topic, kind, seconds, *values):
        stamp = make("builtin_interfaces/Time", 1_700_000_000, round(1e9 * seconds))
        messages.append(
            (seconds, topic, make(kind, make("std_msgs/Header", *[0] * first, stamp, ""), *values))
        )

    for frame, (touch, vision) in enumerate(zip(episode["tactile"][:, 0], episode["vision"], strict=True)):
        rows = np.pad(touch[..., ::-1].reshape(48, -1), ((0, 0), (0, 4)))
        add("/gelsight/image_raw", "sensor_msgs/Image", frame / 30, 48, 64, "bgr8", 0, 196, rows.ravel())
        png = np.frombuffer(encode_image(vision, ".png"), np.uint8)
        add("/wrist/compressed", "sensor_msgs/CompressedImage", frame / 30 + 0.004, "png", png)
    for tick in range(63):
        force, torque = (make("geometry_msgs/Vector3", x, 0.0, 0.0) for x in (float(tick), 0.0))
        add("/ft", "geometry_msgs/WrenchStamped", tick / 90, make("geometry_msgs/Wrench", force, torque))
    with rosbag1.Writer(path) if first else rosbag2.Writer(path, version=9) as writer:
        kinds = {topic: message.__msgtype__ for _, topic, message in messages}
        links = {topic: writer.add_connection(topic, kind, typestore=store) for topic, kind in kinds.items()}
        for seconds, topic, message in sorted(messages, key=lambda row: row[0]):
            packed = (store.serialize_ros1 if first else store.serialize_cdr)(message, kinds[topic])
            writer.write(links[topic], round(1e9 * (1_700_000_001 + seconds)), packed)


@pytest.mark.parametrize("name", ["ros 1.bag", "ros 2"])
def test_a_bag_imports_once_with_its_streams_in_step(slip, tmp_path, name):
    write_bag(tmp_path / name, source := open_dataset(slip)[0])
    arguments = "import-bag", tmp_path / name, "--out", tmp_path / "data", "--label", "stable"
    assert [command(*arguments)["added"] for _ in range(2)] == [1, 0]
    (episode,) = open_dataset(tmp_path / "data")
    assert all(np.array_equal(episode[key], source[key]) for key in ("tactile", "vision"))
    assert episode["wrench"][:, 0].tolist() == list(range(0, 63, 3)) and episode["timestamp"][0] == 1.7e9
    assert "/gelsight/image_raw" in refusal(*arguments, "--touch", "/gel")


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on the PATH")
    with sync_playwright() as playwright:
        offline = ["--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND"]
        yield playwright.chromium.launch(executable_path=chromium, args=offline)


def opened(browser, folder, *options):
    page, mishaps = browser.new_page(), []
    for event in ("pageerror", "dialog"):
        page.on(event, mishaps.append)
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or mishaps.append(request))
    page.goto(f"file://{command('view', folder, *options)['page']}")
    return page, mishaps


def test_the_page_filters_and_scrubs(browser, slip):
    page, mishaps = opened(browser, slip)
    slipped = [str(episode.index) for episode in open_dataset(slip) if not episode["stable"]]
    page.select_option("select[name=stable]", "slipped")
    assert page.eval_on_selector_all("#episodes option", "all => all.map(one => one.value)") == slipped
    page.select_option("#episodes", slipped[1])
    page.wait_for_timeout(300)
    pictures = "all => all.map(canvas => canvas.toDataURL())"
    before = page.eval_on_selector_all("canvas", pictures)
    page.fill("#frame", "20")
    assert all(
        one != other for one, other in zip(before, page.eval_on_selector_all("canvas", pictures), strict=True)
    )
    assert page.locator("#films canvas").count() == 4
    force = round(float(open_dataset(slip)[int(slipped[1])]["normal_force"][20, 0]), 3)
    assert f"normal force, N: {force:.4g}" in page.inner_text("#plots")
    assert f"slipped\n{len(slipped)}" in page.inner_text("#census") and "mass_kg" in page.inner_text(
        "#census"
    )
    assert not mishaps


@pytest.mark.parametrize("kind", ["grip", "detect"])
def test_the_page_holds_a_sample_of_any_kind(browser, request, kind):
    page, mishaps = opened(browser, request.getfixturevalue(kind), "--episodes", 1)
    assert page.locator("#episodes option").count() == 1 and page.locator("canvas").count() and not mishaps


def test_the_page_shows_names_as_text_and_replaces_no_other_file(browser, tmp_path):
    (meshes := tmp_path / "meshes").mkdir()
    trimesh.creation.box((0.04, 0.04, 0.05)).export(meshes / f"{MARKUP}.stl")
    command(*SLIP, "--episodes", 1, "--objects", meshes, "--out", out := tmp_path / "<b>é")
    page, mishaps = opened(browser, out)
    assert MARKUP in page.inner_text("#attributes") and page.inner_text("h1") == "<b>é" and not mishaps
    assert "not a page of" in refusal("view", out, "--out", out / "manifest.json")
