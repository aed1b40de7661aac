"""Simulated and real grasps behind one interface, and the labels of their windows."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from vtsim.data import Episode, open_dataset, slip2018
from vtsim.data.layout import MANIFEST, UNLABELLED
from vtsim.data.splits import split_names, split_of
from vtsim.errors import InputError
from vtsim.frames import read_image
from vtsim_envs.core.slip_labels import STABLE_SHIFT, STABLE_TURN

UNUSED = -1  # the label of a window that says nothing
WARNING_FRAMES = 3  # how far ahead a warning looks


@dataclass(frozen=True, eq=False)
class Clip:
    key: str  # changes whenever the frames do
    object: str
    split: str
    stable: bool
    frames: int
    lift_frame: int
    read: Callable[[str], Sequence[np.ndarray] | np.ndarray]  # the frames of "vision" or "touch"
    motion: np.ndarray | None = (
        None  # (T, 4): m down and across the pads, rad about the grip and about any axis
    )
    slip: np.ndarray | None = None  # (T,)
    slip_kind: str = ""

    def labels(self, window: int, target: str = "slip") -> np.ndarray:
        """By first frame: 1 for slip and 0 for none. A simulated window is judged as a whole grasp is."""
        starts = np.arange(max(self.frames - window + 1, 0))
        if self.motion is None or self.slip is None or not len(starts):
            return np.full(len(starts), int(not self.stable))
        if target == "warning":
            seen = sliding_window_view(self.slip, window).any(axis=1)
            coming = np.array([self.slip[start + window :][:WARNING_FRAMES].any() for start in starts])
            known = (starts + window > self.lift_frame + 1) & (
                starts + window + WARNING_FRAMES <= self.frames
            )
            return np.where(known & ~seen, coming, UNUSED)
        moved = sliding_window_view(self.motion, window, axis=0) - self.motion[starts, :, None]
        shift, turn = np.hypot(moved[:, 0], moved[:, 1]).max(axis=1), np.abs(moved[:, 2:]).max(axis=(1, 2))
        return ((shift >= STABLE_SHIFT) | (turn >= STABLE_TURN)).astype(int)

    def first_scored(self, window: int, target: str = "slip") -> int:
        """A grasp's label says nothing of the frames before its lift."""
        return 0 if target == "warning" else max(min(self.lift_frame, self.frames - window), 0)


def read_clips(folder: str | Path) -> tuple[list[Clip], list[str]]:
    """A vtsim dataset or the 2018 Slip dataset, and why any grasp was left out."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    if not (folder / MANIFEST).exists():
        grasps, skipped = slip2018.read_slip2018(folder)
        return _split([_real(grasp) for grasp in grasps]), skipped
    dataset = open_dataset(folder)
    if dataset.manifest.kind != "slip":
        raise InputError(
            f"{folder} holds {dataset.manifest.kind} episodes; make one with `vtsim generate slip`"
        )
    clips, skipped = [], []
    for episode in dataset:
        if episode["stable"] == UNLABELLED:
            skipped.append(f"episode {episode.index} has no label")
        else:
            clips.append(_stored(episode))
    if not clips:
        raise InputError(f"{folder} holds no labelled episode")
    return _split(clips), skipped


def fingerprint(clips: Sequence[Clip], *more: object) -> str:
    return hashlib.sha256(repr(([clip.key for clip in clips], more)).encode()).hexdigest()[:20]


def _stored(episode: Episode) -> Clip:
    def read(modality: str) -> np.ndarray:
        if modality == "vision" and "vision" not in episode:
            raise InputError(f"{episode.path} was recorded without a camera; add --modality touch")
        return episode.read("vision") if modality == "vision" else episode.read("tactile")[:, 0]

    motion = None  # which only a simulation knows
    if "relative_motion" in episode:
        motion = np.column_stack([episode["relative_motion"], episode["relative_rotation"]])
    status = episode.path.stat()
    return Clip(
        f"{episode.path} {status.st_size} {status.st_mtime_ns} {episode.index}",
        episode["object"],
        episode["split"],
        bool(episode["stable"]),
        len(episode["slip"]),
        episode["lift_frame"],
        read,
        motion,
        episode["slip"],
        episode.get("slip_kind", ""),
    )


def _real(grasp: slip2018.RealGrasp) -> Clip:
    key = f"{grasp.touch[0].resolve()} {max(path.stat().st_mtime_ns for path in grasp.touch + grasp.vision)}"
    read = partial(_real_frames, grasp)
    return Clip(key, grasp.object, "", grasp.stable, slip2018.FRAMES, slip2018.LIFT_FRAME, read)


def _real_frames(grasp: slip2018.RealGrasp, modality: str) -> list[np.ndarray]:
    return [read_image(path) for path in getattr(grasp, modality)]


def _split(clips: list[Clip]) -> list[Clip]:
    """Keep a split that has all three parts. With under three objects, each grasp counts as one."""
    if {clip.split for clip in clips} == {"train", "val", "test"}:
        return clips
    if len({clip.object for clip in clips}) < 3:
        clips = [replace(clip, object=f"{clip.object}, grasp {index}") for index, clip in enumerate(clips)]
    splits = split_of(split_names(sorted({clip.object for clip in clips}), seed=0))
    return [replace(clip, split=splits[clip.object]) for clip in clips]
