from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from benchmarks.honesty.nodes import attributes, snowball
from rowkin import InputError
from rowkin.api.inputs import screened
from rowkin.data.examples import community
from rowkin.network import propagate_labels
from rowkin.reporting.sections.network import joint_importance_sentences, network_sentences
from rowkin.reporting.sections.verdict import study_verdict

PEOPLE, EDGES = community(700)


def fit(people=PEOPLE, edges=EDGES, **options):
    return rowkin.fit(
        people,
        "adopted",
        **{"id": "person", "edges": edges, "models": "glm,collective,blend"} | options,
    )


@pytest.fixture(scope="module")
def study():
    return fit()


def test_the_network_adds_and_the_controls_show_how(study):
    auc = {name: scores["auc"].value for name, scores in study.network.controls.items()}
    assert auc["full"] > auc["attributes only"] + 0.1 > auc["degree only"]
    assert study.network.homophily.low > study.network.by_chance
    assert study.network.saved.low > 0
    assert "By the share of nodes labelled" in rowkin.report(study).figures
    assert study.models["collective"].scores["auc"].value > auc["attributes only"] + 0.1


def test_an_attribute_that_leads_only_each_column_of_the_network_is_set_against_them_all(study):
    overview = study.overview
    age = overview.subject.columns.index("age")

    def sentences(share_of_age):
        shares = np.ones_like(overview.found.shares)
        shares[:, age] = share_of_age
        changed = replace(overview, found=replace(overview.found, shares=shares))
        return joint_importance_sentences(replace(study, overview=changed))

    n_others = len(overview.subject.columns) - 1
    assert f"count {n_others / 2:.1f} times as much as age" in sentences(2)[0]
    assert not sentences(0.5)
    assert not sentences(n_others)


def test_a_saved_model_gives_the_same_for_any_rows_and_ignores_their_labels(study, tmp_path):
    study.save(tmp_path / "model")
    rows = PEOPLE[PEOPLE["adopted"].isna()]
    for table in (rows, rows[::-7].assign(adopted="yes")):
        found = rowkin.predict(tmp_path / "model", table)["p_yes"]
        assert_allclose(found, study.predictions["p_yes"][found.index], atol=1e-5)
    shares = study.explain(rows, use="glm").contributions
    assert "adopted = yes among neighbours" in shares
    assert not shares["collective vote for adopted = yes"].any()


def test_rows_are_joined_by_id_whatever_the_order_of_the_edges(study):
    turned = EDGES.sample(frac=1, random_state=0).set_axis(["to", "from"], axis=1)
    assert_allclose(fit(edges=turned).predictions["p_yes"], study.predictions["p_yes"])


def test_random_labels_score_as_chance(random):
    noise = fit(
        PEOPLE.assign(adopted=random.random(len(PEOPLE)) < 0.4), models="glm,boosted,collective"
    )
    assert noise.leaderboard["auc"].between(0.4, 0.59).all()


def test_a_grown_graph_places_a_new_node_and_another_graph_is_kept_apart(study, cli):
    newcomers = pd.DataFrame({"person": ["keen", "cool"], "age": 40})
    ranked = study.predictions.sort_values("p_yes")["person"]
    friends = pd.DataFrame(
        {"source": ["keen"] * 8 + ["cool"] * 8, "target": [*ranked[-8:], *ranked[:8]]}
    )
    study.save("model")
    newcomers.to_csv("new.csv", index=False)
    pd.concat([EDGES, friends]).to_csv("edges.csv", index=False)
    assert cli("predict model new.csv --edges edges.csv --out p.csv").status == 0
    assert pd.read_csv("p.csv")["p_yes"].round().tolist() == [1, 0]
    assert study.predict(newcomers).attrs["findings"][0].kind == "unknown_nodes"
    people, edges = community(700, seed=1)
    found = study.predict(people, edges=edges)
    assert "new_network" in {each.kind for each in found.attrs["findings"]}
    assert found["p_yes"].corr(people["age"]) < -0.3


