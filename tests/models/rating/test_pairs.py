from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

import rowkin
from rowkin.models import RatingTables, RatingTablesClassifier

DETAILS = pytest.mark.parametrize("detail", ["standard", "fine"])


def numbers(random, n_rows, n_columns):
    return pd.DataFrame(random.normal(size=(n_rows, n_columns))).add_prefix("x")


def pairs_of(model):
    return {name for name in model.tables_ if "×" in name}


def all_products(X):
    return sum(X[first] * X[second] for first, second in combinations(X, 2)) / 3


@pytest.mark.parametrize("n_columns", [30, 130])
def test_pairs_are_found_among_columns_that_do_nothing_alone(n_columns, random):
    X = numbers(random, 1_500, n_columns)
    truth = X.iloc[:, :10].sum(axis=1) / 2 + np.sign(X["x17"] * X["x28"]) + X["x12"] * X["x21"]
    model = RatingTables().fit(X, truth + random.normal(size=len(X)))
    assert pairs_of(model) == {"x17 × x28", "x12 × x21"}
    assert len(model.tables_["x17 × x28"]) <= 12 < len(model.tables_["x12 × x21"]) <= 80


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma"])
def test_fine_tables_follow_many_pairs_more_closely(family, random):
    X, new = (pd.DataFrame(random.uniform(-1.5, 1.5, (3_000, 6))).add_prefix("x") for _ in "ab")
    effect = all_products(X)
    y = {
        "gaussian": effect + random.normal(size=len(X)),
        "poisson": random.poisson(np.exp(effect)),
        "gamma": random.exponential(np.exp(effect)),
    }[family]
    standard, fine = (
        RatingTables(family=family, detail=detail).fit(X, y) for detail in ("standard", "fine")
    )
    errors = [np.std(each.predict_link(new)[:, 0] - all_products(new)) for each in (standard, fine)]
    assert len(pairs_of(standard)) <= 8
    assert len(pairs_of(fine)) == 15
    assert errors[1] < 0.6 * errors[0]
    assert standard.tariff_.lookup.query("exposure > 0")["low"].notna().all()
    assert fine.tariff_.lookup["low"].isna().all()
    assert "The intervals are empty" in fine.tariff_.instructions[-1]


def test_a_smooth_pair_serves_several_classes(random):
    X = numbers(random, 2_000, 3)
    product = X["x0"] * X["x1"]
    truth = softmax(np.column_stack([product, -product, X["x2"]]), axis=1)
    y = random.multinomial(1, truth).argmax(axis=1)
    model = RatingTablesClassifier(detail="fine").fit(X, y)
    assert np.abs(model.predict_proba(X) - truth).mean() < 0.05


@DETAILS
def test_noise_gets_no_pair_though_some_rows_are_far_noisier(detail):
    found = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        X = numbers(random, 800, 6)
        y = X["x0"] + np.exp(0.4 * X["x0"]) * random.standard_t(3, len(X))
        found += pairs_of(RatingTables(detail=detail).fit(X, y))
    assert len(found) <= 1


def test_fine_tables_obey_the_options(random):
    X = numbers(random, 2_000, 5)
    y = all_products(X) + X["x0"] + X["x1"] + random.normal(size=len(X))
    X = X.assign(idle=random.normal(size=len(X)), imposed=random.normal(size=len(X)))
    options = {
        "monotone": {"x0": "increasing"},
        "bands": {"x1": [-1, 0, 1]},
        "offset": "imposed",
        "forced_pairs": ["x2:idle"],
        "forbidden_pairs": ["x3:x4"],
    }
    model = RatingTables(detail="fine", **options).fit(X, y + X["imposed"])
    assert {"x2 × idle", "x1 × x2"} <= pairs_of(model)
    assert not [name for name in pairs_of(model) if "x0" in name or name == "x3 × x4"]
    assert (np.diff(model.predict(X.iloc[[0] * 50].assign(x0=np.linspace(-3, 3)))) >= 0).all()
    lookup = model.tariff_.lookup
    assert set(lookup.query("column == 'x1'")["from"].dropna().astype(float)) == {-1, 0, 1}
    assert_allclose(model.predict(X.assign(imposed=X["imposed"] + 1)), model.predict(X) + 1)
    limited = RatingTables(detail="fine", pairs=2, **options).fit(X, y + X["imposed"])
    assert len(pairs_of(limited)) == 3


@DETAILS
def test_no_cell_tells_of_a_single_row(detail, random):
    X = numbers(random, 600, 2).assign(
        grade=random.geometric(0.3, 600), kind=random.choice(list("abc"), 600), flag=0
    )
    y = X["x0"] * X["x1"] + X["grade"] + X["x0"] + (X["kind"] == "a")
    y += random.normal(0, 0.3, len(X))
    X.loc[0, ["kind", "flag"]] = "alone", 1
    X.loc[1, "x0"] = np.nan
    y[0] += 4
    model = RatingTables(detail=detail).fit(X, y)
    assert "x0 × x1" in model.tables_
    assert "flag" not in model.tables_
    exposures = pd.concat(model.tables_.values())["exposure"]
    assert not exposures.between(0.1, 4.9).any()
    kinds = model.tables_["kind"].set_index("kind")["effect"]
    assert kinds.min() < kinds["(other)"] < kinds.max()


def test_a_fine_study_is_saved_explained_and_drawn(random, tmp_path):
    X = numbers(random, 500, 3)
    table = X.assign(y=3 * all_products(X) + X["x0"] + random.normal(size=len(X)))
    study = rowkin.fit(table, "y", models="tables", options={"tables": {"detail": "fine"}}, jobs=1)
    rowkin.write(study, tmp_path)
    predicted = rowkin.predict(tmp_path / "model.rowkin", X)["prediction"]
    found = rowkin.explain(tmp_path / "model.rowkin", X, jobs=1).contributions
    assert_allclose(found.drop(columns="prediction").sum(axis=1), predicted)
    page = (tmp_path / "report.html").read_text()
    assert "Table: x0 × x1" in page
    assert "The intervals are empty" in page


def test_a_premium_with_one_fine_part_has_no_intervals(random):
    policies = numbers(random, 3_000, 2).assign(id=np.arange(3_000), years=1.0)
    counts = random.poisson(np.exp(0.3 * policies["x0"] * (1 + policies["x1"]) - 1))
    claims = policies.loc[policies.index.repeat(counts)].reset_index(drop=True)
    claims = claims[["id"]].assign(cost=random.exponential(np.exp(claims["x0"])))
    roles = {"id": "id", "amount": "cost", "exposure": "years"}
    made = rowkin.premium(policies, claims, frequency=RatingTables(detail="fine"), **roles)
    assert made.severity.has_intervals
    assert made.tariff.lookup["low"].isna().all()
