"""The choices that define a run."""

from typing import Literal

import msgspec

from nirdp_export.networks.inception_resnet import InceptionResNet

NetworkConfig = InceptionResNet
Recipe = Literal["default", "paper"]


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    network: NetworkConfig = InceptionResNet()
    recipe: Recipe = "default"
