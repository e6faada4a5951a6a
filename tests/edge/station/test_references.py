import numpy as np
import pytest

from nirdp.station.counts import counts_of, exposure_of
from nirdp.station.screening import spot_fault
from nirdp.station.settings import AcquisitionSettings, Settings
from nirdp.station.station import NotReadyError, ScanError
from nirdp_drivers.simulation.scenes import dark_scene, white_scene
from nirdp_drivers.spectrometer import Exposure


def test_nothing_is_measured_without_references(bench):
    with pytest.raises(NotReadyError, match=r"no dark.*nirdp reference"):
        bench.measure()
    assert bench.store.readings.latest() is None


def test_references_survive_a_restart_and_expire(bench):
    taken = bench.take_references()
    bench.restart()
    bench.unit.clock.skip(59 * 60)
    assert bench.station.ready() == taken
    bench.unit.clock.skip(2 * 60)
    with pytest.raises(NotReadyError, match="expired"):
        bench.measure()


def test_references_from_the_future_are_not_trusted(bench):
    bench.take_references()
    taken_at = bench.station.now()
    bench.station.now = lambda: taken_at.replace(year=1970)
    with pytest.raises(NotReadyError, match="expired"):
        bench.station.ready()


@pytest.mark.parametrize(
    ("light", "cause"),
    [
        ({"dark": 1.0}, "dark is not dark"),
        ({"dark": 0.01}, "dark is not dark"),
        ({"white": 0.0}, "too weak"),
        ({"white": 0.2}, "too weak"),
    ],
)
def test_a_bad_reference_blocks_measuring_though_an_older_one_was_good(bench, light, cause):
    bench.take_references()
    with pytest.raises(ScanError, match=cause):
        bench.take_references(**light)
    with pytest.raises(NotReadyError, match=cause):
        bench.measure()
    bench.take_references()
    assert bench.measure().status == "ok"


def test_a_saturated_white(bench):
    bench.unit.detector.lamp = 1.6
    with pytest.raises(ScanError, match="saturates"):
        bench.take_references()


def test_a_new_dark_needs_a_new_white(bench):
    bench.take_references()
    bench.unit.present(dark_scene())
    bench.station.take_dark()
    with pytest.raises(NotReadyError, match="no white"):
        bench.station.ready()


def test_references_are_kept_for_each_setting(bench):
    taken = bench.take_references()
    bench.restart(Settings(acquisition=AcquisitionSettings(integration_ms=60)))
    with pytest.raises(NotReadyError, match="taken at 80 ms"):
        bench.measure()
    bench.take_references()
    reading = bench.measure()
    assert (reading.status, reading.value, reading.integration_ms) == ("refused", None, 60)
    bench.restart()
    assert bench.station.ready() == taken


def test_an_unsettled_cooler_blocks_references_and_measuring(bench):
    bench.take_references()
    bench.unit.detector.cooler.fail()
    bench.unit.clock.skip(5)
    for step in bench.measure, bench.take_references:
        with pytest.raises(NotReadyError, match="cooler"):
            step()


def test_a_detector_that_settles_elsewhere_needs_a_new_dark(bench):
    bench.take_references()
    bench.unit.detector.cooler.configure(True, -17.0)
    bench.unit.clock.skip(300)
    bench.spectrometer.wait_for_cooler()
    with pytest.raises(NotReadyError, match=r"dark was taken at -20\.0"):
        bench.measure()


def test_a_wandering_probe_is_a_fault_and_a_saturated_hot_pixel_is_not(bench):
    dark = exposure_of(bench.take_references().dark.counts)
    hot = np.arange(512) == bench.unit.detector.optics.hot_pixels[0]
    steady = Exposure(dark.counts + 20_000, 1.5 * dark.noise, hot, dark.detector_celsius)
    assert spot_fault(exposure_of(counts_of(steady, with_noise=True)), dark) is None
    wandering = Exposure(steady.counts, np.full(512, 1000.0), hot, dark.detector_celsius)
    assert "light changed" in spot_fault(wandering, dark)[0]


def test_without_a_terminal_a_real_unit_takes_one_reference_a_command(nirdp, no_stage):
    both = nirdp("reference", "--device", "sim")
    assert (both.code, "nirdp reference dark" in both.err) == (1, True)
    assert "not dark" in nirdp("reference", "dark", "--device", "sim").err
    no_stage.present(dark_scene())
    assert nirdp("reference", "dark", "--device", "sim").code == 0
    no_stage.present(white_scene())
    [record] = nirdp("reference", "white", "--device", "sim", "--format", "json").records
    assert record["expires_at"]
    assert record["simulated"]
