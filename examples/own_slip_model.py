"""Your own slip model: subclass SlipModel and write `forward`. Then it trains and is benchmarked like ours.

vtsim train examples/own_slip_model.py:Energy --data DIR --out RUN
vtsim bench slip --model examples/own_slip_model.py:Energy
"""

import torch
from torch import nn

from vtsim_agents.slip import SlipModel, SlipSettings


class Energy(SlipModel):
    """How much each of 16 regions changes from frame to frame."""

    def __init__(self, settings):
        super().__init__(settings)
        features = 16 * (settings.window - 1) * len(self.modalities)
        self.head = nn.Sequential(nn.Linear(features, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, windows):
        # Each of "vision" and "touch" is (batch, window, rows, columns, 3) uint8. Return the logits of slip.
        changes = torch.cat(
            [frames.float().diff(dim=1).abs().mean(dim=4) for frames in windows.values()], dim=1
        )
        return self.head(nn.functional.adaptive_avg_pool2d(changes, 4).flatten(1).log1p())[:, 0]


if __name__ == "__main__":
    model = Energy(SlipSettings("energy", modality="touch"))
    print(model({"touch": torch.zeros(2, 8, 64, 64, 3, dtype=torch.uint8)}).shape)
