"""What `vtsim train` and `vtsim eval` do for each kind of model."""

from pathlib import Path
from typing import Any

from vtsim.errors import InputError
from vtsim_agents.checkpoints import find_checkpoint, load_checkpoint

Results = dict[str, Any]


def train_model(
    name: str,
    data: Path | None,
    out: Path,
    preset: str,
    changes: Results,
    init: str | None,
    device: str | None,
) -> Results:
    if name in ("detector", "gcn", "conv1d", "grip") and init is not None:
        raise InputError("only a slip model can be fine-tuned with --init")
    if name == "grip":
        from vtsim_agents.grip.train import train_grip

        if data is not None or device == "cuda":
            raise InputError("a grip policy trains in simulation on the CPU, and takes no --data or --device")
        return train_grip(out, preset, changes, progress=True)
    if data is None:
        raise InputError(f"{name} needs --data")
    if name == "detector":
        from vtsim_agents.recognition.train_detector import train_detector

        return train_detector(data, out, preset, changes, device, progress=True)
    if name in ("gcn", "conv1d"):
        from vtsim_agents.recognition import fusion
        from vtsim_agents.recognition.samples import read_samples

        samples = read_samples(data)
        results, held_out = (
            fusion.train_fusion(name, samples, out, preset, changes, device, True)[1],
            samples.split("val"),
        )
        baselines = {
            one: float((fusion.classical(one, samples, held_out) == held_out.labels).mean())
            for one in fusion.CLASSICAL
        }
        return results | {"nodes": list(samples.nodes), "baselines_val_score": baselines}
    from vtsim_agents.slip import registry
    from vtsim_agents.slip.clips import read_clips
    from vtsim_agents.slip.train import train

    model, schedule = registry.prepare(name, preset, changes, init, device)
    clips, skipped = read_clips(data)
    return train(model, clips, schedule, out, progress=True) | {"skipped": skipped}


def evaluate_model(
    name: str,
    data: Path | None,
    split: str,
    modality: str | None,
    code: str | None,
    device: str | None,
    episodes: int = 200,
) -> Results:
    task = load_checkpoint(find_checkpoint(name))[1].get("task")
    if task != "slip" and modality is not None:
        raise InputError("only a slip model has a --modality")
    if task == "grip" and data is None:
        from vtsim_agents.grip.scores import evaluate_policy

        return evaluate_policy(name, "test" if split == "unseen" else split, episodes)
    if task == "grip" or data is None:
        raise InputError("a grip policy is scored in simulation, and any other model on its --data")
    if task == "detect":
        from vtsim_agents.recognition.detector import load_detector
        from vtsim_agents.recognition.scenes import Curves, Scenes

        detector = load_detector(name)
        return Curves(
            detector, Scenes.read(data, "val" if split == "unseen" else split, detector.settings)
        ).summary()
    if task == "fusion":
        from vtsim_agents.recognition import fusion
        from vtsim_agents.recognition.samples import read_samples

        samples = read_samples(data).split("test" if split == "unseen" else split)
        return fusion.accuracy(fusion.predicted(fusion.load_fusion(name), samples), samples.labels)
    from vtsim_agents.slip import load_model
    from vtsim_agents.slip.clips import read_clips
    from vtsim_agents.slip.evaluate import probabilities, score, sensed

    model, (clips, skipped) = load_model(name, device, code), read_clips(data)
    seen = set(model.seen)
    clips = [c for c in clips if split in ("all", c.split) or (split == "unseen" and c.object not in seen)]
    if not clips:
        raise InputError(f"{data} has no {split} objects for this model; choose another --split")
    chances = probabilities(model, clips, modality, progress=len(clips) > 50)
    results = score(clips, chances, model.settings.window, model.settings.target)
    return results | {"sensed": list(sensed(model, modality)), "split": split, "skipped": skipped}
