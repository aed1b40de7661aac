"""Running the benchmark. Each finished row is kept, so the same command goes on where it stopped."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from vtsim.data.layout import checksum, write_json
from vtsim_agents.checkpoints import find_checkpoint
from vtsim_agents.slip import SlipModel, SlipStream, load_model, registry
from vtsim_agents.slip.clips import Clip, fingerprint, read_clips
from vtsim_agents.slip.evaluate import probabilities, score
from vtsim_agents.slip.model import MODALITIES
from vtsim_agents.slip.train import train
from vtsim_benchmarks.runs import Row, claim_benchmark, digest, kept
from vtsim_benchmarks.slip import attention, audit, tracks
from vtsim_benchmarks.slip.page import write_page
from vtsim_benchmarks.speed.timing import milliseconds

_FOLDS = 4
_WARNING = {"target": "warning", "window": 6}


class _Suite:
    def __init__(self, folder: Path, preset: str, device: str | None) -> None:
        self.folder, self.preset, self.device, self.cache = folder, preset, device, folder / "encodings"
        self.data = folder / "data" / "main"
        self.clips = tracks.generated(self.data, tracks.GRASPS[preset], 0, tracks.config_for(preset))
        self.test = [clip for clip in self.clips if clip.split == "test"]
        self._code: dict[Path, str] = {}

    def trained(
        self,
        name: str,
        changes: Row,
        clips: Sequence[Clip] | None = None,
        init: Path | None = None,
        note: object = "",
    ) -> tuple[Path, Row]:
        own = name not in registry.MODELS
        key = name, sorted(changes.items()), note, own and checksum(Path(name.rpartition(":")[0]))
        run = self.folder / "runs" / f"{'own' if own else name}-{digest(key)}"
        if own:
            self._code[run] = name

        def compute() -> Row:
            print(f"Training {name} {changes or ''}", file=sys.stderr)
            model, schedule = registry.prepare(name, self.preset, changes, init, self.device)
            return train(model, clips or self.clips, schedule, run, self.cache)

        return run, kept(self.folder, key, compute)

    def model(self, run: Path) -> SlipModel:
        return load_model(run, self.device, self._code.get(run))

    def scored(self, run: Path, clips: Sequence[Clip], modality: str | None = None) -> Row:
        def compute() -> Row:
            model = self.model(run)
            unseen = [clip for clip in clips if clip.object not in model.seen]
            if not unseen:
                return {}
            chances = probabilities(model, unseen, modality, self.cache)
            return score(unseen, chances, model.settings.window, model.settings.target)

        return kept(self.folder, (checksum(find_checkpoint(run)), fingerprint(clips), modality), compute)

    def row(self, name: str, changes: Row) -> Row:
        run, training = self.trained(name, changes)
        return self.scored(run, self.test) | {"converged": training["converged"]}

    def decision_time(self, run: Path) -> float:
        """Milliseconds for each new pair of frames, on one core."""
        stream, threads = SlipStream(load_model(run, "cpu", self._code.get(run))), torch.get_num_threads()
        push = partial(stream.push, *(self.test[0].read(name)[0] for name in MODALITIES["both"]))
        torch.set_num_threads(1)
        for _ in range(8):
            push()
        time = milliseconds(push, 0.01 if self.preset == "smoke" else 1.0)
        torch.set_num_threads(threads)
        return time

    def fitted_to_real(self, name: str, real: Sequence[Clip], init: Path | None, changes: Row) -> Row:
        """Each fold of objects is scored by a model chosen on the next fold and trained on the rest."""
        objects = sorted({clip.object for clip in real})
        folds = min(_FOLDS, len(objects))
        key = name, init and checksum(find_checkpoint(init)), fingerprint(real)

        def compute() -> Row:
            scored: list[Clip] = []
            chances: list[np.ndarray] = []
            for fold in range(folds):
                splits = {0: "test", 1: "val"}
                clips = [
                    replace(c, split=splits.get((objects.index(c.object) - fold) % folds, "train"))
                    for c in real
                ]
                run, _ = self.trained(name, changes, clips, init, (key, fold))
                scored += (test := [clip for clip in clips if clip.split == "test"])
                chances += probabilities(self.model(run), test, cache=self.cache)
            return score(scored, chances)

        return kept(self.folder, key, compute)

    def ablations(self) -> Row:
        side = registry.preset("vahagn", self.preset)[0].patch_size[0]
        variants: dict[str, Row] = {
            "whole": {},
            "spatial encoder alone": {"encoders": "spatial"},
            "temporal encoder alone": {"encoders": "temporal"},
            "gates off": {"gates": False},
            **{f"window of {frames}": {"window": frames} for frames in (6, 7, 9, 10)},
            **{f"patches of {size} pixels": {"patch_size": (size, size)} for size in (side // 2, 2 * side)},
        }
        return {label: self.row("vahagn", changes) for label, changes in variants.items()}

    def shortcuts(self) -> Row:
        def first_frame() -> Row:
            clips, schedule = audit.first_frames(self.clips), registry.preset("vahagn", self.preset)[1]
            torch.manual_seed(0)
            model, test = (
                audit.FirstFrame(audit.FIRST_FRAME),
                [clip for clip in clips if clip.split == "test"],
            )
            train(model, clips, schedule, self.folder / "runs" / "first-frame", self.cache)
            return score(test, probabilities(model, test), model.settings.window)

        run, _ = self.trained("vahagn", {}, audit.shuffled(self.clips), note="shuffled")
        return kept(self.folder, "single clues", partial(audit.single_clues, self.data)) | {
            "first frame alone, by a network": kept(self.folder, "first frame", first_frame),
            "shuffled labels": self.scored(run, self.test),
        }


def run(folder: Path, preset: str, real_folder: Path | None, extra: Sequence[str], device: str | None) -> Row:
    """`extra` are the user's models: FILE.py:CLASS to train here, or a run to score as it is."""
    own = [name for name in extra if name.rpartition(":")[0].endswith(".py")]
    ready = {"slip (shipped)": find_checkpoint("slip")} | {
        Path(name).name: find_checkpoint(name) for name in extra if name not in own
    }
    for name in own:
        registry.model_class(name)
    real = read_clips(real_folder)[0] if real_folder else []

    with claim_benchmark(folder, "slip", preset):
        results = _results(_Suite(folder, preset, device), [*registry.MODELS, *own], ready, real)
        write_json(folder / "results.json", results)
        write_page(results, folder / "attention.png", folder / "index.html")
    return results


