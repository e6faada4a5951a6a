import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from nirdp_drivers.simulation import scenes
from nirdp_drivers.simulation.paper import new_specimen

SPECIMEN = new_specimen(1)


def absorbance_at(scene, nm):
    return np.interp(nm, scenes.SCENE_GRID_NM, -np.log10(scene))


def oil_band(scene):
    return absorbance_at(scene, 1724) - absorbance_at(scene, 1650)


@given(st.integers(), st.floats(20, 5000), st.integers())
def test_any_paper_returns_some_light_and_less_than_the_tile(seed, dp, spot):
    scene = scenes.paper_scene(new_specimen(seed, dp), spot)
    assert np.all((scene > 0) & (scene < scenes.white_scene()))


def test_paper_has_the_bands_of_cellulose_and_oil():
    scene = scenes.paper_scene(SPECIMEN, 0)
    for nm in (1210, 1490, 1724, 2100):
        before, top, after = absorbance_at(scene, [nm - 90, nm, nm + 90])
        assert top > max(before, after)


def test_spots_differ_and_each_stays_the_same():
    assert np.array_equal(scenes.paper_scene(SPECIMEN, 0), scenes.paper_scene(SPECIMEN, 0))
    assert not np.allclose(scenes.paper_scene(SPECIMEN, 0), scenes.paper_scene(SPECIMEN, 1))


def test_browning_and_crystallinity_keep_rising_below_the_archives_range():
    ageing = [scenes.paper_scene(new_specimen(1, dp), 0) for dp in (1100, 600, 300, 250, 200, 150)]
    for rises, against in ((950, 1300), (1590, 1430)):
        signs = [absorbance_at(scene, rises) - absorbance_at(scene, against) for scene in ageing]
        assert np.all(np.diff(signs) > 0)


def test_the_faulty_scenes_are_unlike_paper():
    paper = scenes.paper_scene(SPECIMEN, 0)
    assert oil_band(scenes.soaked_scene(SPECIMEN)) > 4 * oil_band(paper)
    assert oil_band(scenes.oil_pool_scene()) > 4 * oil_band(paper)
    assert abs(oil_band(scenes.copper_scene())) < 0.1 * oil_band(paper)
    assert np.all(scenes.lifted_probe_scene(SPECIMEN) < 0.5 * paper)
