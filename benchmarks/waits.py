"""Whole commands beside those of an older checkout, which ROWKIN_OLDER names.

    python -m benchmarks.waits [demo] [small] [sentences] [wide] [classes]

By default it runs all but `classes`. Libraries that only the older one needs go on PYTHONPATH.
"""

import os
import resource
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

from benchmarks.data import from_r
from benchmarks.generated import classes, wide
from benchmarks.measuring import command, row
from rowkin.data.examples import motor_portfolio

SMALL_TABLES = (("ISLR", "Carseats", "Sales"), ("MASS", "Pima.te", "type"))
# Enough rows for each to spend seconds on their sentences.
ROWS_WORDED = {"ours": 200_000, "older": 10_000}


class Wait(NamedTuple):
    seconds: float
    cpu_seconds: float


def run(checkout, *arguments, **environment):
    root = Path(__file__).parents[1] if checkout == "ours" else Path(os.environ["ROWKIN_OLDER"])
    path = os.pathsep.join(filter(None, [str(root / "src"), os.environ.get("PYTHONPATH")]))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    with patch.dict(os.environ, environment, PYTHONPATH=path):
        seconds, _ = command(*arguments)
    return Wait(seconds, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)


def compare(measure, wait_of, unit="s"):
    ours, older = wait_of("ours"), wait_of("older")
    row(
        measure,
        f"{ours.seconds:.3g} {unit}, CPU {ours.cpu_seconds:.3g}",
        f"Older: {older.seconds:.3g} {unit}, CPU {older.cpu_seconds:.3g}",
        f"{older.seconds / ours.seconds:.1f} times as fast",
    )


def compare_fits(measure, table, target, folder, repeats=1):
    """The last of the repeats counts, so that an earlier one can fill the caches."""
    table.to_csv(given := folder / "given.csv", index=False)

    def wait_of(checkout):
        line = ("fit", given, "--target", target, "--out", folder / checkout)
        return [run(checkout, *line) for _ in range(repeats)][-1]

    compare(f"`fit`, {measure}", wait_of)


def demo(folder):
    def wait_of(checkout):
        caches = folder / f"{checkout} caches"
        cold = {
            "NUMBA_CACHE_DIR": str(caches),
            "XDG_CACHE_HOME": str(caches),
            "MPLCONFIGDIR": str(caches),
        }
        return run(checkout, "demo", "--out", folder / checkout, **cold)

    compare("The first `demo`, with empty caches", wait_of)


def small(folder):
    for package, name, target in SMALL_TABLES:
        table = from_r(package, name, [])
        compare_fits(f"{name}, {len(table)} rows", table, target, folder, repeats=2)


def sentences(folder):
    def wait_of(checkout):
        n_rows = ROWS_WORDED[checkout]
        given, out = folder / "given.csv", folder / checkout
        motor_portfolio(5_000).to_csv(given, index=False)
        options = ("--target", "claims", "--exposure", "years", "--models", "tables")
        run(checkout, "fit", given, *options, "--out", out)
        motor_portfolio(n_rows, seed=1).to_csv(given, index=False)
        line = ("explain", out / "model.rowkin", given, "--out", out / "explained")
        extra = np.subtract(run(checkout, *line, "--sentences"), run(checkout, *line))
        return Wait(*(1e6 * extra / n_rows))

    compare("What `--sentences` adds to `explain`, for each row", wait_of, unit="µs")


def wide_table(folder):
    compare_fits("2,000 rows of 2,000 columns", wide(1, np.random.default_rng(0)), "y", folder)


def many_classes(folder):
    compare_fits("20,000 rows of 50 classes", classes(1, np.random.default_rng(0)), "y", folder)


MEASURES = {
    "demo": demo,
    "small": small,
    "sentences": sentences,
    "wide": wide_table,
    "classes": many_classes,
}

if "ROWKIN_OLDER" in os.environ:
    for name in sys.argv[1:] or ["demo", "small", "sentences", "wide"]:
        with tempfile.TemporaryDirectory() as scratch:
            MEASURES[name](Path(scratch))
else:
    row("Waits", "skipped: ROWKIN_OLDER names no older checkout")
