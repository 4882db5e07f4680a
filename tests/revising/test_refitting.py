from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal
from sklearn.metrics import log_loss, mean_poisson_deviance

import rowkin
from rowkin import OptionError

YOUNG = {"age": {"under 25": 1.2}}


def prices(model, policies):
    return model.predict(policies)["prediction"].to_numpy()


def deviance(model, policies):
    return len(policies) * mean_poisson_deviance(policies["claims"], prices(model, policies))


def glm_around_the_young(policies, y, family, exposure=1.0):
    """statsmodels' fit of every other cell, with the young at 1.2 times the ages 25 to 49."""
    band = pd.cut(policies["age"], [0, 24, 49, 64, 99]).astype("str")
    cells = pd.get_dummies(policies[["area", "code", "fuel"]], drop_first=True)
    design = cells.assign(one=1, middle=band == "(49, 64]", old=band == "(64, 99]").astype(float)
    offset = np.log(1.2) * (policies["age"] < 25) + np.log(exposure)
    return sm.GLM(y, design, family, offset=offset).fit(tol=1e-12).fittedvalues


def test_the_free_cells_are_those_of_a_glm_with_the_lock_as_its_offset(model, policies, factors):
    revision = rowkin.revise(model, policies, edits=YOUNG)
    after = prices(revision, policies)
    before = prices(model, policies)
    poisson = sm.families.Poisson()
    assert_allclose(after, glm_around_the_young(policies, before, poisson, policies["years"]), 1e-4)
    on_claims = glm_around_the_young(policies, policies["claims"], poisson, policies["years"])
    assert_allclose(after, on_claims, 0.03)
    assert factors(revision, "age")["under 25"] == pytest.approx(1.2, rel=1e-12)
    assert factors(revision, "area")["Town"] > 1.1 * factors(model, "area")["Town"]
    assert after.sum() == pytest.approx(before.sum(), rel=1e-12)
    for name in ("age", "area", "code", "fuel"):
        (base,) = [label for label, value in factors(model, name).items() if value == 1]
        assert factors(revision, name)[base] == 1


@pytest.mark.parametrize("kind", ["gamma", "classes", "gaussian"])
def test_other_families_refit_by_their_own_deviance(kind, policies, model, fit_tables, random):
    mean = prices(model, policies) / policies["years"]
    y = {
        "gamma": random.gamma(5, 200 * mean),
        "classes": random.random(len(mean)) < mean / (1 + mean),
        "gaussian": 1e6 * random.normal(np.log(mean)),
    }[kind]
    table = policies.drop(columns=["claims", "years"]).assign(y=y)
    old = fit_tables(table, "y", **({} if kind == "classes" else {"family": kind}))
    scale = 1e6 if kind == "gaussian" else 1
    edits = {"age": {"under 25": scale * np.log(1.2) if kind == "gaussian" else 1.2}}
    revision = rowkin.revise(old, table, edits=edits)
    before, after = (each.predict(table).iloc[:, -1] / scale for each in (old, revision))
    family = {
        "gamma": sm.families.Gamma(sm.families.links.Log()),
        "classes": sm.families.Binomial(),
        "gaussian": sm.families.Gaussian(),
    }[kind]
    expected = glm_around_the_young(policies, before, family)
    assert_allclose(after, expected * before.sum() / expected.sum(), 1e-4, 1e-5)
    assert (revision.impact is None) == (kind == "gaussian")
    assert rowkin.report(revision).html
    if kind == "classes":
        added = 2 * len(y) * (log_loss(y, after) - log_loss(y, before))
        assert revision.cost.value == pytest.approx(added)


def test_unedited_tables_change_nothing(model, policies, simulate):
    revision = rowkin.revise(model, simulate(300, seed=5), edits=model.tariff.lookup)
    assert revision.entry is None
    assert revision.model.revisions is None
    assert_frame_equal(revision.tariff.lookup, model.tariff.lookup, check_exact=True)
    assert_array_equal(prices(revision, policies), prices(model, policies))
    assert "nothing changed" in rowkin.report(revision).page.verdict[0]


def test_a_tiny_edit_moves_no_price_by_more_than_itself(model, policies, factors):
    edits = {"area": {"Town": 1.001 * factors(model, "area")["Town"]}}
    change = rowkin.revise(model, policies, edits=edits).impact.rows["change"]
    assert 1e-4 < change.abs().max() < 1e-3


