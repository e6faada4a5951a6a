"""Trains an estimator, validating it by specimen on the way.

The default recipe trains one network for each fold and keeps them all, so every specimen has a
held-out estimate, and none of the training is spent on validation alone.
"""

import numpy as np
import torch

from nirdp.arrays import Floats, Indices, Mask
from nirdp.metrics import group_folds, group_means, rmse
from nirdp.model.card import ModelCard
from nirdp.model.library import Library
from nirdp.spectra.batch import INSTRUMENT, PAPER_TYPE
from nirdp.spectra.fitting import shared_settings
from nirdp_export.networks.config import Config
from nirdp_export.networks.estimator import Estimator, LinearFeatures
from nirdp_export.run import HeldOut, Run
from nirdp_export.training.assessment import assess, errors_of
from nirdp_export.training.baseline import tune_pls
from nirdp_export.training.dataset import Dataset
from nirdp_export.training.descent import (
    Progress,
    default_schedule,
    descend,
    in_batches,
    part_of,
)
from nirdp_export.training.linear import block_heads, fit_linear_features
from nirdp_export.training.moments import moments_of, without_unit_offsets

FEWEST_SPECIMENS = 12
_FOLDS = {"default": (4, 4), "paper": (5, 1)}  # how many there are, and how many are held out


def train(
    data: Dataset, config: Config = Config(), seed: int = 0, on_progress: Progress = lambda _: None
) -> Run:
    data.require(FEWEST_SPECIMENS, "train")
    integration_ms, scans = shared_settings(data.table)
    torch.manual_seed(seed)
    fold_count, network_count = _FOLDS[config.recipe]
    folds = group_folds(data.specimens, fold_count, seed)
    held = folds < network_count
    estimator = Estimator(config, len(data.table.wavelengths_nm), network_count)
    views = estimator.views(torch.tensor(data.table.values))

    network = train_networks(estimator, config, data, views, folds, part_of(on_progress, 0, 0.7))
    # In units of its own error the network needs no prior scale, like the other features.
    scale = data.labels.std() / max(
        rmse(network[held], data.labels[held]), 1e-3 * data.labels.std()
    )
    estimator.network_scale.fill_(scale)
    network_feature = (network - data.labels.mean()) / data.labels.std() * scale

    everything = np.ones(len(folds), bool)
    modules, features = _fit_features(data, views, network_feature, everything)
    estimator.linear = torch.nn.ModuleList(modules)
    library = _library(data, features, np.where(held, folds, -1))
    if config.recipe == "paper":
        estimates, head = network, np.zeros(features.shape[1] + 1)
        head[-2:] = data.labels.std() / scale, data.labels.mean()
    else:
        opinions = np.empty((len(folds), len(estimator.blocks)))
        for fold in range(fold_count):
            on_progress(0.75 + 0.25 * fold / fold_count)
            _, unseen = _fit_features(data, views, network_feature, folds != fold)
            heads = _heads(data, unseen, folds != fold, estimator.blocks)
            opinions[folds == fold] = unseen[folds == fold] @ heads[:-1] + heads[-1]
        estimates = np.empty(len(folds))
        for fold in range(fold_count):
            shares = _shares(opinions[folds != fold], data.labels[folds != fold])
            estimates[folds == fold] = opinions[folds == fold] @ shares
        head = _heads(data, features, everything, estimator.blocks) @ _shares(opinions, data.labels)
    _set_head(estimator, head, features, float(data.labels.std()), config)

    pls = tune_pls(data.table.values, data.labels, folds, fold_count)
    assessment = assess(data, estimates, held)
    compared = {"nirdp": estimates, "network alone": network, pls.describe(): pls.held_out}
    if config.recipe == "paper":
        del compared["network alone"]
    card = ModelCard(
        target=data.target,
        low=float(data.labels.min()),
        high=float(data.labels.max()),
        wavelengths_nm=data.table.wavelengths_nm.tolist(),
        instruments=sorted(set(data.table.column(INSTRUMENT))),
        integration_ms=integration_ms,
        scans=scans,
        simulated=any(data.table.simulated()),
        network=config.network.describe(),
        recipe=config.recipe,
        seed=seed,
        specimens=data.specimen_count,
        spectra=len(folds),
        validation=[errors_of(name, data, each, held) for name, each in compared.items()],
        breakdown=assessment.breakdown,
        suspects=assessment.suspects,
        feature_blocks=estimator.blocks,
        weights_sha256=estimator.sha256(),
    )
    on_progress(1)
    held_out = HeldOut(data.take(held), {name: each[held] for name, each in compared.items()})
    return Run(config, card, estimator.eval(), assessment.guard, library, held_out)


