"""The 1-D CNN, and the ResNet that adds residual paths to its layers and to the MLP's."""

from typing import ClassVar, Literal

import torch
from torch import nn

from nirdp_export.networks.mlp import Activation, Width, dense_layer
from nirdp_export.networks.network import Family, Network, UnfitNetworkError, dense_head

_CHANNELS = 12  # the paper gives no widths; this one divides among one to four branches
_MOST_POSITIONS = 32  # what is left of the axis for the dense layers


class Cnn(Family, frozen=True, tag="cnn"):
    """The second layer has the Inception branches, as in the paper's Figure 10.

    Every layer shortens the axis: by its stride, or by pooling pairs where that is 1.
    """

    title: ClassVar[str] = "1-D CNN"

    layers: Literal[2, 3, 4] = 2
    kernel: Literal[3, 5, 7, 9] = 5
    stride: Literal[1, 2, 3] = 2
    branches: Literal[1, 2, 3, 4] = 1
    dense: Literal[1, 2, 3] = 2

    def build(self, channels: int, points: int) -> Network:
        stages, flat = self._convolutions(channels, points, residual=False)
        return Network(stages, dense_head(flat, self.dense))

    def _convolutions(
        self, channels: int, points: int, residual: bool
    ) -> tuple[list[nn.Sequential], int]:
        """The stages, and how many values they leave of a spectrum."""
        stages, left = [], points
        for layer in range(self.layers):
            kernels = [self.kernel + 4 * each for each in range(self.branches if layer == 1 else 1)]
            if left < kernels[-1]:
                raise UnfitNetworkError(
                    f"{self.describe()} does not fit an input of {points} points: "
                    f"layer {layer + 1} would get {left}, fewer than its kernel of {kernels[-1]}.",
                    "Choose fewer layers or branches, or a smaller kernel or stride.",
                )
            block: nn.Module = _Branches(_CHANNELS if layer else channels, kernels, self.stride)
            if residual and layer:
                block = _Residual(block, self.stride)
            stages.append(nn.Sequential(block))
            left = -(-left // self.stride)
            pooled = 2 if self.stride == 1 else 1
            if layer == self.layers - 1:
                pooled = max(pooled, -(-left // _MOST_POSITIONS))
            if pooled > 1:
                stages[-1].append(nn.AvgPool1d(pooled))
                left //= pooled
        return stages, _CHANNELS * left


class ResNet(Cnn, frozen=True, tag="resnet"):
    """`depth` residual blocks follow the first convolution: the other convolutions, then dense."""

    title: ClassVar[str] = "ResNet"

    branches: Literal[1, 2, 3, 4] = 3
    depth: Literal[3, 4, 5] = 3
    width: Width = 128
    activation: Activation = "gelu"

    def build(self, channels: int, points: int) -> Network:
        stages, flat = self._convolutions(channels, points, residual=True)
        blocks = [
            _Residual(dense_layer(self.width, self.width, self.activation))
            for _ in range(self.depth - (self.layers - 1))
        ]
        entry = dense_layer(flat, self.width, self.activation)
        return Network(stages, [entry, *blocks, *dense_head(self.width, self.dense)])


class _Branches(nn.Module):
    def __init__(self, channels: int, kernels: list[int], stride: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv1d(channels, _CHANNELS // len(kernels), kernel, stride, padding=kernel // 2)
            for kernel in kernels
        )

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return torch.cat([branch(inputs) for branch in self.branches], dim=1).relu()


class _Residual(nn.Module):
    def __init__(self, block: nn.Module, stride: int = 1) -> None:
        super().__init__()
        self.block, self.stride = block, stride

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        change: torch.Tensor = self.block(inputs)
        return inputs[..., :: self.stride] + change
