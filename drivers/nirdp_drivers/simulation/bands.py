"""Absorption of the substances in oiled paper, per cm, as sums of Gaussian bands.

Centres follow the usual NIR assignments. Widths and heights are estimates, and those of the
ageing products are assumptions: no spectra of aged insulating paper were at hand.
"""

import numpy as np

from nirdp_drivers.spectrometer import Floats

SCENE_GRID_NM: Floats = np.arange(860.0, 2242.0, 2.0)


def gaussian(distance_nm: Floats, fwhm_nm: float | Floats) -> Floats:
    shape: Floats = np.exp2(-4 * np.square(distance_nm / fwhm_nm))
    return shape


def bands(*rows: tuple[float, float, float]) -> Floats:
    """Sum bands given as (centre in nm, full width at half height in nm, height)."""
    total: Floats = np.sum(
        [height * gaussian(SCENE_GRID_NM - centre, width) for centre, width, height in rows], axis=0
    )
    return total


def _visible_tail(decay_nm: float) -> Floats:
    """The end of an electronic absorption in the visible; 1 at 900 nm."""
    tail: Floats = np.exp((900 - SCENE_GRID_NM) / decay_nm)
    return tail


CELLULOSE = bands(
    (1010, 150, 0.35),  # O-H second overtone
    (1210, 75, 1.5),  # C-H second overtone
    (1280, 90, 1.0),
    (1365, 55, 2.4),  # C-H combination
    (1490, 85, 12.0),  # O-H first overtone, semi-crystalline
    (1570, 220, 7.5),
    (1705, 45, 1.8),  # C-H first overtone
    (1780, 130, 7.5),
    (1830, 45, 1.7),
    (1950, 200, 7.0),
    (2100, 115, 52.0),  # O-H and C-H combination
    (2185, 100, 14.0),
    (2285, 100, 50.0),  # only its flank is in range
)
AMORPHOUS_OH = bands((1430, 55, 4.5), (2050, 80, 4.0))
CRYSTALLINE_OH = bands((1548, 45, 5.0), (1592, 55, 7.0), (2110, 50, 5.0))
LIGNIN = 45 * _visible_tail(170) + bands(
    (1140, 45, 1.0),  # aromatic C-H second overtone
    (1440, 85, 8.0),  # phenolic O-H
    (1675, 50, 8.0),  # aromatic C-H first overtone
    (1750, 200, 12.0),
    (1925, 70, 14.0),
    (2050, 260, 25.0),
    (2140, 45, 10.0),
    (2270, 110, 50.0),
)
WATER = bands(
    (975, 75, 0.45),
    (1195, 120, 1.2),
    (1445, 85, 27.0),
    (1520, 140, 9.0),
    (1790, 220, 8.0),
    (1930, 70, 100.0),
    (1990, 120, 48.0),
    (2150, 260, 19.0),
)
OIL = 0.2 + bands(
    (930, 35, 0.1),
    (1208, 50, 1.5),
    (1392, 36, 1.0),
    (1430, 65, 0.7),
    (1698, 24, 3.5),
    (1724, 30, 9.5),
    (1762, 34, 5.5),
    (1815, 80, 3.0),
    (1950, 200, 2.0),
    (2170, 90, 2.5),
    (2310, 110, 35.0),
)
OXIDISED_OIL = 0.5 * _visible_tail(130) + bands((1425, 60, 0.15), (1900, 45, 0.4), (2080, 90, 0.4))
CHROMOPHORES = _visible_tail(230)
CARBONYL = bands((1695, 60, 0.3), (1905, 45, 1.0), (2135, 60, 1.3))
AMINE = bands((1500, 40, 0.6), (1985, 45, 1.5), (2040, 50, 1.0))  # of thermally upgraded paper