def train_networks(
    estimator: Estimator,
    config: Config,
    data: Dataset,
    views: tuple[torch.Tensor, torch.Tensor],
    folds: Indices,
    on_progress: Progress,
) -> Floats:
    """Returns each row's estimate, from the network that held it out if there is one."""
    estimator.network_input.fit(views[estimator.derivatives])
    inputs = estimator.network_input(views[estimator.derivatives])
    labels = torch.tensor((data.labels - data.labels.mean()) / data.labels.std()).float()
    estimates, count = np.empty(len(folds)), len(estimator.networks)
    for fold, network in enumerate(estimator.networks):
        rows = torch.tensor(folds != fold)
        published = config.recipe == "paper"
        schedule = config.network.training if published else default_schedule(int(rows.sum()))
        report = part_of(on_progress, fold / count, (fold + 1) / count)
        descend(network, inputs[rows], labels[rows], schedule, report)
        read = (folds == fold) | (folds >= count)
        estimates[read] = in_batches(network, inputs[torch.tensor(read)]).numpy()
    in_units: Floats = estimates * data.labels.std() + data.labels.mean()
    return in_units


def _fit_features(
    data: Dataset, views: tuple[torch.Tensor, torch.Tensor], network: Floats, rows: Mask
) -> tuple[list[LinearFeatures], Floats]:
    """Fit the linear features on some rows, and give all rows' features."""
    part = data.take(rows)
    modules = [
        fit_linear_features(view.numpy()[rows], part.labels, part.specimens, part.units)
        for view in views
    ]
    linear = [module(view).numpy() for module, view in zip(modules, views, strict=True)]
    return modules, np.column_stack([*linear, network])


def _heads(data: Dataset, features: Floats, rows: Mask, blocks: list[int]) -> Floats:
    """A head for the source units themselves must also ignore the offsets between them."""
    return block_heads(moments_of(features[rows], data.labels[rows], data.specimens[rows]), blocks)


def _shares(opinions: Floats, labels: Floats) -> Floats:
    """Positive shares that sum to one and blend (rows, heads) best, found from an even start."""
    misses = opinions - labels[:, None]
    # A gross error would decide the shares alone.
    limit = 5 * np.median(np.abs(misses)) / 0.6745
    misses = np.clip(misses, -limit, limit)
    products = misses.T @ misses + 1e-30
    shares = np.full(len(products), 1 / len(products))
    for _ in range(200):
        pull = products @ shares
        shares *= np.exp(-0.2 * np.minimum(pull / (shares @ pull), 10))
        shares /= shares.sum()
    return shares


def _set_head(
    estimator: Estimator, head: Floats, features: Floats, spread: float, config: Config
) -> None:
    # Fine-tuning moves a parameter by its rate. A feature's weight then moves in step with its
    # size; under the paper's recipe the linear features serve calibration only, and stay at zero.
    scale = np.append(spread / (features.std(axis=0) + 1), spread)
    if config.recipe == "paper":
        scale[:-2] = 0
    estimator.head_scale = torch.tensor(scale).float()
    estimator.head.data = torch.tensor(head / np.where(scale > 0, scale, 1)).float()


def _library(data: Dataset, features: Floats, folds: Indices) -> Library:
    aligned = without_unit_offsets(features, data.specimens, data.units)
    moments = moments_of(aligned, data.labels, data.specimens)
    spectra = without_unit_offsets(data.table.values, data.specimens, data.units)
    first = np.unique(data.specimens, return_index=True)[1]
    paper_types = data.table.column(PAPER_TYPE)
    return Library(
        sample_ids=[data.table.sample_ids[row] for row in first],
        paper_types=[paper_types[row] for row in first],
        labels=data.labels[first],
        spectra=group_means(spectra, data.specimens).astype(np.float32),
        features=(group_means(aligned, data.specimens) - moments.mean).astype(np.float32),
        feature_mean=moments.mean,
        folds=folds[first],
        gram=moments.gram,
        cross=moments.cross,
    )
