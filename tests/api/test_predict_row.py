import datetime
import json
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rowkin
from benchmarks.exports.rows import awkward_rows
from rowkin import DataError, OptionError
from rowkin.api import predict_row

FORMATS = Path(__file__).parent.parent / "formats" / "2"
# Between them they hold every kind of predictor, column and task.
COMPILED = ("counts", "drifting", "classes", "portfolio", "competing", "tweedie", "tied")
ODD_CELLS = {
    "rain": (None, "?", True, "007", "1.025", "1,5", "12 mm", Decimal("4.5"), np.inf, 10**200),
    "staff": (-999, "-999", np.float32(2.5), pd.NA, "a word"),
    "size": (" LARGE", "mid.", "\uff4d\uff49\uff44", "mid\0", "Zürich", "(empty)", 7, [1]),
    "opened": ("08:30", "08:30:15", "8:30 pm", datetime.time(8, 30), datetime.timedelta(hours=9)),
    "day": (
        *("2021-03-04T08:30", "2021-03-04 23:30:15.25+05:30", "2021-03-04T01:00:00Z", ""),
        *("2021-02-30", "13/03/2021", datetime.date(2021, 3, 4), np.datetime64("2021-03-04")),
        pd.Timestamp("2021-03-04 23:00", tz="Asia/Tokyo"),
    ),
}


def load(name):
    return rowkin.load(FORMATS / f"{name}.rowkin")


def first_row(name):
    return pd.read_csv(FORMATS / f"{name}.csv").iloc[0].to_dict()


def assert_as_predict(model, rows, **options):
    given = pd.DataFrame([model.predict_row(row, **options) for row in rows.to_dict("records")])
    expected = model.predict(rows, **options)
    pd.testing.assert_frame_equal(given, expected, check_dtype=False, rtol=1e-9, atol=1e-12)


@pytest.fixture
def no_tables(monkeypatch):
    """The slow way, through a table, fails the test."""
    monkeypatch.setattr(predict_row, "predict_table", lambda *_: pytest.fail("it made a table"))


@pytest.mark.parametrize("name", COMPILED)
@pytest.mark.usefixtures("no_tables")
def test_every_model_gives_the_values_of_predict_on_awkward_rows(name):
    model = load(name)
    rows = awkward_rows(model, 60)
    for use in model.models:
        assert_as_predict(model, rows, use=use)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("intervals", {"interval": 0.93, "rate": True}),
        ("intervals", {"interval": 0.5, "use": "baseline"}),
        ("sets", {"interval": 0.6}),
        ("counts", {"counts": 3}),
        ("perils", {"perils": True}),
        ("competing", {"horizon": [1, 3.5]}),
        ("recall", {"prior": {"True": 0.02}}),
    ],
)
@pytest.mark.usefixtures("no_tables")
def test_it_takes_the_options_of_predict(name, options):
    model = load(name)
    rows = awkward_rows(model, 200)
    if options.get("rate"):
        rows.loc[::5, "years"] = np.nan
    assert_as_predict(model, rows, **options)


@pytest.mark.parametrize("name", ["notation", "kernels"])
def test_a_model_of_text_or_with_an_imputer_is_served_too(name):
    assert_as_predict(load(name), pd.read_csv(FORMATS / f"{name}.csv", dtype="str"))


@pytest.mark.parametrize("column", ODD_CELLS)
def test_any_cell_is_read_or_refused_as_in_a_table(column):
    model = load("drifting")
    row = {"day": "2021-06-01", "size": "mid", "opened": "09:30", "rain": 3, "staff": 12}
    for cell in ODD_CELLS[column]:
        odd = row | {column: cell}
        try:
            expected = model.predict(pd.DataFrame([odd], dtype=object), use="glm")
        except DataError:
            with pytest.raises(DataError):
                model.predict_row(odd, use="glm")
        else:
            given = model.predict_row(odd, use="glm")
            assert given == pytest.approx(expected.iloc[0].to_dict(), rel=1e-9), cell


@pytest.mark.usefixtures("no_tables")
def test_names_are_matched_loosely_and_the_result_is_plain_json():
    model, row = load("counts"), first_row("counts")
    shouted = {name.upper().replace("_", " "): cell for name, cell in reversed(row.items())}
    result = model.predict_row(shouted)
    assert list(result) == ["policy_id", "prediction"]
    assert json.loads(json.dumps(result)) == model.predict_row(row)


def test_bad_input_gets_one_clear_message():
    model, row = load("counts"), first_row("counts")
    with pytest.raises(DataError, match="needs 'region'"):
        model.predict_row({name: cell for name, cell in row.items() if name != "region"})
    with pytest.raises(DataError, match="exposure 'years' is -1"):
        model.predict_row(row | {"years": -1})
    with pytest.raises(OptionError, match="takes a mapping"):
        model.predict_row(pd.DataFrame([row]))
    with pytest.raises(OptionError, match=r"no option 'intervals'.*'interval'"):
        model.predict_row(row, intervals=0.9)


def test_a_changed_model_does_not_serve_what_the_first_compiled():
    model, row = load("recall"), first_row("recall")
    before = model.predict_row(row)
    assert model.with_priors({"True": 0.01}).predict_row(row)["p_True"] < before["p_True"]


def test_threads_may_share_a_model():
    model = load("portfolio")
    rows = awkward_rows(model, 300).to_dict("records")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(model.predict_row, rows)) == list(map(model.predict_row, rows))
