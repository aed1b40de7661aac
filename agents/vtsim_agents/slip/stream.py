"""Deciding frame by frame."""

from collections import deque

import numpy as np
import torch

from vtsim.errors import InputError
from vtsim_agents.slip.model import SlipModel
from vtsim_agents.slip.windows import BLACK


class SlipStream:
    """Give `push` each new frame of the same streams: (H, W, 3) uint8 RGB, of any size."""

    def __init__(self, model: SlipModel) -> None:
        self._model = model.eval()
        self._encoders = {name: model.encoder(name) for name in model.modalities}
        self._recent: deque[dict[str, np.ndarray]] = deque(maxlen=model.settings.window)

    @torch.inference_mode()
    def push(self, vision: np.ndarray | None = None, touch: np.ndarray | None = None) -> float | None:
        """The probability of slip in the newest window, or None until there is a whole one."""
        model = self._model
        frames = {name: frame for name, frame in (("vision", vision), ("touch", touch)) if frame is not None}
        for name, frame in frames.items():
            if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8 or frame.shape[2:] != (3,):
                raise InputError(f"a {name} frame must be an (H, W, 3) uint8 array, not {np.shape(frame)}")
        if not set(frames) & set(model.modalities):
            raise InputError(f"this model needs frames of {' or '.join(model.modalities)}")
        names = model.sensing(list(frames))
        if self._recent and names != tuple(self._recent[-1]):
            raise InputError("each push must give the same streams; start a new SlipStream to change them")
        self._recent.append({name: self._encoders[name]([frames.get(name, BLACK)])[0] for name in names})
        if len(self._recent) < model.settings.window:
            return None
        windows = {name: torch.from_numpy(np.stack([step[name] for step in self._recent])) for name in names}
        return float(
            model({name: window[None].to(model.device) for name, window in windows.items()}).sigmoid()
        )
