"""Exports, run by the real engines, against `predict`."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from msgspec import structs

import rowkin
from benchmarks.exports.rows import assert_agrees, awkward_rows
from rowkin.predictors.fitted import Bag

FORMATS = Path(__file__).parent.parent / "formats"
# A file, and what to ask of it. Between them they hold every predictor, family and task.
CASES = {
    "2/classes": {"use": "blend", "priors": [0.2, 0.3, 0.5]},
    "2/counts": {"use": "blend", "counts": 3, "rate": True},
    "2/negative_binomial": {"use": "neural", "counts": 4},
    "1/poisson": {"use": "tables", "counts": 2},
    "2/competing": {"use": "blend", "horizon": [1.5, 4]},
    "2/ordinal": {"use": "blend"},
    "2/drifting": {"use": "glm"},
    "2/portfolio": {"use": "kernel"},
    "2/tied": {"use": "bayes"},
    "2/perils": {"use": "tables", "perils": True},
    "2/intervals": {"use": "glm", "interval": 0.9},
    "2/sets": {"use": "glm", "interval": 0.8},
}
NAMES = {
    "number": 'it\'s "x"; DROP TABLE new_rows; --',
    "level": "städte/*",
    "code": "select",
    "flag": "_0_0",
}
LEVELS = [
    *("O'Brien", 'say "hi"', "a\\", "100%", "a_b", "x; --", "=1+1", "[a-z]+", "two  words"),
    *("Zürich", "İzmir", "ΟΔΟΣ", "Москва", "東京", "m²", "St.", "A", "A.", "NA?"),
]
SPELLINGS = [
    *(
        "ZÜRICH",
        "zürich.",
        "Zu\u0308rich",
        "izmir",
        "οδοσ",
        "Москва".upper(),
        "m2",
        "st",
        "a",
        "a.",
    ),
    *("TWO \t WORDS", "\xa0O'BRIEN ", "axb", "100", "abc", "(empty)", "NULL", "\n", "Zurich"),
]


def check(engine, model, rows, **options):
    assert_agrees(engine(model, rows, **options), model.predict(rows, **options))


@pytest.mark.parametrize("name", CASES)
def test_every_predictor_and_task_agrees_with_predict(engine, name):
    model = rowkin.load(FORMATS / f"{name}.rowkin")
    check(engine, model, awkward_rows(model, 80), **CASES[name])


@pytest.fixture(scope="module")
def spelled():
    """Names and levels that would break a careless query, each level with an effect of its own."""
    random, n_rows = np.random.default_rng(0), 900
    level, code = random.integers(len(LEVELS), size=n_rows), random.integers(300, size=n_rows)
    seconds = random.integers(-3e9, 4e9, n_rows)
    table = pd.DataFrame(
        {
            NAMES["number"]: random.choice([1, 10, 100, 1000, 5000, np.nan], n_rows),
            NAMES["level"]: np.where(random.random(n_rows) < 0.05, None, np.array(LEVELS)[level]),
            NAMES["code"]: [f"{each % 150:03}" for each in code],
            NAMES["flag"]: random.choice(["yes", "no"], n_rows),
            "gene": random.choice(["AA", "Aa", "aa"], n_rows),
            "seen": pd.to_datetime(seconds, unit="s"),
        }
    )
    score = np.sin(level) + np.sin(code % 150) + np.log(table[NAMES["number"]].fillna(30)) / 3
    score += (table["gene"] == "Aa") + table["seen"].dt.month / 6 + table["seen"].dt.hour / 12
    table["y'"] = np.where(random.normal(score, 0.5) > 3.5, "o'clock", 'a "b"')
    options = {"boosted": {"rounds": 20}}
    model = rowkin.fit(
        table,
        "y'",
        models="glm,boosted",
        options=options,
        effort="quick",
        log=NAMES["number"],
        category=NAMES["code"],
        keep=list(table)[:-1],
        jobs=1,
    ).model
    return model, table.drop(columns="y'")


@pytest.mark.parametrize("use", ["glm", "boosted"])
def test_names_stay_names_and_spellings_find_their_levels(engine, spelled, use):
    model, table = spelled
    rows = table.head(200).copy()
    rows[NAMES["level"]] = np.resize([*LEVELS, *SPELLINGS], len(rows))
    rows[NAMES["code"]] = np.resize(["7", "007", "7.0", "0007,00", "7.5", "7.", "0", "-7"], 200)
    rows[NAMES["flag"]] = np.resize(["Y", "TRUE", "1", "0.0", "f", "maybe", "none"], len(rows))
    rows = pd.concat([rows, table.tail(200), awkward_rows(model, 100)], ignore_index=True)
    assert_agrees(engine(model, rows, use=use), rowkin.predict(model, rows, use=use))


def test_typed_columns_of_codes_and_truths_find_their_levels(engine, spelled):
    model, table = spelled
    rows = table.head(50).astype({NAMES["code"]: float})
    rows[NAMES["flag"]] = rows[NAMES["flag"]] == "yes"
    assert_agrees(engine(model, rows, use="glm"), rowkin.predict(model, rows, use="glm"))


def test_a_table_of_no_rows_gives_none(engine, spelled):
    model, table = spelled
    answers = engine(model, table.head(0), use="boosted")
    assert answers.shape == (0, 3)


def test_a_bag_of_models_with_their_own_encoders_is_averaged(engine, spelled):
    model, table = spelled
    other = rowkin.fit(table.assign(y=table.index % 2 > 0).tail(300), "y", models="glm", jobs=1)
    bag = Bag((model.models["boosted"], other.model.models["glm"]))
    bagged = structs.replace(model, models=model.models | {"boosted": bag})
    rows = table.head(50)
    assert_agrees(engine(bagged, rows, use="boosted"), rowkin.predict(bagged, rows, use="boosted"))


def test_a_row_that_predict_refuses_for_its_exposure_gets_no_prediction(engine):
    model = rowkin.load(FORMATS / "2/poisson.rowkin")
    rows = awkward_rows(model, 3).assign(years=[np.nan, -1, 2])
    answers = engine(model, rows, rate=True)
    assert answers["prediction"].isna().tolist() == [True, True, False]
    assert answers["rate"].notna().all()


@pytest.mark.parametrize("cell", ["31/31/2024", "01/02/2024"])
def test_what_is_no_date_or_could_be_two_stops_the_engine(engine, spelled, cell):
    model, table = spelled
    with pytest.raises(Exception, match=r"(?i)date|timestamp"):
        engine(model, table.head(2).assign(seen=["2024-01-31", cell]), use="glm")
