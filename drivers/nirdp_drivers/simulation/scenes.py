"""What can lie under the probe. A scene is the share of the lamp's light that comes back."""

import numpy as np

from nirdp_drivers.simulation import bands
from nirdp_drivers.simulation.bands import SCENE_GRID_NM
from nirdp_drivers.simulation.paper import MATERIALS, Specimen
from nirdp_drivers.simulation.seeds import stream
from nirdp_drivers.spectrometer import Floats

__all__ = [
    "SCENE_GRID_NM",
    "copper_scene",
    "dark_scene",
    "lifted_probe_scene",
    "oil_pool_scene",
    "paper_scene",
    "soaked_scene",
    "white_scene",
]

_GLOSS = 0.035  # reflected by an oily surface before anything absorbs it
_WATER_SLOPE = np.gradient(bands.WATER, SCENE_GRID_NM)


def dark_scene() -> Floats:
    return np.zeros_like(SCENE_GRID_NM)


def white_scene() -> Floats:
    """A sintered PTFE tile."""
    return 0.99 - bands.bands((2140, 110, 0.025), (2400, 700, 0.02))


def copper_scene() -> Floats:
    """A bare, slightly tarnished conductor: bright and without bands."""
    return 0.88 - 0.14 * bands.CHROMOPHORES


def oil_pool_scene() -> Floats:
    """Half a centimetre of oil on painted steel."""
    return _under_oil(np.full_like(SCENE_GRID_NM, 0.3), depth_cm=0.5, oxidation=1.0)


def paper_scene(specimen: Specimen, spot: int) -> Floats:
    """One place on an opaque stack of the paper. The same spot always looks the same."""
    rng = stream("spot", specimen.name, spot)
    roughness = MATERIALS[specimen.paper_type].roughness
    oil = specimen.oil * rng.lognormal(0, 0.1 * roughness)
    water = specimen.water * rng.lognormal(0, 0.05)
    # Warmth and the way water is bound move its bands by a nanometre or so.
    absorption = (
        _dry_paper_absorption(specimen)
        + water * (bands.WATER + rng.normal(0, 1.0) * _WATER_SLOPE)
        + oil * _oil_absorption(specimen.oil_oxidation)
    )
    # Oil in the pores matches the fibres' refractive index, so that they scatter less.
    scatter = specimen.scatter_per_cm * rng.lognormal(0.8 * (0.3 - oil), 0.04 * roughness)
    ratio = absorption / (scatter * (SCENE_GRID_NM / 1500) ** -rng.normal(0.6, 0.05))
    kubelka_munk = 1 + ratio - np.sqrt(ratio * (ratio + 2))
    film_cm = rng.lognormal(np.log(0.002), 0.5)
    contact = np.exp(-abs(rng.normal(0, 0.025 * roughness)))
    scene: Floats = contact * _under_oil(kubelka_munk, film_cm, specimen.oil_oxidation)
    return scene


def soaked_scene(specimen: Specimen) -> Floats:
    """Paper that was not wiped, under a millimetre of free oil."""
    return _under_oil(paper_scene(specimen, 0), depth_cm=0.1, oxidation=specimen.oil_oxidation)


def lifted_probe_scene(specimen: Specimen) -> Floats:
    """Most of the light escapes through the gap, and the rest crosses humid air."""
    vapour = bands.bands((1375, 45, 0.03), (1870, 60, 0.04))
    scene: Floats = 0.3 * paper_scene(specimen, 0) * np.exp(-vapour)
    return scene


def _dry_paper_absorption(specimen: Specimen) -> Floats:
    cellulose = (
        bands.CELLULOSE
        + specimen.crystallinity / 0.6 * bands.CRYSTALLINE_OH
        + (1 - specimen.crystallinity) / 0.4 * bands.AMORPHOUS_OH
    )
    absorption: Floats = (
        (1 - specimen.lignin) * cellulose
        + specimen.lignin * bands.LIGNIN
        + 3.0 * specimen.browning * bands.CHROMOPHORES
        + specimen.carbonyl * bands.CARBONYL
        + MATERIALS[specimen.paper_type].amine * bands.AMINE
    )
    return absorption


def _oil_absorption(oxidation: float) -> Floats:
    return bands.OIL + oxidation * bands.OXIDISED_OIL


def _under_oil(backing: Floats, depth_cm: float, oxidation: float) -> Floats:
    """Light crosses the oil on its way in and again on its way out."""
    through_oil: Floats = np.exp(-2 * depth_cm * _oil_absorption(oxidation))
    return _GLOSS + (1 - _GLOSS) * backing * through_oil
