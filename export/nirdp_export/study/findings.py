"""The paper's findings, each put to this study's results."""

import math
from dataclasses import dataclass, replace

import numpy as np

from nirdp_export.networks.convolutional import Cnn
from nirdp_export.networks.network import Freezing
from nirdp_export.study.design import Protocol
from nirdp_export.study.results import Results
from nirdp_export.study.space import RANDOM_TRIALS
from nirdp_export.study.tasks import FINETUNED, SOURCE, ranked
from nirdp_export.study.uncertainty import Estimate, rank_correlation, ratio_of_groups

_FEWEST_TRIALS, _FEWEST_IN_GROUP = 8, 3
_LITTLE = 1.1


@dataclass(frozen=True)
class Finding:
    """`measure` says what `estimate` is of."""

    claim: str
    measure: str
    estimate: Estimate | None
    verdict: str


def findings(results: Results) -> list[Finding]:
    # Guided trials crowd near the best, and would bias both comparisons.
    trials = ranked(results.trials[:RANDOM_TRIALS])
    source, new = (np.array([each.error(side) for each in trials]) for side in (SOURCE, FINETUNED))
    convolutional = np.array([isinstance(each.network, Cnn) for each in trials], bool)
    families = correlation = None
    if min(convolutional.sum(), (~convolutional).sum()) >= _FEWEST_IN_GROUP:
        families = ratio_of_groups(new[convolutional], new[~convolutional])
    related = "too few trials"
    if len(trials) >= _FEWEST_TRIALS:
        correlation = rank_correlation(source, new)
        related = "not contradicted" if correlation.low < 0 < correlation.high else "does not hold"

    frozen = results.freezing
    on_source, on_new = (
        results.winner_score(Protocol.PAPER, side).over(results.winner_score(Protocol.STRICT, side))
        for side in (SOURCE, FINETUNED)
    )
    found = [
        _judged(
            "Convolutional families transfer best",
            "RMSE of CNN and ResNet trials over that of MLP and EOT trials",
            families,
            below=1,
        ),
        _judged(
            "Freezing convolutions costs little",
            f"RMSE with them frozen over that with nothing frozen; little is below {_LITTLE}",
            frozen[Freezing.FEATURES].over(frozen[Freezing.NONE]),
            below=_LITTLE,
        ),
        _judged(
            "Freezing dense layers hurts",
            "RMSE with the hidden dense layer frozen too, over that with only convolutions frozen",
            frozen[Freezing.DENSE].over(frozen[Freezing.FEATURES]),
            above=1,
        ),
        Finding(
            "Source and new-unit error are uncorrelated",
            "Rank correlation over the trials",
            correlation,
            related,
        ),
        *(
            _judged(
                f"The paper's protocol flatters on {where}",
                "The winner's RMSE under it over that under the strict protocol",
                ratio,
                below=1,
            )
            for where, ratio in (("the source", on_source), ("the new unit", on_new))
        ),
    ]
    # Comparing networks that have learned nothing would confirm or refute nothing.
    winner = results.winner_score(Protocol.STRICT, FINETUNED)
    cnn = min(frozen.values(), key=lambda each: each.rmse)
    return [
        each
        if results.learned(cnn if each.claim.startswith("Freezing") else winner)
        else replace(each, verdict="networks too poor to tell")
        for each in found
    ]


def _judged(
    claim: str, measure: str, ratio: Estimate | None, above: float = 0, below: float = math.inf
) -> Finding:
    """The claim is that the ratio lies between the limits; its whole interval must agree."""
    if ratio is None:
        verdict = "too few trials"
    elif above < ratio.low and ratio.high < below:
        verdict = "holds"
    else:
        verdict = "does not hold" if ratio.high <= above or ratio.low >= below else "undecided"
    return Finding(claim, measure, ratio, verdict)
