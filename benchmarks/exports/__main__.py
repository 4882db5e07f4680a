"""Exports of default fits, run by the real engines, and the French tariff's speed in DuckDB.

    python -m benchmarks.exports [agreement|speed] [FOLDER]

A FOLDER keeps the fitted models for the next run.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb
import pandas as pd

import rowkin
from benchmarks.data import RISKS, french, reference_lightgbm
from benchmarks.exports import engines
from benchmarks.exports.rows import assert_agrees, largest_difference, real_and_awkward_rows
from benchmarks.exports.tables import CASES
from benchmarks.measuring import race, row, timed
from rowkin import export

_REAL_ROWS = 300
_AWKWARD_ROWS = 200


def _agreement_on(path: Path, runners: dict) -> None:
    model = rowkin.load(path)
    rows = real_and_awkward_rows(path, _REAL_ROWS, _AWKWARD_ROWS)
    expected = model.predict(rows)
    for name, run in runners.items():
        exported = export(model, "onnx") if name == "onnx" else export(model, "sql", dialect=name)
        seconds, given = timed(partial(run, exported, rows))
        assert_agrees(given, expected)
        size = f"{len(exported.content) / 1e6:.2f} MB, {seconds:.1f} s"
        difference = f"differs by {largest_difference(given, expected):.0e}"
        row(f"{path.stem}: {model.chosen} in {name}", f"{difference}; {size}")


def agreement(folder: Path) -> None:
    with engines.postgres_server() as client:
        runners = {
            "duckdb": engines.run_duckdb,
            "sqlite": engines.run_sqlite,
            "postgres": partial(engines.run_postgres, client),
            "onnx": engines.run_onnx,
        }
        for case in CASES:
            _agreement_on(case.fitted(folder), runners)


def speed(folder: Path) -> None:
    """Each has all the policies in its own form, and one core, and gives an array."""
    learn, test = french()
    policies = pd.concat([learn, test]).sort_index().drop(columns="set")
    booster = reference_lightgbm(learn[RISKS], learn["ClaimNb"], learn["Exposure"])
    path = folder / "french.rowkin"
    if not path.exists():
        table = learn.drop(columns="set")
        rowkin.fit(table, "ClaimNb", exposure="Exposure", models="tables").save(path)
    query = export(path, "sql", use="tables", table="policies").text
    with duckdb.connect(config={"threads": 1}) as database:
        as_texts = policies.astype(dict.fromkeys(policies.select_dtypes("category"), "str"))
        database.register("given", as_texts)
        database.execute("CREATE TABLE policies AS SELECT * FROM given")
        ours, given = timed(lambda: database.execute(query).fetchnumpy(), repeats=3)
    assert_agrees(pd.DataFrame(given), rowkin.predict(path, policies, use="tables"))
    theirs, _ = timed(lambda: booster.predict(policies[RISKS], num_threads=1))
    race(f"French tariff in DuckDB, {len(policies):,} rows", ours, "LightGBM", theirs)


PARTS = {"agreement": agreement, "speed": speed}
asked = [each for each in sys.argv[1:] if each in PARTS]
folders = [each for each in sys.argv[1:] if each not in PARTS]
with tempfile.TemporaryDirectory() as scratch:
    for part in asked or PARTS:
        PARTS[part](Path(folders[0] if folders else scratch))
