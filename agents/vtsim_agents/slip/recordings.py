"""Users' recordings for `vtsim predict`: which of their paths show the scene, and which the gel."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from vtsim.errors import InputError, check_range
from vtsim.frames import IMAGE_SUFFIXES, STREAM_WORDS, image_files, read_image, video_frames
from vtsim.hardware.rig import Rig
from vtsim.tactile.calibration.detect import find_markers
from vtsim_agents.slip.model import resized
from vtsim_agents.slip.motion import SIZE


@dataclass(frozen=True)
class Recording:
    name: str
    streams: dict[str, Iterator[np.ndarray]]

    def frames(self) -> Iterator[dict[str, np.ndarray]]:
        while True:
            frames = {name: next(stream, None) for name, stream in self.streams.items()}
            present = {name: frame for name, frame in frames.items() if frame is not None}
            if not present:
                return
            if len(present) < len(frames):
                raise InputError(f"{self.name}: {next(iter(present))} has more frames than the other stream")
            yield present


def open_recordings(paths: Sequence[str], modality: str | None) -> list[Recording]:
    """One a path, but two paths of one stream each, and not of one kind, make a pair."""
    found = [_streams(path, modality) for path in paths]
    kinds = [kind for streams in found for kind in streams]
    if len(paths) == len(set(kinds)) == len(kinds) == 2:
        found, paths = [found[0] | found[1]], [" + ".join(paths)]
        if "" in kinds:
            found[0]["touch" if "vision" in kinds else "vision"] = found[0].pop("")
    recordings = []
    for path, streams in zip(paths, found, strict=True):
        if "" in streams:
            raise InputError(f"{path} shows no markers, and its name doesn't say what it is; add --modality")
        if modality in STREAM_WORDS and modality not in streams:
            raise InputError(f"{path} has no {modality} frames")
        recordings.append(
            Recording(path, {modality: streams[modality]} if modality in STREAM_WORDS else streams)
        )
    return recordings


def watch_rig(rig: Rig, modality: str | None, seconds: float) -> Recording:
    """The left sensor and the camera, live. Nothing moves."""
    check_range("seconds", seconds, 0.1, 1e7)
    devices = {
        name: device for name, device in (("touch", "touch"), ("vision", "camera")) if device in rig.devices
    }
    if modality in STREAM_WORDS or not devices:
        rig.device("camera" if modality == "vision" else "touch")
        devices = {str(modality): devices[str(modality)]}

    def frames(device: str, paces: bool) -> Iterator[np.ndarray]:
        for _ in range(round(seconds / rig.period)):
            if paces:
                rig.tick()
            yield getattr(rig, device).read()[0]

    return Recording("rig", {name: frames(one, k == 0) for k, (name, one) in enumerate(devices.items())})


def _kind(name: str) -> str:
    return next((kind for kind, words in STREAM_WORDS.items() if re.search(words, name.lower())), "")


def _streams(text: str, modality: str | None) -> dict[str, Iterator[np.ndarray]]:
    """By modality, or under "" if that is unknown."""
    path = Path(text)
    if path.is_dir():
        groups: dict[str, list[Path]] = {}
        for file in image_files(path):
            if not file.name.lower().startswith("gelsight_lab"):  # the Slip dataset's recoloured copy
                groups.setdefault(_kind(file.name), []).append(file)
        parts = [] if groups else [part for part in sorted(path.iterdir()) if _kind(part.name)]
        if parts and len({_kind(part.name) for part in parts}) == len(parts):
            return {kind: stream for part in parts for kind, stream in _streams(str(part), None).items()}
        if not groups or (len(groups) > 1 and "" in groups):
            raise InputError(
                f"{path} must hold the frames of one recording: one stream, or two that are named"
            )
        streams: dict[str, Iterator[np.ndarray]] = {
            kind: map(read_image, files) for kind, files in groups.items()
        }
    elif path.is_file():
        if path.suffix.lower() in IMAGE_SUFFIXES:
            raise InputError(f"{path} is one frame; give its folder")
        streams = {"": video_frames(path)}
    elif text.isdecimal():
        streams = {"": video_frames(int(text))}
    else:
        raise InputError(f"{path}: there is no such folder or video")
    if "" not in streams:
        return streams
    first = next(streams[""])
    kind = modality if modality in STREAM_WORDS else _kind(path.resolve().name)
    if not kind and len(find_markers(resized([first], (2 * SIZE[0], 2 * SIZE[1]))[0])) >= 40:
        kind = "touch"
    return {kind or "": chain([first], streams[""])}
