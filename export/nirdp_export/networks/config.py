"""The choices that define a run."""

from typing import Literal, get_args

import msgspec

from nirdp_export.networks.convolutional import Cnn, ResNet
from nirdp_export.networks.inception_resnet import InceptionResNet
from nirdp_export.networks.mlp import Mlp
from nirdp_export.networks.transformer import Transformer

NetworkConfig = InceptionResNet | Mlp | Cnn | Transformer | ResNet
FAMILIES: dict[str, type[NetworkConfig]] = {
    family.__struct_config__.tag: family for family in get_args(NetworkConfig)
}
Recipe = Literal["default", "paper"]


class Config(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    network: NetworkConfig = InceptionResNet()
    recipe: Recipe = "default"
