"""The default: small networks that learn from the cases and from the rules at once."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from nirdp.dga.cases import Cases
from nirdp.dga.features import ensemble_features
from nirdp.dga.gases import FAULTS
from nirdp_export.dga.rule_cases import rule_cases

MEMBERS = 10
WIDTH = 48
STEPS = 500
BATCH = 64
RULE_CASES = 12_000
RULES_WORTH = 400  # the rules weigh as much as this many real cases
SCATTERED_COPIES = 12


class Ensemble(nn.Module):
    """All members as one batched product. The outputs are the classes, then FAULTS that are not.

    The cases are scored among their own classes and the rules among theirs, so neither counts
    against a class that only the other knows.
    """

    def __init__(self, feature_count: int, class_count: int, output_count: int) -> None:
        super().__init__()
        sizes = list(pairwise([feature_count, WIDTH, WIDTH, output_count]))
        self.weights = nn.ParameterList(torch.randn(MEMBERS, a, b) / a**0.5 for a, b in sizes)
        self.biases = nn.ParameterList(torch.zeros(MEMBERS, 1, b) for _, b in sizes)
        self.class_count = class_count
        self.sharpness = 1.0

    def logits(self, features: Tensor) -> Tensor:
        """(rows, features) or (members, rows, features) to (members, rows, outputs)."""
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            features = (nn.functional.silu(features) if layer else features) @ weight + bias
        return features

    def forward(self, features: Tensor) -> Tensor:
        logits = self.logits(features[None])[..., : self.class_count]
        return (self.sharpness * logits).softmax(-1).mean(0)


def fit_ensemble(
    cases: Cases, rng: np.random.Generator, on_progress: Callable[[float], None]
) -> tuple[Ensemble, float]:
    """Return the calibrated ensemble, and its members' accuracy on the cases that they left out."""
    classes = cases.classes
    outputs = list(dict.fromkeys([*classes, *FAULTS]))
    rule_outputs = torch.tensor([outputs.index(name) for name in FAULTS])
    labels = cases.labels(classes)
    order = np.lexsort([rng.random(len(cases)), labels])
    folds = np.argsort(order) % MEMBERS

    # Halfway to equal classes: the mix of faults in one collection says little about the next.
    chances = (folds != np.arange(MEMBERS)[:, None]) / np.sqrt(np.bincount(labels)[labels])
    drawn = torch.multinomial(torch.tensor(chances), STEPS * BATCH, replacement=True)
    copies = torch.stack([_scattered(cases, rng) for _ in range(SCATTERED_COPIES)])
    invented, taught = rule_cases(RULE_CASES, rng)
    rule_features = torch.tensor(ensemble_features(invented))
    rule_targets, targets = torch.tensor(taught, dtype=torch.float32), torch.tensor(labels)
    real_share = len(cases) / (len(cases) + RULES_WORTH)

    network = Ensemble(copies.shape[-1], len(classes), len(outputs))
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.4, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-2, STEPS, pct_start=0.1)
    for step, rows in enumerate(torch.split(drawn, BATCH, dim=1), 1):
        real = copies[torch.randint(SCATTERED_COPIES, rows.shape), rows]
        rule_rows = torch.randint(RULE_CASES, rows.shape)
        logits = network.logits(torch.cat([real, rule_features[rule_rows]], 1))
        on_cases = _loss(logits[:, :BATCH, : len(classes)], targets[rows])
        on_rules = _loss(logits[:, BATCH:, rule_outputs], rule_targets[rule_rows])
        optimiser.zero_grad()
        torch.autograd.backward(real_share * on_cases + (1 - real_share) * on_rules)
        optimiser.step()
        schedule.step()
        on_progress(step / STEPS)

    with torch.no_grad():
        logits = network.logits(torch.tensor(ensemble_features(cases.gases)))
    left_out = logits[torch.tensor(folds), torch.arange(len(cases)), : len(classes)]
    network.sharpness = _best_sharpness(left_out, targets)
    return network, float((left_out.argmax(1) == targets).double().mean())


def _scattered(cases: Cases, rng: np.random.Generator) -> Tensor:
    """The features of the same faults, at another level and through another laboratory."""
    scatter = rng.normal(0, 0.06, cases.gases.shape) + rng.normal(0, 0.4, (len(cases), 1))
    return torch.tensor(ensemble_features(cases.gases * np.exp(scatter)))


def _loss(logits: Tensor, targets: Tensor) -> Tensor:
    return nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten(0, 1))


def _best_sharpness(logits: Tensor, targets: Tensor) -> float:
    """Temperature scaling, with a prior that keeps it near 1 when the cases are few."""

    def cost(log_sharpness: float) -> float:
        loss = nn.functional.cross_entropy(np.exp(log_sharpness) * logits, targets, reduction="sum")
        return float(loss) + (log_sharpness / 0.25) ** 2 / 2

    return float(np.exp(min(np.linspace(-1, 1, 41).tolist(), key=cost)))