def test_the_costs_are_the_shapley_values_of_the_added_deviance(model, policies):
    each = {"age": {"under 25": 1.8}, "area": {"Town": 1.9}, "code": {"02": 1.2}}

    def cost(names):
        if not names:
            return 0
        revised = rowkin.revise(model, policies, edits={name: each[name] for name in names})
        return deviance(revised, policies) - deviance(model, policies)

    orders = list(permutations(each))
    costs = {frozenset(order[:n]): None for order in orders for n in range(4)}
    costs = {names: cost(names) for names in costs}
    edits = rowkin.revise(model, policies, edits=each).edits.set_index("table")
    assert edits["cost"].sum() == pytest.approx(costs[frozenset(each)])
    # Left out of a coalition, a cell is free and not held, so the two agree only roughly.
    for name in each:
        earlier = [frozenset(order[: order.index(name)]) for order in orders]
        shapley = np.mean([costs[names | {name}] - costs[names] for names in earlier])
        assert edits["cost"][name] == pytest.approx(shapley, abs=0.04 * edits["cost"].sum())


def test_a_merge_or_a_split_is_not_charged_with_the_answer_to_another_edit(model, policies):
    ages = {"50 and over": None, "under 21": None, "21 to 24": None}
    alone = rowkin.revise(model, policies, edits={"age": ages}).edits["cost"]
    beside = rowkin.revise(model, policies, edits={"age": ages, "area": {"Town": 1.3}}).edits
    assert_allclose(beside.query("table == 'age'")["cost"], alone, atol=0.03 * alone.sum())


def test_a_revision_into_the_models_own_folder_spoils_neither_model(model, policies, cli):
    model.save("model.rowkin")
    policies.head(500).to_csv("policies.csv", index=False)
    lookup = model.tariff.lookup
    lookup.loc[lookup["level"] == "Town", "factor"] = 1.3
    lookup.to_csv("rating_tables.csv", index=False)
    assert cli("revise model.rowkin policies.csv --edits rating_tables.csv --out .").status == 0
    old, new = rowkin.load("model.rowkin"), rowkin.load("model.new.rowkin")
    assert (old.revisions, len(new.revisions.log)) == (None, 1)
    assert old.fingerprints is not None
    assert new.fingerprints is not None


def test_an_edits_price_change_is_that_of_its_rows(model, policies):
    revision = rowkin.revise(model, policies, edits=YOUNG)
    young = policies[policies["age"] < 25]
    expected = prices(revision, young).sum() / prices(model, young).sum() - 1
    assert revision.edits["price_change"].item() == pytest.approx(expected)


def test_a_second_revision_keeps_the_locks_and_the_log(model, policies, factors, tmp_path):
    rowkin.revise(model, policies, edits=YOUNG, note="First").save(tmp_path / "first.rowkin")
    first = rowkin.load(tmp_path / "first.rowkin")
    tables = first.tariff.tables
    tables["area"].loc[tables["area"]["area"] == "Town", "factor"] = 1.3
    second = rowkin.revise(first, policies, edits=tables, note="Second")
    assert factors(second, "age")["under 25"] == pytest.approx(1.2, rel=1e-12)
    assert [(entry.note, len(entry.edits)) for entry in second.model.revisions.log] == [
        ("First", 1),
        ("Second", 1),
    ]
    at_once = rowkin.revise(model, policies, edits=YOUNG | {"area": {"Town": 1.3}})
    assert_allclose(prices(second, policies), prices(at_once, policies), 1e-4)
    assert "Revision 1" in rowkin.report(second).html


@pytest.mark.parametrize(
    "release", [{"edits": {}, "unlock": "age"}, {"edits": {"age": {"under 25": None}}}]
)
def test_releasing_a_lock_returns_to_the_fit(release, model, policies):
    first = rowkin.revise(model, policies, edits=YOUNG)
    released = rowkin.revise(first, policies, **release)
    assert released.edits["kind"].tolist() == ["released"]
    assert_allclose(prices(released, policies), prices(model, policies), 1e-4)
    assert released.entry.cost == pytest.approx(-first.entry.cost, rel=1e-3)


def test_edits_made_in_the_first_file_lock_only_what_was_typed(model, policies):
    first = rowkin.revise(model, policies, edits=YOUNG)
    lookup = model.tariff.lookup
    lookup.loc[lookup["to"] == "25.0", "factor"] = 1.2
    lookup.loc[lookup["level"] == "Town", "factor"] = 1.3
    second = rowkin.revise(first, policies, edits=lookup)
    assert second.edits["cell"].tolist() == ["Town"]
    assert "earlier_file" in [each.kind for each in second.findings]


