"""What every network family has in common."""

from collections.abc import Sequence

import torch
from torch import nn


class Network(nn.Module):
    """Feature stages, then a dense head: (rows, channels, points) to (rows,)."""

    def __init__(self, stages: Sequence[nn.Module], head: Sequence[nn.Module]) -> None:
        super().__init__()
        self.stages = nn.Sequential(*stages)
        self.head = nn.Sequential(*head)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        estimates: torch.Tensor = self.head(self.stages(inputs).flatten(1))
        return estimates.squeeze(1)
