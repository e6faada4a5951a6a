import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import json
import shutil
from dataclasses import dataclass
from functools import cache

import pytest
from hypothesis import settings

from nirdp import bundled_model_path, calibrate, load_model
from nirdp.cli.main import main
from nirdp.spectra.simulated import simulated_spectra
from nirdp.spectra.writing import write_spectra
from nirdp_drivers.simulation.paper import archive, new_specimen

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test away from the user's own store."""
    folder = tmp_path / "home"
    monkeypatch.setenv("NIRDP_HOME", str(folder))
    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def nirdp(capsys):
    """Run a command in this process: nirdp("predict", path, "--format", "json")."""

    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main([str(word) for word in words])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def program():
    """Find a system program. Where it is absent the test skips, or under CI fails."""

    def find(name, *folders):
        path = os.pathsep.join([os.environ["PATH"], "/usr/sbin", *map(str, folders)])
        found = shutil.which(name, path=path)
        if not found:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return found

    return find


@pytest.fixture(scope="session")
def model():
    """The bundled model, which knows SIM-0001 to SIM-0003."""
    return load_model(bundled_model_path())


@pytest.fixture(scope="session")
def unseen():
    """Simulated spectra of specimens outside the model's library: unseen(serial, count)."""

    @cache
    def scan(serial, count=40, first=0):
        specimens = [new_specimen(seed) for seed in range(first, first + count)]
        return simulated_spectra(serial, specimens)

    return scan


@pytest.fixture(scope="session")
def archived():
    """A tenth of the model's library, as the new unit SIM-0004 sees it."""
    return simulated_spectra("SIM-0004", archive(30), seed=1)


@pytest.fixture(scope="session")
def calibration(model, archived):
    return calibrate(model, archived)


@pytest.fixture
def table(tmp_path):
    """Write spectra as a CSV file: table(spectra, "name")."""

    def write(spectra, name="spectra"):
        write_spectra(tmp_path / f"{name}.csv", [spectra])
        return tmp_path / f"{name}.csv"

    return write
