"""The Inception-ResNet of Li et al.: a convolution, then three branches with a residual path."""

from typing import ClassVar

import torch
from torch import nn

from nirdp_export.networks.network import Family, Network


class InceptionResNet(Family, frozen=True, tag="inception-resnet"):
    """The paper gives the layout but no widths; these were chosen on public NIR data."""

    title: ClassVar[str] = "Inception-ResNet"

    width: int = 16
    kernels: tuple[int, ...] = (3, 5, 9)
    hidden: int = 32

    def __post_init__(self) -> None:
        if not (2 <= self.width <= 256 and 1 <= self.hidden <= 1024):
            raise ValueError("width must be 2 to 256, and hidden 1 to 1024")
        if not 1 <= len(self.kernels) <= 8 or set(self.kernels) - set(range(1, 64, 2)):
            raise ValueError("kernels must be 1 to 8 odd numbers below 64")

    def build(self, channels: int, points: int) -> Network:
        first = nn.Sequential(nn.Conv1d(channels, self.width, 7, stride=2, padding=3), nn.GELU())
        second = nn.Sequential(_ResidualInception(self.width, self.kernels), nn.AvgPool1d(2))
        flat = self.width * ((points + 1) // 2 // 2)
        head = [nn.Linear(flat, self.hidden), nn.GELU(), nn.Linear(self.hidden, 1)]
        return Network([first, second], head)

    def describe(self) -> str:
        return self.title


class _ResidualInception(nn.Module):
    def __init__(self, width: int, kernels: tuple[int, ...]) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv1d(width, width // 2, kernel, padding=kernel // 2) for kernel in kernels
        )
        self.mix = nn.Conv1d(len(kernels) * (width // 2), width, 1)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        scales = torch.cat([branch(inputs) for branch in self.branches], dim=1)
        mixed: torch.Tensor = self.mix(nn.functional.gelu(scales))
        return inputs + mixed
