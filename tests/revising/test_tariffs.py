"""Each kind of tariff that a model file may hold."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rowkin
from rowkin import DataError, OptionError

FORMATS = Path(__file__).parent.parent / "formats"


def prices(model, policies, **options):
    return model.predict(policies, **options).iloc[:, -1].to_numpy()


@pytest.mark.parametrize("name", ["poisson", "gamma", "premium", "notation", "recall", "counts"])
def test_a_file_of_the_first_format_is_revised(name, tmp_path):
    model = rowkin.load(FORMATS / "1" / f"{name}.rowkin")
    rows = pd.concat([pd.read_csv(FORMATS / "1" / f"{name}.csv")] * 5, ignore_index=True)
    for suffix in ("csv", "xlsx"):
        model.tariff.save(tmp_path / f"tables.{suffix}")
        same = rowkin.revise(model, rows, edits=tmp_path / f"tables.{suffix}")
        assert same.entry is None
    before = prices(model, rows, use=model.tariff_model)
    assert_array_equal(prices(same, rows), before)
    lookup = model.tariff.lookup
    lookup.iloc[-1, lookup.columns.get_loc("low") - 1] += 0.25
    revision = rowkin.revise(model, rows, edits=lookup)
    assert len(revision.edits) == 1
    revision.save(tmp_path / "model.rowkin")
    assert rowkin.load(tmp_path / "model.rowkin").revisions.log[0].edits[0].is_locked


@pytest.mark.parametrize(
    ("name", "message"), [("1/gaussian", "no rating tables"), ("1/classes", "several classes")]
)
def test_a_model_without_one_tariff_is_refused(name, message):
    with pytest.raises(OptionError, match=message):
        rowkin.revise(FORMATS / f"{name}.rowkin", FORMATS / f"{name}.csv", edits={})


def test_dates_logs_ranks_and_gaps_are_edited_in_the_users_own_terms(fit_tables, factors, random):
    n_rows = 6_000
    day = random.integers(0, 700, n_rows)
    table = pd.DataFrame(
        {
            "policy": range(n_rows),
            "age": random.integers(18, 80, n_rows),
            "start": pd.Timestamp("2020-01-01") + pd.to_timedelta(day, "D"),
            "value": random.lognormal(9, 1, n_rows).round(),
            "size": pd.Categorical.from_codes(
                random.integers(0, 3, n_rows), ["S", "M", "L"], ordered=True
            ),
            "km": random.uniform(0, 30, n_rows),
            "power": random.integers(40, 200, n_rows),
        }
    )
    table.loc[random.random(n_rows) < 0.1, "km"] = np.nan
    y = day / 300 + np.log(table["value"]) + table["size"].cat.codes + table["km"].fillna(50) / 20
    table["y"] = 10 + random.normal(y + table["power"] / 50)
    model = fit_tables(table, "y", log="value", bands={"power": (80, 120)})
    for edits in (model.tariff.lookup, model.tariff.tables):
        assert rowkin.revise(model, table, edits=edits).entry is None
    edits = {
        "start": {"2020-03-01 to under 2020-04-01": 7},
        "value": {"5000 to under 6000": 8},
        "size": {"S, M": None},
        "km": {"(empty)": 9},
        "power": {"80 and over": None},
    }
    revision = rowkin.revise(model, table, edits=edits, refit=False)
    assert {"S, M", "L"} <= set(factors(revision, "size"))
    assert list(factors(revision, "power")) == ["under 80", "80 and over"]
    moved = prices(revision, table) - prices(model, table)
    is_edited = (
        table["start"].between("2020-03-01", "2020-03-31")
        | table["value"].between(5000, 5999)
        | table["km"].isna()
    )
    assert_array_equal(moved > np.median(moved) + 3, is_edited)
    with pytest.raises(DataError, match="only in bands that end at 80, 120"):
        rowkin.revise(model, table, edits={"power": {"under 90": 1}})


@pytest.fixture(scope="module")
def zoned(fit_tables):
    """Postcodes within counties, and claims that rise by a tenth each year."""
    random = np.random.default_rng(0)
    n_rows = 20_000
    postcode = random.integers(0, 400, n_rows)
    table = pd.DataFrame(
        {
            "policy": range(n_rows),
            "age": random.integers(18, 80, n_rows),
            "postcode": [f"{each:05d}" for each in postcode],
            "county": [f"C{each // 20}" for each in postcode],
            "year": random.integers(2018, 2024, n_rows),
            "years": 1.0,
        }
    )
    risk = random.normal(0, 0.4, 20)[postcode // 20] + random.normal(0, 0.3, 400)[postcode]
    table["claims"] = random.poisson(
        np.exp(risk) * 1.1 ** (table["year"] - 2018) * np.where(table["age"] < 25, 2, 1)
    )
    options = {"parents": {"postcode": "county"}, "time": "year", "zones": {"postcode": 6}}
    return fit_tables(table, tables=options), table


def test_zones_are_edited_merged_and_given_other_members(zoned, factors, tmp_path):
    model, table = zoned
    model.tariff.save(tmp_path / "tables.xlsx")
    assert rowkin.revise(model, table, edits=tmp_path / "tables.xlsx").entry is None
    groups = model.tariff.groups
    listed = groups[groups["column"] == "postcode"].set_index("level")["group"]
    first, second, moved, alone = (listed.index[listed == f"(zone {n})"][0] for n in (1, 2, 5, 6))
    groups.loc[groups["level"] == moved, "group"] = "zone 1"
    # A spreadsheet drops the zeros.
    groups["level"] = groups["level"].str.replace(r"^0+(?=\d)", "", regex=True)
    edits = {"postcode": {"(zone 1), (zone 2)": None, alone: 9.0}}
    revision = rowkin.revise(model, table, edits=[edits, groups])
    rows = pd.concat([table.head(1)] * 4).assign(postcode=[first, second, moved, alone])
    *merged, own = prices(revision, rows)
    assert merged == pytest.approx([merged[0]] * 3)
    assert own / merged[0] == pytest.approx(9 / factors(revision, "postcode")["(zone 1)"])
    # An unknown postcode is still placed by its county.
    unknown = table.drop_duplicates("county").assign(postcode="99999")
    assert np.corrcoef(prices(revision, unknown), prices(model, unknown))[0, 1] > 0.95
    revision.tariff.save(tmp_path / "again.xlsx")
    assert rowkin.revise(revision, table, edits=tmp_path / "again.xlsx").entry is None
    groups.loc[groups["column"] == "county", "group"] = "(zone 1)"
    with pytest.raises(DataError, match="only a listed level can move"):
        rowkin.revise(model, table, edits=groups)


def test_an_edited_trend_changes_only_later_periods(zoned, factors):
    model, table = zoned
    revision = rowkin.revise(model, table, edits={"(trend)": {"(per unit)": 1.02}})
    assert_allclose(prices(revision, table), prices(model, table))
    one, two = prices(revision, pd.concat([table.head(1)] * 2).assign(year=[2025, 2026]))
    assert two / one == pytest.approx(1.02)
    later = rowkin.revise(revision, table, edits={"age": {"under 25": 1.5}})
    assert factors(later, "(trend)") == factors(revision, "(trend)")
    past = next(iter(factors(model, "(trend)")))
    with pytest.raises(DataError, match="past period"):
        rowkin.revise(model, table, edits={"(trend)": {past: 0.123}})


def test_each_peril_is_revised_alone_with_or_without_its_claims(policies, random, cli, results):
    owners = policies.loc[policies.index.repeat(policies["claims"])]
    claims = owners[["policy"]].assign(
        cost=random.gamma(3, 300, len(owners)).round(2),
        peril=random.choice(["Fire", "Theft"], len(owners)),
    )
    table = policies.drop(columns="claims")
    made = rowkin.premium(
        table,
        claims,
        id="policy",
        amount="cost",
        exposure="years",
        peril="peril",
        effort="quick",
        jobs=1,
    )
    made.save("model.rowkin")
    table.to_csv("policies.csv", index=False)
    claims.to_csv("claims.csv", index=False)
    lookup = made.tariff.lookup
    lookup.loc[(lookup["table"] == "Theft: area") & (lookup["level"] == "Town"), "factor"] = 2.5
    lookup.to_csv("edits.csv", index=False)
    line = "revise model.rowkin policies.csv --edits edits.csv"
    assert cli(f"{line} --claims claims.csv --out with").status == 0
    blind = rowkin.revise("model.rowkin", table, edits="edits.csv")
    old, new, other = (
        rowkin.predict(each, table, perils=True).select_dtypes(float)
        for each in (made, "with/model.rowkin", blind)
    )
    assert_allclose(new, other)
    assert_allclose(new.sum(), old.sum())
    assert_array_equal(new.filter(like="Fire"), old.filter(like="Fire"))
    assert_allclose(pd.read_csv("with/impact.csv")["after"], new["prediction"])
    assert results("with")["cost"]["value"] == pytest.approx(blind.entry.cost, rel=0.5)
    assert blind.model.filing is not None
    rises = blind.impact.moves["rises"]
    assert rises.is_exact
    assert rises.drivers.index[0] == "area"
    assert rises.drivers["change"]["(base rates and trend)"] == pytest.approx(0, abs=0.02)