def _results(suite: _Suite, names: list[str], ready: dict[str, Path], real: list[Clip]) -> Row:
    models: Row = {}
    runs: dict[str, Path] = {}
    for name in [*names, *ready]:
        models[name] = {}
        for modality in MODALITIES:
            one_run = name == "slip" or modality == "both"  # `slip` gives a verdict from each modality
            run, training = (
                (ready[name], {})
                if name in ready
                else suite.trained(name, {} if one_run else {"modality": modality})
            )
            if name in ready and suite.model(run).settings.modality not in ("both", modality):
                continue
            models[name][modality] = suite.scored(run, suite.test, modality) | {
                "converged": training.get("converged"),
                "real": suite.scored(run, real, modality) if real else {},
            }
            runs[name] = run

    harder = tracks.harder_tracks(suite.test, suite.folder / "data", suite.preset)
    results: Row = {
        "preset": suite.preset,
        "grasps": {
            split: sum(clip.split == split for clip in suite.clips) for split in ("train", "val", "test")
        },
        "models": models,
        "ablations": suite.ablations(),
        "tracks": {
            name: {track: suite.scored(run, clips) for track, clips in harder.items()}
            for name, run in runs.items()
        },
        "warning": {name: suite.row(name, _WARNING) for name in ("marker-flow", "vahagn", "slip")},
        "shortcuts": suite.shortcuts(),
    }
    results["shortcuts_found"] = audit.found(results["shortcuts"])
    if real:
        short = {"epochs": 3, "samples_per_epoch": 32 if suite.preset == "smoke" else 480}
        starts = {name: (name, runs[name]) for name in names} | {
            "slip (shipped)": ("slip", ready["slip (shipped)"])
        }
        results["fine_tuned"] = {
            label: suite.fitted_to_real(name, real, run, short) for label, (name, run) in starts.items()
        }
        results["real_threshold"] = suite.fitted_to_real("changed-pixels", real, None, {"modality": "vision"})
    vahagn = suite.model(runs["vahagn"])
    results["gates"] = attention.gate_openings(vahagn, suite.test[:40])
    attention.plot_attention(vahagn, suite.test, suite.folder / "attention.png")
    results["decision_ms"] = {name: suite.decision_time(run) for name, run in runs.items()}
    return results
