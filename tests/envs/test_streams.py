"""Cameras with their own rates, delays and dropped frames."""

import numpy as np
import pytest
from helpers import command, refusal

from vtsim.data import open_dataset
from vtsim_envs.generation.streams import Stream, exposure_ticks, ticks_per_row


def generated(folder, settings):
    folder.mkdir()
    (folder / "config.toml").write_text(f'noise = false\nnames = ["can"]\n{settings}')
    arguments = "--episodes", 2, "--size", 32, "--config", folder / "config.toml", "--out", folder / "data"
    command("generate", "slip", *arguments)
    return open_dataset(folder / "data")


@pytest.mark.parametrize("seed", range(40))
def test_each_row_holds_the_newest_frame_that_has_arrived(seed):
    rng = np.random.default_rng(seed)
    rate, stream = rng.uniform(5, 240), Stream(rng.uniform(1, 240), rng.uniform(0, 1))
    ticks = ticks_per_row(rate, [stream])
    exposed = exposure_ticks(stream, 50, rate, ticks, rng) / (rate * ticks)
    age = np.arange(50) / rate - exposed
    assert age.min() > stream.delay - 1e-8 and age.max() < stream.delay + 1 / stream.rate + 1 / (rate * ticks)


def test_dropped_frames_are_as_many_as_asked():
    exposed = exposure_ticks(Stream(dropped=0.2), 4000, 30, 1, np.random.default_rng(0))
    assert (np.diff(exposed) == 0).mean() == pytest.approx(0.2, abs=0.02)
    assert (exposed <= np.arange(4000)).all()


def test_a_delay_shifts_one_stream_and_nothing_else(tmp_path):
    prompt, late = generated(tmp_path / "a", ""), generated(tmp_path / "b", "[touch]\ndelay = 0.06")
    for ours, theirs in zip(late, prompt, strict=True):
        assert np.allclose(theirs["tactile_time"], theirs["time"])
        assert np.allclose(ours["tactile_time"], ours["time"] - 2 / 30)
        assert all(np.array_equal(ours[key][2:], theirs[key][:-2]) for key in ("tactile", "markers"))
        assert all(np.array_equal(ours[key], theirs[key]) for key in ("vision", "slip", "object_pose"))


def test_a_frame_shows_the_moment_of_its_own_timestamp(tmp_path):
    dataset = generated(tmp_path / "a", "[touch]\nrate = 18\ndropped = 0.3\n[vision]\nrate = 22.5")
    assert {episode["stable"] for episode in dataset} == {0, 1}
    for episode in dataset:
        gaps = np.diff(episode["tactile_time"]) * 18
        assert np.allclose(gaps, gaps.round()) and gaps.max() > 1.5
        assert not np.diff(episode["tactile"], axis=0)[gaps == 0].any()
        hand = np.interp(episode["vision_time"], episode["time"], episode["hand_position"][:, 2])
        assert np.ptp(episode["camera_pose"][:, 2, 3] - hand) < 2e-4  # a frame's lift is about 2 mm


def test_a_bad_stream_is_named(tmp_path):
    (tmp_path / "config.toml").write_text("[vision]\ndelay = 80")
    arguments = "--episodes", 1, "--config", tmp_path / "config.toml", "--out", tmp_path / "data"
    assert "[vision], a stream's delay must be from 0 to 1 s" in refusal("generate", "slip", *arguments)
