from functools import partial

import numpy as np
import pandas as pd
import pytest

import rowkin
from benchmarks.exports import engines
from rowkin import export

LIBRARIES = {"duckdb": "duckdb", "sqlite": "sqlite3", "postgres": "pg8000", "onnx": "onnxruntime"}


@pytest.fixture(scope="session")
def postgres():
    if engines.postgres_programs() is None:
        pytest.skip("PostgreSQL's server is not installed")
    with engines.postgres_server() as client:
        yield client


@pytest.fixture(
    params=[
        pytest.param(name, marks=[pytest.mark.xdist_group(name)] * (name == "postgres"))
        for name in LIBRARIES
    ]
)
def engine(request):
    """Export a model for each engine in turn, and run it there on some rows."""
    name = request.param
    pytest.importorskip(LIBRARIES[name], reason=f"{LIBRARIES[name]} is not installed")
    run = getattr(engines, f"run_{name}")
    if name == "postgres":
        run = partial(run, request.getfixturevalue("postgres"))
    target = {"to": "onnx"} if name == "onnx" else {"to": "sql", "dialect": name}

    def answers(model, rows, **options):
        return run(export(model, **target, **options), rows)

    answers.name = name
    return answers


@pytest.fixture(scope="session")
def marked_up():
    """A model whose names and levels look like formulas and markup, and rows that misspell them."""
    random, n_rows = np.random.default_rng(0), 1_200
    levels = [
        *("=1+1", "@SUM(A1)", "</script><b>x", '"><img src=x>', "a*", "ab", "a?", "__proto__"),
        *("O'Brien", "Zürich", "İzmir", "ΟΔΟΣ", "St.", "two  words", "TRUE", "1e3", "{{7*7}}"),
    ]
    slips = ["ZÜRICH.", "izmir", "οδοσ", "st", "\xa0TWO \t WORDS ", "AB", "a", "a~*", "1000", None]
    level, code = random.integers(len(levels), size=n_rows), random.integers(70, size=n_rows)
    table = pd.DataFrame(
        {
            "=A1 <i>": np.array(levels)[level],
            "@1 code": [f"{each:03}" for each in code],
            "<!--size": random.choice([1, 10, 100, 1000, np.nan], n_rows),
            "gene": random.choice(["AA", "Aa", "aa"], n_rows),
            "seen": pd.to_datetime(60 * random.integers(2e7, 3e7, n_rows), unit="s"),
        }
    )
    score = np.sin(level) + np.sin(code) + np.log(table["<!--size"].fillna(30)) / 3
    score += (table["gene"] == "Aa") + table["seen"].dt.month / 6 + table["seen"].dt.hour / 12
    study = rowkin.fit(
        table.assign(**{"=y</title>": random.normal(score, 0.3)}),
        "=y</title>",
        models="glm,tables",
        effort="quick",
        log="<!--size",
        category="@1 code",
        keep=list(table),
        jobs=1,
    )
    rows = table.head(27).copy()
    rows["=A1 <i>"] = np.resize(np.array([*levels, *slips], object), len(rows))
    rows["@1 code"] = np.resize(["7", "007", "7.0", "0007,00", "7.5", "7.", "0", "-7"], len(rows))
    return study.model, rows
