import numpy as np
import pandas as pd
import pytest

import rowkin

N_PEOPLE = 150


@pytest.fixture
def visits(random):
    """Each patient's outcome is a coin's, and their build gives them away."""
    people = pd.DataFrame(
        {
            "who": np.arange(N_PEOPLE),
            "age": random.integers(30, 85, N_PEOPLE),
            "height": random.normal(170, 9, N_PEOPLE).round(),
            "sex": random.choice(["F", "M"], N_PEOPLE),
            "ill": random.random(N_PEOPLE) < 0.5,
        }
    )
    table = people.loc[people.index.repeat(random.integers(2, 7, N_PEOPLE))]
    table = table.assign(pulse=random.normal(70, 9, len(table)).round(1))
    return table.sample(frac=1, random_state=0, ignore_index=True)


def keeps_together(problem, entity):
    return pd.Series(problem.outcome.group).groupby(entity.to_numpy()).nunique().max() == 1


@pytest.mark.parametrize("name", ["Patient ID", "x1", "shop"])
@pytest.mark.parametrize("spell", [lambda who: f"n{who}", lambda who: 7_919 * who % 100_003])
def test_subjects_with_one_outcome_are_grouped_whatever_the_id(name, spell, visits, screened):
    table = visits.assign(**{name: visits["who"].map(spell)}).drop(columns="who")
    problem = screened(table)
    assert problem.roles.group == name
    assert list(problem.frame) == ["age", "height", "sex", "pulse"]
    assert keeps_together(problem, visits["who"])


@pytest.mark.parametrize("columns", [[], ["who"]])
def test_coin_flips_score_as_chance_with_or_without_an_id(columns, visits):
    study = rowkin.fit(visits.drop(columns=columns), "ill", models="forest", jobs=1)
    assert study.scores["auc"].low < 0.55


def test_rows_with_no_id_are_matched_by_their_columns_unless_one_is_kept(visits, screened):
    table = visits.drop(columns="who")
    problem = screened(table)
    assert keeps_together(problem, visits["who"])
    assert list(problem.frame) == ["age", "height", "sex", "pulse"]
    assert not keeps_together(screened(table, keep="height"), visits["who"])


def test_a_dropped_id_still_groups_and_a_kept_one_does_not(visits, screened):
    assert screened(visits, drop="who").roles.group == "who"
    kept = screened(visits, keep="who")
    assert "who" in kept.frame
    assert not keeps_together(kept, visits["who"])


def test_ids_given_to_the_cases_first_are_ids(visits, screened):
    rank = (visits["who"] + N_PEOPLE * visits["ill"]).rank(method="dense")
    assert screened(visits.assign(who=rank)).roles.group == "who"


def test_a_second_identifier_that_repeats_is_the_group(clean, screened):
    table = clean.assign(visit_id=np.arange(900), case_id=np.arange(900) * 2 // 3)
    assert screened(table).roles.group == "case_id"


def test_repeated_measures_of_a_varying_outcome_are_grouped(visits, random, screened):
    table = visits.assign(
        visit=visits.groupby("who").cumcount(), ill=random.normal(size=len(visits))
    )
    assert screened(table).roles.group == "who"


@pytest.mark.parametrize(("name", "n_levels"), [("x1", 40), ("x1", 150), ("postcode", 300)])
def test_a_shared_category_with_attributes_stays_an_input(name, n_levels, clean, random, screened):
    level = random.integers(n_levels, size=900)
    density, income, effect = random.normal(size=(3, n_levels))[:, level]
    table = clean.assign(density=density, income=income, ill=effect + random.normal(0, 1.5, 900))
    problem = screened(table.assign(**{name: [f"c{each}" for each in level]}))
    assert not problem.left_out.keys() - {"ill"}
    assert len(np.unique(problem.outcome.group)) == 900


def test_finer_classes_of_the_target_are_a_leak_and_no_group(clean, random, screened):
    diagnosis = random.integers(8, size=900) + 8 * clean["ill"]
    problem = screened(clean.assign(diagnosis=[f"d{each}" for each in diagnosis]))
    assert problem.left_out["diagnosis"] == "gives the target away"


def test_the_ages_of_a_life_table_stay_an_input(random, screened):
    table = pd.DataFrame([(x, t) for x in range(20, 90) for t in range(6)], columns=["x", "t"])
    table["ill"] = table["x"] / 10 + random.normal(size=len(table))
    assert "x" in screened(table).frame


def test_an_audit_measures_the_harm_of_parting_subjects(visits):
    audit = rowkin.audit(visits, "ill")
    kinds = [each.kind for each in audit.findings]
    harm = audit.harms[kinds.index("repeated_entities")]
    assert harm.mended.high < harm.flawed.low


def test_a_column_that_may_be_either_is_reported(clean, random, audited):
    level = random.integers(40, size=900)
    size, rent = random.normal(size=(2, 40))[:, level]
    table = clean.assign(unit=[f"u{each}" for each in level], size=size, rent=rent)
    (finding,) = audited(table)["repeated_entities"]
    assert "group='unit'" in finding.message
