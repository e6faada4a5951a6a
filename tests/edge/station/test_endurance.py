"""Small runs of the benchmarks that inject faults, kill the command and fill the disk."""

import subprocess
import sys
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"


def rows_of(script, *options):
    done = subprocess.run([sys.executable, BENCHMARKS / script, *options], capture_output=True)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return [line.split() for line in done.stdout.decode().splitlines()]


def test_no_fault_yields_a_wrong_value_marked_ok():
    _, total, errors, without_value, ok, wrong, _ = rows_of("faults.py", "--measurements=150")[-1]
    assert (total, wrong) == ("150", "0")
    assert min(map(int, (errors, without_value, ok))) > 5


@pytest.mark.skipif(sys.platform == "win32", reason="forks its workers")
def test_kills_and_a_full_disk_lose_nothing_that_was_shown():
    _, kills, full_disk = rows_of("durability.py", "--kills=5")
    for *_, acknowledged, lost in kills, full_disk:
        assert int(acknowledged) >= 5
        assert lost == "0"
