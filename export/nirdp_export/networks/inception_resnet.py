"""The Inception-ResNet of Li et al.: a convolution, then three branches with a residual path."""

import msgspec
import torch
from torch import nn

from nirdp_export.networks.network import Network


class InceptionResNet(msgspec.Struct, frozen=True, tag="inception-resnet", tag_field="family"):
    """The paper gives the layout but no widths; these were chosen on public NIR data."""

    width: int = 16
    kernels: tuple[int, ...] = (3, 5, 9)
    hidden: int = 32

    def build(self, channels: int, points: int) -> Network:
        first = nn.Sequential(nn.Conv1d(channels, self.width, 7, stride=2, padding=3), nn.GELU())
        second = nn.Sequential(_ResidualInception(self.width, self.kernels), nn.AvgPool1d(2))
        flat = self.width * ((points + 1) // 2 // 2)
        head = [nn.Linear(flat, self.hidden), nn.GELU(), nn.Linear(self.hidden, 1)]
        return Network([first, second], head)

    def describe(self) -> str:
        return "Inception-ResNet"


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
