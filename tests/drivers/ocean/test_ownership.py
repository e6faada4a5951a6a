import gc
import os
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest

from nirdp_drivers import errors
from nirdp_drivers.connect import open_spectrometer
from nirdp_drivers.ocean import ownership
from nirdp_drivers.spectrometer import Acquisition

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's locks and fork")


@contextmanager
def owner(code, **environment):
    """Run code in another process, which is killed while it still holds what it opened."""
    command = [sys.executable, "-c", f"{code}\nprint('held', flush=True)\ninput()"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=os.environ | environment, text=True, **pipes) as process:
        try:
            assert process.stdout.readline() == "held\n"
            yield
        finally:
            process.kill()


def test_an_emulated_unit_has_one_owner_per_home_until_that_is_killed(monkeypatch, tmp_path):
    with owner("from nirdp_drivers.connect import *\nheld = open_spectrometer('sim')"):
        with pytest.raises(errors.InUseError, match="nirdp serve"):
            open_spectrometer("sim")
        open_spectrometer("SIM-0002").close()
        with monkeypatch.context() as elsewhere:
            elsewhere.setenv("NIRDP_HOME", str(tmp_path / "other"))
            open_spectrometer("sim").close()
    open_spectrometer("sim").close()


@linux_only
def test_a_real_unit_has_one_owner_whatever_the_home(hardware, tmp_path):
    unit = hardware("NQ1")
    open_spectrometer(None).close()
    code = (
        "from nirdp_drivers.ocean import ownership as o\n"
        f"o.DEVICE_NODES = o.Path({str(ownership.DEVICE_NODES)!r})\n"
        f"held = o.lock_hardware(1, {unit.address})"
    )
    resets = unit.resets
    with (
        owner(code, NIRDP_HOME=str(tmp_path / "daemon"), TMPDIR=str(tmp_path)),
        pytest.raises(errors.InUseError),
    ):
        open_spectrometer(None)
    assert unit.resets == resets
    open_spectrometer(None).close()


def test_a_second_open_in_one_process_is_refused(spectrometer):
    with pytest.raises(errors.InUseError):
        open_spectrometer("sim")
    assert spectrometer.cooler().settled


def test_a_unit_held_by_a_program_that_ignores_our_lock_is_not_reset(hardware):
    unit = hardware("NQ1")
    unit.claimed_by = "OceanView"
    with pytest.raises(errors.InUseError):
        open_spectrometer(None)
    gc.collect()
    assert (unit.resets, unit.claimed_by) == (0, "OceanView")


def test_collecting_a_closed_spectrometer_does_not_reset_the_next_owners(unit):
    first = open_spectrometer("sim")
    first.close()
    with open_spectrometer("sim"):
        del first
        gc.collect()
        assert unit.resets == 1


@linux_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_neither_read_nor_release_the_unit(unit, spectrometer):
    child = os.fork()
    if child == 0:
        try:
            spectrometer.close()
            spectrometer.cooler()
        except errors.InUseError:
            os._exit(unit.resets)
        finally:
            os._exit(9)
    assert os.waitpid(child, 0)[1] == 0
    with pytest.raises(errors.InUseError):
        open_spectrometer("sim")


def test_threads_take_turns(unit, spectrometer):
    def read():
        results.extend(spectrometer.acquire(Acquisition()) for _ in range(20))

    results = []
    threads = [threading.Thread(target=read) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 60
    assert unit.firmware.received[0x09] <= 60 * 14 + 1


def test_a_home_that_cannot_hold_the_lock_is_named(home):
    home.write_text("a file")
    with pytest.raises(errors.NoPermissionError, match="NIRDP_HOME"):
        open_spectrometer("sim")
