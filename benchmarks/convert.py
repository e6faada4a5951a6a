"""Time `nirdp convert` on 1,000 OceanView exports beside a pandas loop that does the same job.

    python benchmarks/convert.py [--files 1000] [--rows 20000]

The last two lines time the reading layer alone on a large table, beside `pandas.read_csv`.
Needs the `bench` extra.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from nirdp.spectra.batch import Spectra
from nirdp.spectra.conversion import gather
from nirdp.spectra.paths import expand
from nirdp.spectra.reading import ReadOptions, stream_spectra
from nirdp.spectra.writing import write_spectra

ROUNDS = 5
WAVELENGTHS_NM = np.linspace(898.623, 1705.614, 512).round(3)
HEADER = """Data from {name} Node

Date: Tue Dec 18 08:37:05 UTC 2018
User: operator
Spectrometer: NQ51A0001
Trigger mode: 0
Integration Time (sec): 8.000000E-2
Scans to average: 12
Nonlinearity correction enabled: false
Boxcar width: 0
XAxis mode: Wavelengths
Number of Pixels in Spectrum: 512
>>>>>Begin Spectral Data<<<<<
"""
# The loop is told where the data starts, and reads no settings.
PANDAS_LOOP = """
import sys
from pathlib import Path
import pandas as pd

def read(folder):
    spectra = {}
    for path in sorted(Path(folder).iterdir()):
        frame = pd.read_csv(path, sep="\\t", skiprows=13, header=None)
        spectra[path.stem] = frame[1].to_numpy()
    return pd.DataFrame(list(spectra.values()), index=list(spectra), columns=frame[0])

if __name__ == "__main__":
    read(sys.argv[1]).to_csv(sys.argv[2], index_label="sample_id")
"""


def write_exports(folder: Path, count: int, rng: np.random.Generator) -> None:
    folder.mkdir()
    for index in range(count):
        name = f"S{index:05}.txt"
        counts = rng.uniform(2000, 50000, len(WAVELENGTHS_NM)).round(2)
        lines = (f"{nm}\t{value}\r\n" for nm, value in zip(WAVELENGTHS_NM, counts, strict=True))
        (folder / name).write_bytes((HEADER.format(name=name) + "".join(lines)).encode())


def compare(
    work: str,
    ours: Callable[[], object],
    theirs: Callable[[], object],
    clock: Callable[[], float] = time.perf_counter,
) -> None:
    """Print the best of several interleaved rounds."""
    best = [np.inf, np.inf]
    for _ in range(ROUNDS):
        for side, job in enumerate((ours, theirs)):
            start = clock()
            job()
            best[side] = min(best[side], clock() - start)
    print(f"{work:46} {best[0]:7.3f} {best[1]:8.3f} {best[0] / best[1]:6.2f}")


def python(*words: object) -> None:
    subprocess.run([sys.executable, *map(str, words)], check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=20000)
    arguments = parser.parse_args()
    rng = np.random.default_rng(0)
    loop = {"__name__": "loop"}
    exec(PANDAS_LOOP, loop)
    print(f"{'':46} {'nirdp s':>7} {'pandas s':>8} {'ratio':>6}")
    with tempfile.TemporaryDirectory() as scratch:
        exports, ours, theirs = (Path(scratch, name) for name in ("exports", "a.csv", "b.csv"))
        write_exports(exports, arguments.files, rng)
        compare(
            f"{arguments.files:,} exports to one CSV, whole process",
            lambda: python("-m", "nirdp", "convert", exports, "--out", ours),
            lambda: python("-c", PANDAS_LOOP, exports, theirs),
        )
        tables = [
            pd.read_csv(path).to_numpy()[:, -len(WAVELENGTHS_NM) :] for path in (ours, theirs)
        ]
        if not np.array_equal(*tables):
            sys.exit("The two tables differ.")
        compare(
            f"{arguments.files:,} exports, reading alone",
            lambda: gather(expand([exports]), ReadOptions(), None),
            lambda: loop["read"](exports),
        )
        values = rng.random((arguments.rows, len(WAVELENGTHS_NM))).round(6)
        write_spectra(
            ours, [Spectra(WAVELENGTHS_NM, values, [f"S{i}" for i in range(len(values))])]
        )
        # pandas reads a large file on several threads, so the two clocks tell different things.
        for name, clock in (("elapsed", time.perf_counter), ("CPU time", time.process_time)):
            compare(
                f"reading a table of {arguments.rows:,} spectra, {name}",
                lambda: sum(map(len, stream_spectra([ours]))),
                lambda: pd.read_csv(ours),
                clock,
            )


if __name__ == "__main__":
    main()
