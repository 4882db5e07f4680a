from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import rowkin
from benchmarks.exports import engines
from benchmarks.exports.rows import assert_agrees, awkward_rows
from rowkin import OptionError, export
from rowkin.predictors.kernel import KernelMachine, NumberCoordinate

FORMATS = Path(__file__).parent.parent / "formats" / "2"
TARIFF = FORMATS / "poisson.rowkin"


def test_the_command_writes_a_query_that_passes_on_the_id_and_kept_columns(cli):
    duckdb = pytest.importorskip("duckdb")
    ran = cli("export --out price.sql --table main.book --keep region", TARIFF)
    assert ran.status == 0
    rows = awkward_rows(rowkin.load(TARIFF), 5)
    with duckdb.connect() as database:
        database.register("given", rows)
        database.execute("CREATE TABLE book AS SELECT * FROM given")
        database.execute(f"CREATE VIEW prices AS {Path('price.sql').read_text()}")
        answers = database.table("prices").df()
    assert list(answers) == ["policy_id", "region", "prediction"]
    assert_agrees(answers.drop(columns="region"), rowkin.predict(TARIFF, rows))


def test_duckdb_keeps_the_order_of_more_rows_than_one_thread_takes():
    pytest.importorskip("duckdb")
    random = np.random.default_rng(0)
    # Many levels then share a factor, and so stand in one list.
    level = random.integers(30, size=1_500)
    table = pd.DataFrame({"brand": [f"b{each}" for each in level], "y": random.normal(level % 2)})
    model = rowkin.fit(table, "y", models="tables", jobs=1)
    rows = table.sample(400_000, replace=True, random_state=0)
    rows["policy_id"] = random.permutation(len(rows))
    exported = export(model, "sql", use="tables", keep="policy_id")
    assert "OR brand_key IN" in exported.text
    answers = engines.run_duckdb(exported, rows)
    assert answers["policy_id"].tolist() == rows["policy_id"].tolist()


def test_a_reader_finds_each_factor_of_the_tariff_beside_its_level():
    model = rowkin.load(TARIFF)
    query = export(model, "sql", use="tables", dialect="sqlite").text
    lookup = model.tariff.lookup
    factor = lookup.loc[lookup["level"] == "Capital", "factor"].item()
    assert f"WHEN region_key = 'capital' THEN {factor!r}\n" in query
    assert "END AS region_factor" in query


@pytest.mark.parametrize("dialect", ["spark", "snowflake", "bigquery"])
def test_a_translated_query_still_computes_the_same_when_translated_back(dialect):
    sqlglot = pytest.importorskip("sqlglot")
    pytest.importorskip("duckdb")
    model = rowkin.load(FORMATS / "drifting.rowkin")
    exported = export(model, "sql", dialect=dialect, use="boosted")
    assert "sqlglot" in exported.notes[-1]
    statement = sqlglot.parse_one(exported.text, read=dialect)
    # A function that sqlglot does not know, it has not translated.
    assert statement.find(sqlglot.exp.Anonymous) is None
    back = statement.sql("duckdb")
    # On the way back from Spark, sqlglot takes a difference of moments for one of days.
    rows = awkward_rows(model, 50).assign(opened=pd.Timedelta(0))
    rows["day"] = rows["day"].dt.floor("D")
    answers = engines.run_duckdb(type(exported)("", back.encode(), ()), engines.as_texts(rows))
    assert_agrees(answers, model.predict(rows, use="boosted"))


def test_the_onnx_graph_is_valid_and_of_standard_operators():
    onnx = pytest.importorskip("onnx")
    model = rowkin.load(FORMATS / "drifting.rowkin")
    graph = onnx.load_from_string(export(model, "onnx", use="boosted").content)
    onnx.checker.check_model(graph, full_check=True)
    assert {node.domain for node in graph.graph.node} == {"", "ai.onnx.ml"}
    assert [each.name for each in graph.graph.input] == model.schema.names


def test_an_engine_is_told_of_the_units_that_predict_would_parse():
    exported = export(FORMATS / "drifting.rowkin", "sql", use="glm")
    assert exported.notes == ("Give 'rain' as a plain number, in the unit 'mm'.",)
    assert f"-- {exported.notes[0]}\n" in exported.text


def test_sqlite_takes_no_word_for_the_number_zero():
    rows = awkward_rows(rowkin.load(TARIFF), 3).assign(density=["120", "NA", ""])
    exported = export(TARIFF, "sql", dialect="sqlite")
    assert_agrees(engines.run_sqlite(exported, rows), rowkin.predict(TARIFF, rows))
    with pytest.raises(Exception, match="Not a number: many"):
        engines.run_sqlite(exported, rows.assign(density="many"))
    with pytest.raises(Exception, match="no such column"):
        engines.run_sqlite(exported, rows.drop(columns="region"))


@pytest.mark.parametrize(
    ("name", "cause"),
    [("notation", "free text 'note'.*drop='note'"), ("network", "a graph"), ("kernels", "impute")],
)
def test_what_no_target_can_express_is_refused_with_its_cause(name, cause, tmp_path):
    with pytest.raises(OptionError, match=cause):
        export(FORMATS / f"{name}.rowkin", out=tmp_path / "model.sql")
    assert not list(tmp_path.iterdir())


def test_a_model_beyond_an_engine_is_refused_for_the_best_one_within_it():
    model = rowkin.load(FORMATS / "drifting.rowkin")
    line = NumberCoordinate(0, np.array([0.0, 1e5]), np.array([0.0, 1.0]))
    points = np.linspace(0.1, 1, 2_100)[:, None]
    wide = KernelMachine(np.zeros(1), coordinates=(line,), points=points, coefficients=points)
    models = model.models | {"wide": structs.replace(model.baseline, predictor=wide)}
    model = structs.replace(model, models=models, ranking=("wide", "forest", "glm"))
    with pytest.raises(OptionError, match=r"SQLite allows 2,000.*use='forest'"):
        export(model, "sql", dialect="sqlite", use="wide")


def test_an_export_that_holds_training_rows_says_so():
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=80)})
    table["y"] = np.where(table["x"] + table.index % 3 > 1, "a", "b")
    study = rowkin.fit(table, "y", models="bayes", options={"bayes": {"density": "kde"}}, jobs=1)
    exported = export(study, "sql", dialect="sqlite", use="bayes")
    assert "training rows" in exported.notes[0]
    assert_agrees(engines.run_sqlite(exported, table), study.predict(table, use="bayes"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--out x.txt", "--to"),
        ("--out x.sql --to onnx", "end in .onnx"),
        ("--out x.onnx --dialect sqlite", "--dialect is only for --to sql"),
        ("--out x.sql --dialect duck", "Did you mean 'duckdb'"),
        ("--out x.sql --table a..b", "--table"),
        ("--out x.sql --horizon 3", "--horizon"),
        ("--out x.sql --use table", "Did you mean 'tables'"),
    ],
)
def test_a_wrong_option_is_refused_with_a_remedy(cli, line, message):
    ran = cli(f"export {line}", TARIFF)
    assert ran.status == 2
    assert message in ran.err
