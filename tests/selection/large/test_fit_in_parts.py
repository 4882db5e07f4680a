import tempfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_poisson_deviance

import rowkin
from rowkin.errors import DataError, OptionError
from rowkin.selection.large import sizes

pytestmark = pytest.mark.usefixtures("small_parts")

COUNTS = {"exposure": "years", "group": "customer", "models": "glm,tables", "seeds": 1, "jobs": 1}


@pytest.fixture(scope="module")
def folder(book, tmp_path_factory):
    folder = tmp_path_factory.mktemp("book")
    for number, start in enumerate(range(0, len(book), 5_000)):
        book[start : start + 5_000].to_parquet(folder / f"part-{number}.parquet", index=False)
    return folder


@pytest.fixture(scope="module")
def in_parts(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sizes, "_FEWEST_ROWS_IN_PARTS", 1_000)
        patch.setattr(sizes, "_MOST_ROWS_WHOLE", 10_000)
        return rowkin.fit(folder, "claims", **COUNTS)


@pytest.fixture(scope="module")
def whole(book):
    return rowkin.fit(book, "claims", **COUNTS)


def assert_alike(first, second, table, names, rtol=1e-8):
    for name in names:
        ours, theirs = (each.predict(table, use=name).iloc[:, -1] for each in (first, second))
        assert_allclose(ours, theirs, rtol=rtol)


def test_parts_give_the_models_that_memory_does(in_parts, whole, book):
    assert in_parts.problem.in_parts
    assert not whole.problem.in_parts
    assert_alike(in_parts, whole, book, ["baseline", "glm", "tables"])
    assert in_parts.relativities.keys() == whole.relativities.keys() >= {"town", "age × region"}
    for name, exhibit in whole.relativities.items():
        pd.testing.assert_frame_equal(in_parts.relativities[name], exhibit, rtol=1e-6)


def test_what_only_the_last_rows_hold_is_seen(in_parts, book):
    age, _, region, _ = in_parts.model.baseline.encoder.info
    assert age.has_gaps
    assert set(region.levels) == {"north", "south", "east", "west", "island"}
    (wild,) = (each for each in in_parts.findings if each.kind == "wild_cell")
    assert (wild.columns, wild.rows) == (("value",), (len(book) - 1,))


def test_a_group_is_held_out_whole_and_every_test_row_is_scored(in_parts, book):
    plan, problem = in_parts.plan, in_parts.problem
    held = problem.frame.index[plan.splits[0].held] - 1
    assert_array_equal(held, np.flatnonzero(book["customer"].isin(book["customer"][held])))
    assert f"trained on {len(book) - len(held):,} rows" in plan.description

    (tested,) = in_parts.views.models["baseline"]
    test = book.iloc[problem.frame.index[tested.rows] - 1]
    training = book.drop(held)
    expected = test["years"] * training["claims"].sum() / training["years"].sum()
    deviance = in_parts.models["baseline"].scores["deviance"].value
    assert deviance == pytest.approx(mean_poisson_deviance(test["claims"], expected))


def test_the_report_counts_all_rows_and_declares_its_samples(in_parts, tmp_path):
    rowkin.write(in_parts, tmp_path)
    report = (tmp_path / "report.html").read_text()
    assert "The table has 12,000 rows: 12,000 to learn from" in report
    assert f"a random {len(in_parts.problem.frame):,} rows" in report
    assert "of the 12,000 rows" in in_parts.effects.attrs["method"]
    assert in_parts.summary()["rows"] == {"labelled": 12_000, "predicted": 0, "all": 12_000}


def test_a_text_file_and_more_threads_give_the_same_bits(in_parts, book, tmp_path, monkeypatch):
    book.to_csv(tmp_path / "book.csv", index=False)
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    # With no memory to spare, what changes on each pass is on disk too.
    monkeypatch.setattr("rowkin.selection.large.opening._MOST_BYTES_CHANGING", 0)
    options = COUNTS | {"jobs": 2, "models": "tables"}
    study = rowkin.fit(tmp_path / "book.csv", "claims", in_parts=True, **options)
    assert_alike(study, in_parts, book, ["tables"], rtol=1e-9)
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("target", ["grade", "amount"])
def test_classes_and_amounts_in_time_order_give_the_same_models(book, random, target):
    table = book[["age", "region"]].assign(year=np.sort(random.integers(2010, 2020, len(book))))
    level = table["age"].fillna(50) / 20 + table["year"] / 10 + random.normal(size=len(table))
    grade = pd.qcut(level, 3, labels=["x", "y", "z"]).astype(str)
    table[target] = grade if target == "grade" else level
    table["weight"] = random.uniform(1, 3, len(table))
    options = {"time": "year", "weight": "weight", "models": "glm,tables", "jobs": 1}
    both = [rowkin.fit(table, target, in_parts=each, **options) for each in (True, False)]
    assert_alike(*both, table.assign(year=table["year"] + 3), ["baseline", "glm", "tables"])
    plan, year = both[0].plan, both[0].problem.time
    n_earlier = np.count_nonzero(table["year"] < year[plan.splits[0].held].min())
    assert f"trained on {n_earlier:,} rows" in plan.description


