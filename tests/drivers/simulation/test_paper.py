import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from nirdp_drivers.base import NirdpError
from nirdp_drivers.simulation.paper import MATERIALS, archive, new_specimen, specimen_named


def test_the_archive_is_like_the_published_one():
    dp = np.array([specimen.dp for specimen in archive()])
    assert len({specimen.name for specimen in archive()}) == 300
    assert Counter(specimen.paper_type for specimen in archive()) == dict.fromkeys(MATERIALS, 50)
    assert 280 < dp.min() < 350
    assert 1050 < dp.max() < 1120
    assert np.mean((dp > 450) & (dp < 950)) > 0.7


def test_ageing_is_fast_at_first_and_then_slows():
    early, middle, late = np.reshape([s.dp for s in archive()[:288]], (3, -1)).mean(axis=1)
    assert early - middle > middle - late > 0


def test_the_laboratory_errs_by_a_few_percent_without_bias():
    errors = np.array([specimen.lab_dp / specimen.dp - 1 for specimen in archive()])
    assert abs(errors.mean()) < 0.01
    assert 0.03 < errors.std() < 0.05


def test_a_part_of_the_archive_repeats_nothing_and_covers_materials_and_ages():
    for count in range(1, 301):
        part = archive(count)
        assert len({specimen.name for specimen in part}) == count
        assert len({specimen.paper_type for specimen in part}) == min(count, 6)
    assert np.ptp([specimen.dp for specimen in archive(12)]) > 500


def test_a_name_finds_the_archives_specimen():
    assert specimen_named(archive()[17].name) == archive()[17]


def test_any_other_name_gives_the_same_specimen_in_every_process():
    script = "from nirdp_drivers.simulation.paper import *; print(specimen_named('T1').dp)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert float(printed) == specimen_named("T1").dp != specimen_named("T2").dp


def test_a_new_specimen_is_as_asked():
    specimen = new_specimen(3, dp=180, paper_type="GDL")
    assert (specimen.dp, specimen.paper_type) == (180, "GDL")
    assert specimen.name not in {other.name for other in archive()}


@pytest.mark.parametrize(
    ("wish", "cause"),
    [({"dp": 0}, "DP of 0"), ({"dp": float("nan")}, "DP of nan"), ({"paper_type": "x"}, "'x'")],
)
def test_impossible_paper_is_refused(wish, cause):
    with pytest.raises(NirdpError, match=cause):
        new_specimen(0, **wish)
