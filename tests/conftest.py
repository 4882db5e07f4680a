import json
import os
import signal
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rowkin.cli.app import run


def pytest_configure():
    # A shell's background job ignores Ctrl-C, and would hand that on to the tests that send it.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data."""
    if "ROWKIN_DATA" not in os.environ:
        pytest.skip("ROWKIN_DATA does not name the folder of public data")
    return Path(os.environ["ROWKIN_DATA"])


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture
def patients(random):
    """Every kind of column, with gaps. Age, smoking and ward decide the outcome."""
    rows = 400
    frame = pd.DataFrame(
        {
            "patient": [f"{number:05d}" for number in random.permutation(90_000)[:rows]],
            "age": random.normal(60, 12, rows).round(1),
            "dose": random.lognormal(7, 1, rows).round(2),
            "smoker": random.choice(["yes", "no"], rows),
            "ward": random.choice(["Café", "North", "South"], rows),
            "seen": (
                pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, rows), "D")
            ).strftime("%Y-%m-%d"),
        }
    )
    risk = (frame["age"] - 60) / 8 + (frame["smoker"] == "yes") - 1.5 * (frame["ward"] == "North")
    frame["outcome"] = np.where(random.logistic(size=rows) < risk - 0.5, "ill", "well")
    frame.loc[random.random(rows) < 0.1, "dose"] = np.nan
    return frame


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Run a command line in a scratch folder."""
    monkeypatch.chdir(tmp_path)

    def invoke(line, *more):
        status = run([*line.split(), *map(str, more)])
        return Ran(status, *capsys.readouterr())

    return invoke


@pytest.fixture
def results():
    """Read a folder's results.json, refusing what strict JSON does not allow."""

    def read(folder):
        return json.loads(Path(folder, "results.json").read_text(), parse_constant=pytest.fail)

    return read


@pytest.fixture(scope="module")
def small_parts():
    """Parts of 2,048 rows and samples of a few thousand, so that a small table is a large one."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rowkin.data.sources.part.PART_CELLS", 2**15)
        patch.setattr("rowkin.prepare.parts.rows.MOST_ROWS_SAMPLED", 3_000)
        patch.setattr("rowkin.selection.large.source.MOST_ROWS_SCREENED", 3_000)
        patch.setattr("rowkin.selection.large.sizes.MOST_ROWS_REPORTED", 4_500)
        yield
