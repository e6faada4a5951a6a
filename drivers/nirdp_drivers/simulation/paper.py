"""Specimens of oil-impregnated paper: six materials aged in an oven, and a laboratory's labels."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from nirdp_drivers.base import NirdpError
from nirdp_drivers.simulation.seeds import stream

NEW_DP = 1100.0
LAB_ERROR = 0.04  # relative standard deviation of a viscometric DP
OVEN_DAYS = range(2, 101, 2)
_RATE_DECAY_PER_DAY = 0.002
# Chain ends are too scarce to see. The spectrum shows changes that accompany scission, and these
# run ahead of it or behind it by this much (in ln DP), which no model can undo.
_SIGNS_LAG = 0.05


@dataclass(frozen=True)
class Material:
    """Names and kinds are those of the source study; the figures are plausible assumptions."""

    new_dp: float
    scissions_per_day: float  # the initial rise of 1/DP
    lignin: float  # mass share
    oil: float  # volume share
    scatter_per_cm: float  # at 1500 nm
    roughness: float  # how much one spot differs from the next; cable paper is 1
    amine: float = 0.0


MATERIALS = {
    "BZZ075": Material(1120, 1.50e-5, 0.035, 0.26, 74, 1.0),  # cable papers
    "BZZ125": Material(1100, 1.20e-5, 0.040, 0.28, 80, 1.0),
    "GDL": Material(1060, 2.05e-5, 0.052, 0.30, 70, 1.1),
    "22HCC": Material(1110, 0.85e-5, 0.032, 0.36, 88, 1.5, amine=1.0),  # crepe papers
    "JW50": Material(1040, 1.55e-5, 0.047, 0.40, 92, 1.7),
    "B31A": Material(1090, 1.00e-5, 0.058, 0.20, 62, 0.8),  # pressboard
}
ARCHIVE_SIZE = len(MATERIALS) * len(OVEN_DAYS)


@dataclass(frozen=True)
class Specimen:
    """`dp` is the truth and `lab_dp` what a laboratory reports; the rest decides the spectrum."""

    name: str
    paper_type: str
    dp: float
    lab_dp: float
    lignin: float  # mass share
    water: float  # mass share
    oil: float  # volume share
    oil_oxidation: float
    browning: float
    carbonyl: float
    crystallinity: float  # share of the cellulose
    scatter_per_cm: float


def archive(count: int = ARCHIVE_SIZE) -> list[Specimen]:
    """The fixed 300: every material, taken from the oven every second day for 100 days.

    A smaller count takes the materials in turn, on days spread over the whole run.
    """
    specimens, kinds = list(_archive().values()), len(MATERIALS)
    return [specimens[kinds * (n * len(OVEN_DAYS) // count) + n % kinds] for n in range(count)]


def new_specimen(seed: int, dp: float | None = None, paper_type: str | None = None) -> Specimen:
    """A specimen outside the archive. What is not given is drawn as in the archive."""
    return _draw(f"N{seed:04d}", dp=dp, paper_type=paper_type)


def specimen_named(name: str) -> Specimen:
    """The archive's specimen of that name, or else one that depends on the name alone."""
    return _archive().get(name) or _draw(name)


@cache
def _archive() -> dict[str, Specimen]:
    plan = [(day, paper_type) for day in OVEN_DAYS for paper_type in MATERIALS]
    specimens = (_draw(f"{kind}-{day:03d}", paper_type=kind, day=day) for day, kind in plan)
    return {specimen.name: specimen for specimen in specimens}


def _aged_dp(material: Material, days: float, pace: float) -> float:
    """Emsley's curve: 1/DP rises at a rate that itself decays."""
    effective_days = -math.expm1(-_RATE_DECAY_PER_DAY * days) / _RATE_DECAY_PER_DAY
    return 1 / (1 / material.new_dp + pace * material.scissions_per_day * effective_days)


def _draw(
    name: str, *, dp: float | None = None, paper_type: str | None = None, day: int | None = None
) -> Specimen:
    rng = stream("specimen", name)
    # Drawn whether used or not, so that one name at two DPs differs in nothing but age.
    any_type, any_day = str(rng.choice(list(MATERIALS))), int(rng.choice(OVEN_DAYS))
    pace = rng.lognormal(0, 0.2)
    paper_type = paper_type or any_type
    if paper_type not in MATERIALS:
        raise NirdpError(
            f"There is no simulated paper type '{paper_type}'.",
            f"Choose one of {', '.join(MATERIALS)}.",
        )
    material = MATERIALS[paper_type]
    if dp is None:
        dp = _aged_dp(material, day or any_day, pace)
    if not 0 < dp < math.inf:
        raise NirdpError(f"Paper cannot have a DP of {dp}.", "Give a positive number.")
    age = math.log(NEW_DP / dp) + rng.normal(0, _SIGNS_LAG)
    return Specimen(
        name=name,
        paper_type=paper_type,
        dp=dp,
        lab_dp=float(round(dp * rng.lognormal(0, LAB_ERROR))),
        lignin=material.lignin * rng.lognormal(0, 0.06),
        water=0.04 * math.exp(-0.2 * age) * rng.lognormal(0, 0.22),
        oil=material.oil * rng.lognormal(0, 0.08),
        oil_oxidation=max(0.0, 0.4 + age) * rng.lognormal(0, 0.3),
        browning=max(0.0, 0.4 + age + rng.normal(0, 0.1)),
        carbonyl=max(0.0, 0.4 + age + rng.normal(0, 0.07)),
        crystallinity=float(np.clip(0.6 + 0.06 * (age + rng.normal(0, 0.07)), 0, 1)),
        scatter_per_cm=material.scatter_per_cm * rng.lognormal(-0.04 * age, 0.06),
    )
