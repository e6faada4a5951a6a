"""The search space of the paper's Table 2, and how a trial is drawn from it."""

from typing import get_args

import msgspec
import optuna

from nirdp_export.networks.config import NetworkConfig
from nirdp_export.networks.convolutional import Cnn, ResNet
from nirdp_export.networks.mlp import Mlp
from nirdp_export.networks.transformer import Transformer

SEARCHED: tuple[type[NetworkConfig], ...] = (Mlp, Cnn, Transformer, ResNet)
RANDOM_TRIALS = 24


def sampler_for(number: int, seed: int) -> optuna.samplers.BaseSampler:
    """At random at first, which compares the families fairly; then towards what did well."""
    if number < RANDOM_TRIALS:
        return optuna.samplers.RandomSampler(seed)
    return optuna.samplers.TPESampler(seed=seed, multivariate=False)


def suggest_network(trial: optuna.Trial, number: int) -> NetworkConfig:
    """The families take turns, so that each gets its share of any number of trials."""
    family = SEARCHED[number % len(SEARCHED)]
    choices = {
        field.name: trial.suggest_categorical(f"{family.title} {field.name}", get_args(field.type))
        for field in msgspec.structs.fields(family)
    }
    return msgspec.convert(choices, family)