def test_counts_gain_from_a_network_too(random):
    rate = np.exp(
        PEOPLE["person"]
        .map(propagate_labels(EDGES, PEOPLE.set_index("person")["adopted"]).probabilities["yes"])
        .fillna(0.5)
        * 4
    )
    people = PEOPLE.assign(
        years=random.uniform(0.5, 2, 700),
        adopted=lambda table: random.poisson(rate * table["years"]),
    )
    found = fit(people, exposure="years", models="glm", seeds=1)
    assert (
        found.network.controls["full"]["deviance"].value
        < found.network.controls["attributes only"]["deviance"].value
    )


def test_repeated_unknown_and_wrong_ids_are_named():
    known = PEOPLE.dropna()
    kinds = {
        each.kind: each.rows
        for each in fit(pd.concat([PEOPLE[5:], known[-1:].assign(age=1)]), models="glm").findings
    }
    assert kinds["duplicate_rows"] == (696,)
    assert "unknown_nodes" in kinds
    with pytest.raises(InputError, match="different values of 'adopted'"):
        fit(pd.concat([PEOPLE, known[:1].assign(adopted="maybe")]))
    with pytest.raises(InputError, match="say id='person'"):
        fit(PEOPLE.assign(row=range(700)), id="row")


def test_a_newcomer_needs_only_its_own_edges(study):
    newcomer = pd.DataFrame({"person": ["new"], "age": 40})
    friends = pd.DataFrame({"source": "new", "target": PEOPLE["person"][:5]})
    whole = study.predict(newcomer, edges=pd.concat([EDGES, friends]))
    assert_allclose(study.predict(newcomer, edges=friends)["p_yes"], whole["p_yes"], atol=1e-6)
    with pytest.raises(InputError, match="fitted on undirected edges"):
        study.predict(newcomer, edges=friends, directed=True)


def test_random_edges_earn_no_credit_for_reading_text(random):
    label = random.integers(0, 2, 400)
    table = attributes(random, label, has_text=True).assign(person=range(400), adopted=label)
    found = fit(table.drop(columns="income"), random.integers(0, 400, (400, 2)), models="glm")
    auc = {name: scores["auc"].value for name, scores in found.network.controls.items()}
    assert auc["attributes only"] > max(0.85, auc["full"] - 0.02)
    assert auc["shuffled neighbour labels"] > 0.85
    assert found.network.saved.low < 0
    assert "The network lowers" not in " ".join(network_sentences(found))


def test_the_score_is_for_the_rest_where_they_are_harder_to_predict(random):
    """Only those with a high `signal` can be predicted, and they are the likelier to be asked."""
    signal = random.normal(size=1_500)
    label = np.where(signal > 0, 1, random.integers(0, 2, 1_500))
    is_asked = random.logistic(2 * signal) > 0
    table = pd.DataFrame(
        {"person": range(1_500), "signal": signal, "adopted": np.where(is_asked, label, np.nan)}
    )
    found = fit(table, random.integers(0, 1_500, (1_500, 2)), models="glm", effort="quick")
    accuracy = np.mean(found.predictions["prediction"].astype(float) == label[~is_asked])
    assert found.scores["accuracy"].low < accuracy < found.scores["accuracy"].high
    assert found.network.unweighted["accuracy"].low > accuracy + 0.1
    assert "biased_labels" in {each.kind for each in found.findings}


def test_a_snowball_sample_gives_a_bound_and_no_estimate(study, random):
    reached = snowball(rowkin.read_graph(EDGES), [0], 200, random)
    table = PEOPLE.assign(adopted=PEOPLE["adopted"].where(PEOPLE["person"].isin(reached)))
    found = fit(table, models="glm", effort="quick")
    verdict = " ".join(study_verdict(found))
    assert "No score here is an estimate" in verdict
    assert f"AUC has an upper bound of about {found.scores['auc'].high:.3f}" in verdict
    assert not study.network.is_clumped


@pytest.mark.parametrize(("n_labelled", "is_left_to_the_vote"), [(100, True), (700, False)])
def test_few_labels_of_many_classes_get_few_default_models(n_labelled, is_left_to_the_vote):
    grade = pd.Series([f"c{number % 6}" for number in range(700)], PEOPLE.index)
    table = PEOPLE.assign(adopted=grade.where(np.arange(700) < n_labelled))
    setup = screened(table, "adopted", {"id": "person", "edges": EDGES})
    names = setup.request.candidates(setup.problem, setup.options, ()).names
    assert (names == ["baseline", "glm", "collective"]) == is_left_to_the_vote