def test_a_base_rate_sets_the_level_and_the_level_lasts(model, policies, factors):
    base = model.tariff.tables["(base)"]["factor"].item()
    raised = rowkin.revise(model, policies, edits={"(base)": 1.1 * base})
    assert_allclose(prices(raised, policies), 1.1 * prices(model, policies))
    assert raised.entry.total_change == pytest.approx(0.1)
    assert_frame_equal(raised.tariff.tables["age"], model.tariff.tables["age"])
    later = rowkin.revise(raised, policies, edits=YOUNG)
    assert prices(later, policies).sum() == pytest.approx(1.1 * prices(model, policies).sum())
    both = rowkin.revise(model, policies, edits=YOUNG | {"(base)": 0.5})
    assert both.tariff.tables["(base)"]["factor"].item() == pytest.approx(0.5)
    assert factors(both, "area") == pytest.approx(factors(later, "area"), rel=1e-4)


def test_a_value_in_a_base_cell_moves_the_others_against_it(model, policies, factors):
    revision = rowkin.revise(model, policies, edits={"area": {"Farm": 0.8}})
    expected = {label: value / 0.8 for label, value in factors(model, "area").items()}
    assert factors(revision, "area") == pytest.approx(expected | {"Farm": 1})
    assert [each.kind for each in revision.findings] == ["base_cell_edited"]
    assert revision.edits[["cell", "after"]].to_numpy().tolist() == [["Farm", pytest.approx(0.8)]]
    assert prices(revision, policies).sum() == pytest.approx(prices(model, policies).sum())


@pytest.mark.parametrize("moves_base_rate", [False, True])
def test_dividing_a_table_by_another_cell_only_rebases_it(
    moves_base_rate, model, policies, factors
):
    tables = model.tariff.tables
    town = factors(model, "area")["Town"]
    tables["area"]["factor"] /= town
    tables["(base)"]["factor"] *= town if moves_base_rate else 1
    revision = rowkin.revise(model, policies, edits=tables)
    assert revision.edits["kind"].tolist() == ["rebased"]
    assert_allclose(prices(revision, policies), prices(model, policies), 1e-9)
    assert factors(rowkin.revise(revision, policies, edits=YOUNG), "area")["Town"] == 1


def test_without_a_refit_only_the_base_rate_moves(model, policies, factors):
    revision = rowkin.revise(model, policies, edits=YOUNG, refit=False)
    assert factors(revision, "age") == pytest.approx(factors(model, "age") | YOUNG["age"])
    assert factors(revision, "area") == factors(model, "area")
    assert prices(revision, policies).sum() == pytest.approx(prices(model, policies).sum())


def test_a_locked_table_stays_while_the_others_answer(model, policies, factors):
    revision = rowkin.revise(model, policies, edits=YOUNG, lock="area")
    assert factors(revision, "area") == pytest.approx(factors(model, "area"), rel=1e-12)
    assert factors(revision, "age")["65 and over"] != pytest.approx(
        factors(model, "age")["65 and over"]
    )
    assert revision.edits["kind"].tolist() == ["set", "locked"]
    later = rowkin.revise(revision, policies, edits={"age": {"under 25": 1.1}})
    assert factors(later, "area") == pytest.approx(factors(model, "area"), rel=1e-12)
    with pytest.raises(OptionError, match="Did you mean 'area'"):
        rowkin.revise(model, policies, edits=YOUNG, lock="aera")


def test_a_split_band_learns_from_the_claims(model, policies, factors):
    edits = {"age": {"25 to 34": None, "35 to 49": None, "50 to 57": None, "58 to 64": None}}
    revision = rowkin.revise(model, policies, edits=edits)
    ages = factors(revision, "age")
    assert ages["25 to 34"] / ages["35 to 49"] == pytest.approx(1.4 / 0.85, rel=0.1)
    assert ages["50 to 57"] / ages["58 to 64"] == pytest.approx(1, rel=0.05)
    assert revision.entry.cost < -50
    # What was learned lasts, with or without the claims.
    unlabelled = policies.drop(columns="claims")
    later = factors(rowkin.revise(revision, unlabelled, edits={"fuel": {"diesel": 1.2}}), "age")
    assert later == pytest.approx(ages, rel=0.01)
    blind = rowkin.revise(model, unlabelled, edits=edits)
    assert blind.cost is None
    assert "no_outcomes" in [each.kind for each in blind.findings]


