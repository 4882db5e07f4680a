import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rowkin
from rowkin import DataError, InputError, OptionError
from rowkin.dynamics import AgentModel, Parameter
from rowkin.dynamics.market import market_table, run_market
from rowkin.dynamics.opinion_model import Opinions
from rowkin.dynamics.schelling_simulator import likeness
from rowkin.dynamics.settings import Market, Neighbourhood

TRUTH = {"acceptance": 0.5, "contrast": 1.0, "attraction": 0.1, "repulsion": 0.1}


@pytest.fixture(scope="module")
def trace():
    return rowkin.simulate("opinions", **TRUTH, actors=40, seed=3).tables


def test_the_simulator_follows_the_rule(trace):
    opinions = (
        trace["truth_opinions"].pivot(index="time", columns="actor", values="opinion").to_numpy()
    )
    for time, events in trace["truth_signs"].groupby("time"):
        after = opinions[time].copy()
        for _, source, target, sign in events.to_numpy():
            gap = opinions[time, source] - opinions[time, target]
            assert abs(gap) < 0.5 if sign > 0 else abs(gap) > 1
            after[target] = np.clip(after[target] + 0.1 * sign * gap, -1, 1)
        assert_allclose(opinions[time + 1], after)


def test_text_ids_lone_nodes_and_given_opinions_are_accepted():
    found = rowkin.simulate(
        "opinions", edges=[("a", "b"), ("b", "c")], initial={"a": 0.2, "b": 0.0, "lone": -0.5}
    ).tables
    opinions = found["truth_opinions"].pivot(index="time", columns="actor", values="opinion")
    assert opinions["a"][0] == 0.2 > opinions["a"][10]
    assert (opinions["lone"] == -0.5).all()
    assert {frozenset(pair) for pair in found["interactions"][["source", "target"]].to_numpy()} <= {
        frozenset("ab"),
        frozenset("bc"),
    }


@pytest.mark.parametrize("model", ["opinions", "schelling", "housing"])
def test_replicates_differ_and_are_reproducible(model):
    first, second = (rowkin.simulate(model, replicates=10, jobs=jobs).runs for jobs in (1, 2))
    pd.testing.assert_frame_equal(first, second)
    assert not first.drop(columns="replicate").duplicated().any()


def test_the_grid_normaliser_matches_the_sum_over_all_pairs(random):
    state, (source, target) = jnp.asarray(random.uniform(-1, 1, 60)), np.nonzero(1 - np.eye(60))
    seen = {"source": source, "target": target, "sending": np.ones(60), "receiving": np.ones(60)}
    assert np.exp(
        Opinions(60, 0, 1).pair_logs(TRUTH | {"progress": 1.0}, state, seen)
    ).mean() == pytest.approx(1, abs=0.005)


def test_opinions_signs_and_parameters_are_recovered(trace):
    found = rowkin.learn(
        "opinions", trace["interactions"], actions=trace["actions"], truth=trace["truth_opinions"]
    )
    assert found.figures["truth"]["mean_error"] < 0.06
    assert (found.tables["signs"]["sign"].to_numpy() == trace["truth_signs"]["sign"]).mean() > 0.98
    for name, true in TRUTH.items():
        assert found.parameters[name].determined
        assert found.parameters[name].value == pytest.approx(true, abs=0.06)
    assert found.figures["scenarios"]["no backfire"] < -50
    assert found.figures["held_out"]["activity only"].value > 0


def test_replies_with_dates_names_anchors_and_scores_go_through_the_command(trace, cli, results):
    def dated(table):
        return table.assign(time=pd.Timestamp("2020-01-13") + pd.to_timedelta(table["time"], "D"))

    replies = dated(trace["interactions"]).rename(columns={"source": "target", "target": "source"})
    replies.to_csv("replies.csv", index=False)
    dated(trace["actions"]).assign(
        action=lambda table: "act " + table["action"].astype(str)
    ).to_csv("actions.csv", index=False)
    replies.assign(score=trace["truth_signs"]["sign"]).to_csv("votes.csv", index=False)
    positions = trace["truth_actions"]["position"]
    line = (
        "learn opinions replies.csv --actions actions.csv --influenced source --scores votes.csv "
        "--fix attraction=0.1 --out out --anchor"
    )
    assert (
        "'source' was taken as the one who moves"
        in cli(line, f"act {positions.idxmax()}={positions.max()}").out
    )
    first = pd.read_csv("out/opinions.csv").query("time.str.startswith('2020-01-13')")["opinion"]
    assert np.abs(first.to_numpy() - trace["truth_opinions"]["opinion"][:40]).mean() < 0.08
    assert results("out")["parameters"]["attraction"]["value"] == pytest.approx(0.1)
    assert results("out")["outside_scores"]["high"] < -0.5


def test_random_events_determine_nothing(random):
    log = pd.DataFrame(
        random.integers(0, [10, 30, 30], (700, 3)), columns=["time", "source", "target"]
    )
    actions = pd.DataFrame(
        random.integers(0, [10, 30, 20], (3_000, 3)), columns=["time", "actor", "action"]
    )
    found = rowkin.learn("opinions", log, actions=actions)
    assert not found.parameters["acceptance"].determined
    assert not found.parameters["contrast"].determined


