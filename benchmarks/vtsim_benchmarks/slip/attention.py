"""What a trained Vahagn attends to, and how far its gates open."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from vtsim_agents.slip import SlipModel
from vtsim_agents.slip.clips import Clip
from vtsim_agents.slip.evaluate import clip_windows
from vtsim_agents.slip.vahagn import LAG


@torch.no_grad()
def _outputs(model: SlipModel, clips: Sequence[Clip], modality: str, ending: str) -> dict[str, np.ndarray]:
    """Of the modules whose names have this ending, for every window."""
    seen: dict[str, list[torch.Tensor]] = defaultdict(list)
    hooks = [
        module.register_forward_hook(lambda _, __, output, name=name: seen[name].append(output))
        for name, module in model.named_modules()
        if name.endswith(ending)
    ]
    for windows in clip_windows(model, clips, modality):
        model(windows)
    for hook in hooks:
        hook.remove()
    return {name: torch.cat(outputs).cpu().numpy() for name, outputs in seen.items()}


def gate_openings(model: SlipModel, clips: Sequence[Clip]) -> dict[str, dict[str, float]]:
    """Each of the six gates' mean, from 0 to 1."""
    conditions = {"both": "both", "camera blinded": "touch", "touch blinded": "vision"}
    return {
        condition: {
            " ".join(word for word in name.split(".")[1:-1] if "gate" not in word): round(
                float(values.mean()), 3
            )
            for name, values in _outputs(model, clips, modality, "opening").items()
        }
        for condition, modality in conditions.items()
    }


def plot_attention(model: SlipModel, clips: Sequence[Clip], path: Path) -> None:
    """For the first grasp that slips and the first that holds, in the window that starts with the lift."""
    settings, figure = model.settings, Figure(figsize=(13, 5.4), layout="constrained")
    for row, stable in zip(figure.subplots(2, 4), (False, True), strict=True):
        clip = next((clip for clip in clips if clip.stable == stable), clips[0])
        start = clip.first_scored(settings.window)
        patches, frames = (_outputs(model, [clip], "both", ending) for ending in ("excitation", "attention"))
        for name, picture, bars in zip(model.modalities, row[::2], row[1::2], strict=True):
            image, last = clip.read(name)[start + settings.window - 1], start + settings.window
            weights = patches[f"branches.spatial.encoders.{name}.excitation"][start]
            grid = weights.reshape(settings.image_size[0] // settings.patch_size[0], -1)
            picture.imshow(image, extent=(0, 4, 0, 3))
            figure.colorbar(picture.imshow(grid, cmap="inferno", alpha=0.45, extent=(0, 4, 0, 3)), shrink=0.7)
            picture.set(
                title=f"{'Holds' if clip.stable else 'Slips'}: {name}, patch weights", xticks=[], yticks=[]
            )
            bars.bar(
                range(start + LAG, last),
                frames[f"branches.temporal.encoders.{name}.attention"][start].mean(axis=0),
            )
            bars.set(title=f"{name}, attention by frame", xlabel="frame")
    figure.savefig(path, dpi=80)