def test_a_pair_cannot_undo_an_edit(paired, factors):
    model, table = paired
    revision = rowkin.revise(model, table, edits={"fuel": {"diesel": 1.0}})
    assert factors(revision, "area × fuel") == factors(model, "area × fuel")
    farm = table[table["area"] == "Farm"].head(1)
    diesel, other = (prices(revision, farm.assign(fuel=each)) for each in ("diesel", "None"))
    old_diesel, old_other = (prices(model, farm.assign(fuel=each)) for each in ("diesel", "None"))
    assert diesel / other == pytest.approx(
        old_diesel / old_other / factors(model, "fuel")["diesel"]
    )


def test_a_pairs_cell_is_locked_and_its_columns_answer(paired, factors):
    model, table = paired
    revision = rowkin.revise(model, table, edits={"area × fuel": {("Town", "diesel"): 1.1}})
    rows = pd.concat(
        [table.head(1).assign(area=a, fuel=f) for a in ("Town", "Farm") for f in ("diesel", "None")]
    )

    def interaction(of):
        return np.prod(prices(of, rows) ** [1, -1, -1, 1])

    old = next(v for k, v in factors(model, "area × fuel").items() if "Town" in k and "diesel" in k)
    assert interaction(revision) == pytest.approx(interaction(model) * 1.1 / old)
    assert factors(revision, "area")["Town"] != pytest.approx(
        factors(model, "area")["Town"], rel=0.02
    )


def test_bands_that_only_rose_still_do_and_a_twin_that_undoes_an_edit_is_named(
    fit_tables, factors, random
):
    n_rows = 20_000
    age = random.integers(18, 80, n_rows)
    is_flagged = np.where(
        random.random(n_rows) < 0.95, (age >= 50) & (age < 65), random.random(n_rows) < 0.5
    )
    rate = np.select([age < 25, age < 50, age < 65], [1, 1.3, 1.6], 1.9) * np.where(
        is_flagged, 1.5, 1
    )
    table = pd.DataFrame(
        {
            "policy": range(n_rows),
            "age": age,
            "flag": np.where(is_flagged, "on", "off"),
            "years": 1.0,
        }
    ).assign(claims=random.poisson(rate))
    model = fit_tables(table, tables={"monotone": {"age": "increasing"}})
    revision = rowkin.revise(model, table, edits={"flag": {"on": 1.0}})
    ages = list(factors(revision, "age").values())
    assert ages == pytest.approx(sorted(ages))
    assert ages[-1] == pytest.approx(ages[-2])
    (finding,) = [each for each in revision.findings if each.kind == "edit_taken_back"]
    assert "lock='age'" in finding.message


def test_nothing_of_the_fit_passes_for_the_revised_tariff(model, policies, simulate):
    revision = rowkin.revise(model, policies, edits=YOUNG)
    assert revision.tariff.lookup[["low", "high"]].isna().all(axis=None)
    assert "revised by judgement" in revision.tariff.instructions[-1]
    with pytest.raises(OptionError, match="A revised model has no interval"):
        revision.predict(policies, interval=0.9)
    later = simulate(2_000, seed=1)
    evaluation = rowkin.evaluate(revision, later, recalibrate="slope")
    assert "revised" in [each.kind for each in evaluation.findings]
    # A later refit keeps the new slope.
    moved = evaluation.recalibrated
    fuel = moved.tariff.tables["fuel"].set_index("fuel")["factor"]
    again = rowkin.revise(moved, policies, edits={"fuel": {"diesel": 1.001 * fuel["diesel"]}})
    assert_allclose(prices(again, policies), prices(moved, policies), 2e-3)


def test_editing_a_results_frame_changes_nothing(model, policies):
    revision = rowkin.revise(model, policies, edits=YOUNG)
    for read in (
        lambda: revision.tariff.tables["age"],
        lambda: revision.tariff.lookup,
        lambda: revision.edits,
        lambda: revision.impact.rows,
        lambda: revision.impact.segments,
    ):
        frame, kept = read(), read().copy()
        frame.loc[:, frame.select_dtypes(float).columns] = 9.0
        assert_frame_equal(read(), kept)
