from functools import partial

import pytest

from benchmarks.exports import engines
from rowkin.exporting.exporting import export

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