def test_the_published_em_finds_most_signs():
    tables = rowkin.simulate("opinions", seed=1).tables
    found = rowkin.learn("opinions", tables["interactions"], actions=tables["actions"], method="em")
    assert (found.tables["signs"]["sign"].to_numpy() == tables["truth_signs"]["sign"]).mean() > 0.85


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda log: log[:0], {}, "no rows"),
        (lambda log: log.assign(time="soon"), {}, "numbers or dates"),
        (lambda log: log.assign(count=[np.nan] + [1] * (len(log) - 1)), {}, "row 1"),
        (lambda log: log, {"fixed": {"acceptance": 1.5, "contrast": 1}}, "cannot be above"),
        (lambda log: log, {"fixed": {"attraction": 7}}, "must be from"),
    ],
)
def test_bad_logs_and_parameters_are_refused(trace, spoil, options, message):
    with pytest.raises(InputError, match=message):
        rowkin.learn("opinions", spoil(trace["interactions"]), **options)


def test_two_like_neighbours_among_empty_cells_are_all_of_them():
    grid = np.array([[1, 1, 0], [0, 1, 0], [0, 0, 0]])
    assert likeness(grid, Neighbourhood())[1, 1] == 1
    assert likeness(grid, Neighbourhood(rule="count"))[1, 1] == 2
    assert likeness(np.diag([1, 0, 0, 2]), Neighbourhood(wrap=True, alone="content"))[0, 0] == 0


@pytest.mark.parametrize(
    "options", [{}, {"judged": "turn", "wrap": True}, {"density": 1, "full": "swap"}]
)
def test_agents_are_conserved_judged_again_and_segregate(options):
    tables = rowkin.simulate("schelling", threshold=0.7, size=30, steps=40, **options).tables
    assert len(pd.crosstab(tables["grids"]["time"], tables["grids"]["type"]).drop_duplicates()) == 1
    assert tables["truth_course"]["likeness"].iloc[-1] > 0.65
    assert (
        rowkin.simulate("schelling", threshold=0.9, size=30, **options)
        .tables["truth_course"]["content"]
        .diff()
        < 0
    ).any()


@pytest.mark.parametrize(
    ("threshold", "rule", "below", "above"),
    [(0.3, "share", 2 / 7, 1 / 3), (0.55, "share", 1 / 2, 4 / 7), (4, "count", 3, 4)],
)
def test_schellings_threshold_is_found_to_within_a_step(
    threshold, rule, below, above, cli, results
):
    assert (
        cli(
            f"simulate schelling --threshold {threshold} --rule {rule} --size 40 --steps 5 --out "
            "run"
        ).status
        == 0
    )
    assert cli(f"learn schelling run/grids.csv --rule {rule} --out out").status == 0
    found = results("out")["parameters"]["threshold"]
    assert found["determined"]
    assert found["low"] <= below < found["value"] < above <= found["high"]


def test_residents_are_learned_and_the_forecast_beats_a_constant(cli):
    assert (
        cli("simulate housing --replicates 3 --sweep buyers --values 500,300 --out run").status == 0
    )
    market = pd.read_csv("run/observed.csv")
    market[market["time"] < 15].to_csv("early.csv", index=False)
    assert cli("learn housing early.csv --price-is-income --out out").status == 0
    # Only each location's mean income can be told from prices.
    found, truth = (
        pd.read_csv(path).filter(like="residents")[:75] @ [10, 50, 90]
        for path in ("out/residents.csv", "run/truth.csv")
    )
    assert np.corrcoef(found, truth)[0, 1] > 0.97
    later = market["price"][75:100].to_numpy()
    assert (
        np.abs(pd.read_csv("out/forecast.csv")["price"] - later).mean()
        < np.abs(np.tile(market["price"][70:75], 5) - later).mean()
    )


class Arrivals(AgentModel):
    def __init__(self, **more):
        self.parameters = {"rate": Parameter(0.1, 20), **more}

    def log_likelihood(self, values, state, observed):
        return observed["count"] * jnp.log(values["rate"]) - values["rate"]


def test_a_users_model_gets_the_textbook_interval(random):
    counts = random.poisson(6, 400)
    found = rowkin.learn(Arrivals(), {"count": counts})
    reach, rate = 1.96 * (counts.mean() / 400) ** 0.5, found.parameters["rate"]
    assert_allclose(
        [rate.low, rate.value, rate.high], counts.mean() + np.array([-reach, 0, reach]), atol=0.03
    )
    assert found.figures["gradient_check"]["rate"] < 1e-4
    assert "Profile of rate" in rowkin.report(found).figures


def test_a_parameter_without_gradient_and_a_nan_are_named():
    with pytest.raises(OptionError, match="'idle' gets no gradient"):
        rowkin.learn(Arrivals(idle=Parameter(0, 1)), {"count": [1, 2]})
    with pytest.raises(DataError, match="'count' holds a NaN"):
        rowkin.learn(Arrivals(), {"count": [1, np.nan]})
    with pytest.raises(DataError, match="NaN or infinite"):
        rowkin.learn(Arrivals(rate=Parameter(-9, -1)), {"count": [1, 2]})


def test_mutual_moves_meet_in_the_middle():
    run = rowkin.simulate(
        "opinions", initial=[0.0, 0.4], attraction=0.5, mutual=True, steps=1, attempts=1
    )
    assert run.tables["truth_opinions"]["opinion"].tolist() == [0, 0.4, 0.2, 0.2]


def test_a_forecast_allows_for_prices_that_stray_from_the_model(random):
    residents = 1_000 * random.dirichlet([2, 2, 2], 5)
    start = (Market(), residents, residents @ [0.01, 0.05, 0.09], np.zeros(5), 25, random)
    price, deals, *_ = run_market(*start, drift=-1.0)
    table = market_table(np.arange(25), range(5), price=price, deals=deals)
    forecast = rowkin.learn("housing", table[:100]).tables["forecast"]
    assert np.abs(forecast["price"].to_numpy() - price[20:].ravel()).mean() < 0.7
