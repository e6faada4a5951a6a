import os

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import json
import shutil
from dataclasses import dataclass

import pytest
from hypothesis import settings

from nirdp.cli.main import main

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