def test_boosting_learns_from_every_row_and_a_sampled_model_says_so(book):
    # The sample has too few of the rows of so rare a level for a tree to split them off.
    is_rare = np.arange(len(book)) % 100 == 0
    table = book[["age"]].assign(kind=np.where(is_rare, "rare", "usual"))
    table["y"] = 5 * is_rare + book["value"].rank(pct=True)
    options = {"boosted": {"rounds": 30, "leaf_rows": 60, "learning_rate": 0.3}}
    study = rowkin.fit(table, "y", models="boosted,forest", set=options, in_parts=True, jobs=1)
    predicted = study.predict(table, use="boosted")["prediction"]
    assert predicted[is_rare].mean() == pytest.approx(5.5, abs=0.1)
    sampled = [each.message for each in study.findings if each.kind == "sampled_model"]
    assert [message.split()[0] for message in sampled] == ["forest"]


def test_bad_rows_late_in_the_file_are_named_or_counted(book):
    options = {"exposure": "years", "drop": "customer", "models": "baseline", "in_parts": True}
    table = book.astype({"claims": float})
    table.loc[[9_000, 11_000, 11_001], "years"] = -1
    table.loc[11_500:, "claims"] = np.nan
    with pytest.raises(DataError, match="Row 9001 has 'years' = -1"):
        rowkin.fit(table, "claims", **options)
    study = rowkin.fit(table, "claims", bad_rows="drop", **options)
    (finding,) = (each for each in study.findings if each.kind == "impossible_rows")
    assert finding.rows == (9_001, 11_001, 11_002)
    assert finding.message.startswith("Left out 3 impossible rows")
    assert_array_equal(study.predictions.index, np.arange(11_500, 12_000))


def test_a_class_too_rare_for_the_sample_is_still_a_class(book):
    table = book[["age"]].assign(y=np.where(book["claims"] > 0, "some", "none"))
    table.loc[len(table) - 6 :, "y"] = "fraud"
    study = rowkin.fit(table, "y", models="baseline", in_parts=True)
    assert set(study.problem.task.classes) == {"some", "none", "fraud"}


def test_what_needs_all_rows_is_refused_or_fitted_whole(book, monkeypatch):
    options = {"exposure": "years", "models": "baseline", "group": "region"}
    with pytest.raises(OptionError, match="a 'region' has about"):
        rowkin.fit(book, "claims", in_parts=True, **options)
    monkeypatch.setattr(sizes, "_FEWEST_ROWS_IN_PARTS", 1_000)
    monkeypatch.setattr(sizes, "_MOST_ROWS_WHOLE", 10_000)
    assert not rowkin.fit(book, "claims", **options).problem.in_parts
    monkeypatch.setattr("rowkin.runtime.limits.free_bytes", lambda: 1_000_000)
    with pytest.raises(DataError, match=r"too large for the free memory.*impute"):
        rowkin.fit(book, "claims", impute=True, **options)


def test_an_audit_counts_bad_rows_in_all_and_finds_copies_far_apart(book, monkeypatch):
    monkeypatch.setattr(sizes, "_FEWEST_ROWS_IN_PARTS", 1_000)
    monkeypatch.setattr(sizes, "_MOST_ROWS_WHOLE", 10_000)
    monkeypatch.setattr("rowkin.api.audit._MOST_MEASURED", 0)
    table = pd.concat([book, book[::4]], ignore_index=True).drop(columns="customer")
    table.loc[[1, 11_001], "years"] = -1
    audit = rowkin.audit(table, "claims", exposure="years")
    findings = {each.kind: each for each in audit.findings}
    assert audit.summary()["rows"] == 15_000
    assert findings["impossible_rows"].rows == (2, 11_002)
    n_sampled = len(audit.problem.table)
    assert f"a random {n_sampled:,} rows" in findings["in_parts"].message
    assert findings["duplicate_rows"].row_count == pytest.approx(n_sampled * 2 / 5, rel=0.15)


def test_a_word_among_the_last_numbers_of_a_file_is_named(book, tmp_path):
    table = book[["age", "years", "claims"]].astype({"age": object})
    table.loc[len(table) - 3, "age"] = "old"
    table.to_csv(tmp_path / "book.csv", index=False)
    with pytest.raises(DataError, match="row 11998 holds 'old'"):
        rowkin.fit(tmp_path / "book.csv", "claims", exposure="years", in_parts=True)
