"""Training, evaluating and predicting through the command line, on simulated and real grasps."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from helpers import command, refusal
from PIL import Image

from vtsim.data import open_dataset
from vtsim.data.slip2018 import read_slip2018
from vtsim.errors import InputError
from vtsim_agents import training
from vtsim_agents.checkpoints import find_checkpoint, load_checkpoint, save_checkpoint
from vtsim_agents.slip import load_model
from vtsim_agents.slip.clips import read_clips
from vtsim_agents.slip.evaluate import probabilities

OWN = f"{Path(__file__).parents[2] / 'examples' / 'own_slip_model.py'}:Energy"


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    out = tmp_path_factory.mktemp("grasps")
    command("generate", "slip", "--episodes", 48, "--seed", 5, "--out", out)
    return out


def write_2018(folder, episodes):
    """As distributed: no header or final newline, and a recoloured copy beside each tactile frame."""
    for number, episode in enumerate(episodes):
        grasp = folder / f"object{number:03d}" / "067_20_mm"
        grasp.mkdir(parents=True)
        (folder / f"object{number:03d}_result.dat").write_text(
            f"67.2 ok {episode['stable']} 80 130 100 067_20 _s09_"
        )
        streams = {"external": episode["vision"], "gelsight": episode["tactile"][:, 0]}
        for name, frames in (streams | {"gelsight_lab": 255 - streams["gelsight"]}).items():
            for index, frame in enumerate(frames):
                Image.fromarray(frame).save(grasp / f"{name}_imgw067_20_s09_{95 + index:08d}.jpg", quality=95)


def test_the_shipped_model_on_real_grasps(real_data):
    both, touch = (
        command("eval", "slip", "--data", real_data("slip-sample"), "--modality", m)
        for m in ("both", "touch")
    )
    assert both["windows"] == 36 * 9 and both["accuracy"] >= 0.9 and touch["accuracy"] >= 0.8
    assert both["accuracy"] == pytest.approx(
        np.mean([both["by_window"][str(k)] for k in range(5, 14)]), abs=1e-3
    )


def test_the_shipped_model_on_unseen_simulated_objects(data):
    results = command("eval", "slip", "--data", data)
    assert 8 < results["grasps"] < 30 and results["accuracy"] > 0.9
    assert find_checkpoint("slip").stat().st_size <= 5e6


def test_a_model_learns_and_is_scored_on_objects_it_has_not_seen(data, tmp_path):
    trained = command("train", "marker-flow", "--data", data, "--out", tmp_path, "--epochs", 3)
    results = command("eval", tmp_path, "--data", data)
    assert trained["epochs"] == 3 and Image.open(tmp_path / "curves.png").width > 500
    assert results["grasps"] == sum(episode["split"] == "test" for episode in open_dataset(data))
    assert command("eval", tmp_path, "--data", data, "--split", "train")["accuracy"] > 0.85
    assert not (tmp_path / "encodings").exists()


def test_an_interrupted_run_ends_as_an_unbroken_one(data, tmp_path, monkeypatch):
    def train(out):
        return (
            "train",
            "vahagn",
            "--data",
            data,
            "--preset",
            "smoke",
            "--epochs",
            3,
            "--out",
            tmp_path / out,
        )

    def interrupt(history, path):
        raise KeyboardInterrupt

    command(*train("whole"))
    with monkeypatch.context() as patch:
        patch.setattr(training, "_plot", interrupt)
        refusal(*train("broken"))
    assert len(json.loads((tmp_path / "broken" / "history.json").read_text())["epochs"]) == 1
    command(*train("broken"))
    whole, resumed = (
        load_checkpoint(tmp_path / name / "last.safetensors")[0] for name in ("whole", "broken")
    )
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)
    assert "other settings" in refusal(*train("whole"), "--window", 6)
    assert command("eval", tmp_path / "whole", "--data", data, "--modality", "touch")["sensed"] == ["touch"]


def test_the_2018_layout_trains_fine_tunes_and_predicts(data, tmp_path):
    real, episodes = tmp_path / "real", open_dataset(data)[:4]
    write_2018(real, episodes)
    grasps, skipped = read_slip2018(real)
    assert [grasp.stable for grasp in grasps] == [
        bool(episode["stable"]) for episode in episodes
    ] and not skipped
    assert not any("lab" in path.name for grasp in grasps for path in grasp.touch)
    command(
        "train", "slip", "--init", "slip", "--data", real, "--preset", "smoke", "--out", tmp_path / "tuned"
    )
    assert command("eval", tmp_path / "tuned", "--data", real)["objects"] == 1

    (recording,) = command("predict", "slip", grasps[0].touch[0].parent)["recordings"]
    batched = probabilities(load_model("slip"), read_clips(real)[0][:1])[0]
    assert recording["slip_probability"][7:] == pytest.approx(batched, abs=1e-3)
    grasps[1].vision[3].unlink()
    assert "20 camera and 21 tactile" in command("eval", "slip", "--data", real)["skipped"][0]


@pytest.mark.parametrize("seed", range(8))
def test_a_label_file_reads_the_same_however_it_was_saved(tmp_path, seed):
    rng, grasp = np.random.default_rng(seed), tmp_path / "mug" / "067_20_mm"
    grasp.mkdir(parents=True)
    for name in ("external", "gelsight"):
        for index in range(21):
            (grasp / f"{name}_img{index}.jpg").touch()
    separator = rng.choice([" ", "\t", ";", ",", "  "])
    line = separator.join(
        ["67,2" if separator == ";" else "67.2", "FAIL", "0", "1", "2", "3", "067_20", "_s09_"]
    )
    (tmp_path / "mug_result.dat").write_text(
        rng.choice(["", "Grasps\n", "\ufeff"]) + line + rng.choice(["", "\r\n\r\n"])
    )
    assert [one.stable for one in read_slip2018(tmp_path)[0]] == [False]
    (tmp_path / "mug_result.dat").write_text(line.replace("FAIL" + separator + "0", "FAIL" + separator + "2"))
    with pytest.raises(InputError, match="line 1"):
        read_slip2018(tmp_path)


def test_predict_takes_videos_and_folders_of_any_size(data, tmp_path):
    episodes = open_dataset(data)
    slipping = max(
        episodes, key=lambda episode: episode["slip_distance"][-1] * (episode["slip_kind"] == "translational")
    )
    # The firmest, since the shipped model raises false alarms on some faint contacts.
    holding = max(episodes, key=lambda episode: episode["normal_force"].min() * episode["stable"])
    for episode in (slipping, holding):
        (folder := tmp_path / "frames").mkdir()
        video = cv2.VideoWriter(str(tmp_path / "a.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 30, (640, 480))
        for index, (scene, gel) in enumerate(zip(episode["vision"], episode["tactile"][:, 0], strict=True)):
            video.write(cv2.resize(scene, (640, 480))[..., ::-1])
            Image.fromarray(gel).resize((400, 300)).save(folder / f"{index}.PNG")
        video.release()
        for paths, sensed in (((folder,), {"touch"}), ((tmp_path / "a.avi", folder), {"vision", "touch"})):
            (recording,) = command("predict", "slip", *paths)["recordings"]
            assert recording["slip"] == (episode is slipping) and set(recording["sensed"]) == sensed
        shutil.rmtree(folder)
    assert "add --modality" in refusal("predict", "slip", tmp_path / "a.avi")
    assert "no such folder" in refusal("predict", "slip", tmp_path / "lost")


def test_a_checkpoint_never_runs_code_and_names_what_is_wrong(data, tmp_path):
    command("train", OWN, "--data", data, "--preset", "smoke", "--out", tmp_path / "own")
    assert "--code" in refusal("eval", tmp_path / "own", "--data", data)
    assert command("eval", tmp_path / "own", "--data", data, "--code", OWN)["windows"] > 0
    save_checkpoint(tmp_path / "new.safetensors", {}, {"format_version": 99})
    assert "newer vtsim" in refusal("eval", tmp_path / "new.safetensors", "--data", data)
    (tmp_path / "cut.safetensors").write_bytes(find_checkpoint("slip").read_bytes()[:9000])
    assert "cut.safetensors can't be read" in refusal("eval", tmp_path / "cut.safetensors", "--data", data)
    assert "something other" in refusal("train", "slip", "--data", data, "--out", tmp_path)


def test_a_checkpoint_of_format_1_still_opens():
    model = load_model(Path(__file__).parents[1] / "released" / "checkpoint-1.safetensors")
    assert model.settings.model == "changed-pixels"


def test_a_missing_extra_is_named_with_its_command(python, data):
    code = "import sys; sys.modules['torch'] = None; from vtsim.cli import main; main()"
    assert 'pip install ".[agents]"' in python("-c", code, "eval", "slip", "--data", data, check=False).stderr


def test_the_benchmark_writes_its_page_and_resumes(tmp_path):
    arguments = "bench", "slip", "--preset", "smoke", "--out", tmp_path, "--model", OWN
    first = command(*arguments)
    assert len(first["models"]) == 9 and len(first["ablations"]) == 10 and len(first["gates"]["both"]) == 6
    page = (tmp_path / "index.html").read_text()
    assert (
        page.count("<table>") == 7
        and page.count("data:image/png") == 2
        and "http" not in page.split("data:")[0]
    )
    shutil.rmtree(tmp_path / "runs" / "first-frame")
    assert (
        command(*arguments)["shortcuts"] == first["shortcuts"]
        and not (tmp_path / "runs" / "first-frame").exists()
    )
