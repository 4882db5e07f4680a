"""Times to an event and ordered classes: scores, published effects and verdicts."""

from functools import cache, partial

import numpy as np
import pandas as pd

from benchmarks.honesty import Setting
from benchmarks.honesty.scores import Kind, coverage, false_alarms, inputs
from rowkin.checks.second_outcomes import second_outcomes
from rowkin.data.files import read_table
from rowkin.models import GLMClassifier, GLMRegressor, RatingTables
from rowkin.models.time_to_event import timed_outcome
from rowkin.options.task import TaskSpec
from rowkin.outcome import Outcome, OutOfFold
from rowkin.predictors.curves import has_changing_effects
from rowkin.problem.problem import build_problem
from rowkin.scoring.level import levels
from rowkin.scoring.metrics import score
from rowkin.stats.proportionality import drifting_columns
from rowkin.tasks.survival_report import observed_risk

ROWS = 400
TRUTH_ROWS = 300_000
INPUTS = list("abcd")
EFFECT_OF_A = 0.7


def latent(table, signal):
    return signal * (EFFECT_OF_A * table["a"] + 0.4 * table["b"])


def follow_up(random, n_rows, signal, *, is_hard=False, frailty=0.0):
    """Half are censored. A hard table also has late entry, a competing cause and tied times."""
    table = inputs(random, n_rows)
    event = 6 * (random.exponential(size=n_rows) / np.exp(latent(table, signal) + frailty)) ** 0.8
    times = [random.uniform(0, 10, n_rows), event]
    entry = np.zeros(n_rows)
    if is_hard:
        times.append(random.exponential(15, n_rows))
        entry = random.uniform(-2, 2, n_rows).clip(0).round(1)
    time = np.ceil(10 * np.min(times, axis=0)) / 10 if is_hard else np.min(times, axis=0)
    return table.assign(y=np.argmin(times, axis=0), time=time, entry=entry)[time > entry]


def plain_follow_up(random, n_rows, signal):
    return follow_up(random, n_rows, signal).drop(columns="entry")


def grades(random, n_rows, signal):
    table = inputs(random, n_rows)
    value = latent(table, signal) + random.logistic(size=n_rows)
    return table.assign(y=np.searchsorted([-1, 0.5, 2.5], value))


def fit_times(table, model=GLMRegressor, **given):
    return model().fit(
        table[INPUTS], table[["y", "time"]], entry=table["entry"], horizon=4, **given
    )


def fit_grades(table):
    return GLMClassifier().fit(table[INPUTS], table["y"], ordered=True)


def later_estimates(model, table):
    """What `evaluate` reports of a model that is held fixed."""
    found = {}
    if "time" in table:
        outcome = timed_outcome(
            table,
            table[["y", "time"]],
            sample_weight=None,
            entry=table["entry"],
            groups=table.index,
        )
        found["observed risk"] = observed_risk(outcome, 4)
    else:
        outcome = Outcome.of(table["y"])
    rows = np.arange(len(table))
    predicted = OutOfFold(
        rows=rows,
        outcome=outcome,
        linear_predictor=model.predict_link(table[INPUTS]),
        fold=0 * rows,
        threshold=np.full(len(rows), 0.5),
    )
    found["observed over expected"] = levels(model.task_, predicted, None)[0].ratio
    return found | score(model.task_, [predicted])


def later_rows(draw, fit):
    @cache
    def model_and_truth():
        random = np.random.default_rng(0)
        model = fit(draw(random, 2_000, 1))
        return model, later_estimates(model, draw(random, TRUTH_ROWS, 1))

    def run(random):
        model, truth = model_and_truth()
        found = later_estimates(model, draw(random, ROWS, 1))
        return {name: each.low <= truth[name].value <= each.high for name, each in found.items()}

    return run


def covers(model, **truth):
    effects = model.tables_["effects"].drop_duplicates("column").set_index("column")
    return {
        f"the effect of {name}": effects["low"][name] <= value <= effects["high"][name]
        for name, value in truth.items()
    }


def hazard_ratios(random, **kind):
    return covers(fit_times(follow_up(random, ROWS, 1, **kind)), a=EFFECT_OF_A, c=0)


def in_centres(random):
    """Forty centres, each with a hazard of its own and a value of `c` that has no effect."""
    centre = np.arange(ROWS) % 40
    frailty, trait = random.normal(size=(2, 40))[:, centre]
    table = follow_up(random, ROWS, 0, frailty=0.7 * frailty).assign(c=trait)
    return fit_times(table, groups=centre)


def rating_factor(random):
    table = follow_up(random, 1_000, 1)
    is_treated = random.random(len(table)) < 0.5
    treated = follow_up(random, 1_000, 1, frailty=-0.8)
    table = table.mask(pd.Series(is_treated), treated, axis=0)
    model = fit_times(table.assign(d=np.where(is_treated, "treated", "other")), RatingTables)
    cells = model.tables_["d"].set_index("d")
    level = cells.index[cells["factor"] != 1][0]
    truth = np.exp(-0.8 if level == "treated" else 0.8)
    return {"a factor": cells["low"][level] <= truth <= cells["high"][level]}


def drift_alarms(model):
    return {
        "an effect drifts": bool(drifting_columns(model.tables_["proportional_hazards"])),
        "predictions let effects change": has_changing_effects(model.predictor_),
    }


def odds_alarms(random):
    """Beside a category of twelve levels, some of them rare."""
    table = grades(random, ROWS, 1)
    table["d"] = random.choice(list("abcdefghijkl"), ROWS, p=np.arange(12, 0, -1) / 78)
    notes = fit_grades(table).tables_["effects"]["note"]
    return {"an odds ratio differs between cuts": notes.str.contains("cut").any()}


def leak_alarms(random):
    """Inputs that go with the follow-up in honest ways, and under suspicious names."""
    table = follow_up(random, ROWS, 3)
    table["score"] = -latent(table, 3)
    table["relapsed"] = (table["a"] > 0).astype(int)
    table["waited"] = np.ceil(random.exponential(4, ROWS))
    table["time"] = np.ceil(table["time"])
    spec = TaskSpec(target="y", follow_up="time", entry="entry")
    return {"a second outcome": any(second_outcomes(build_problem(read_table(table), spec)))}


hard_follow_up = partial(follow_up, is_hard=True)
TIMES = Kind(plain_follow_up, {"follow_up": "time", "horizon": 4})
GRADES = Kind(grades, {"task": "ordinal"})

SETTINGS = [
    Setting("evaluate, censored times", "coverage", later_rows(follow_up, fit_times)),
    Setting(
        "evaluate, late entry and two causes", "coverage", later_rows(hard_follow_up, fit_times)
    ),
    Setting("evaluate, ordered classes", "coverage", later_rows(grades, fit_grades)),
    Setting("Cox", "coverage", hazard_ratios),
    Setting("Cox, late entry and two causes", "coverage", partial(hazard_ratios, is_hard=True)),
    Setting("Cox, 40 centres", "coverage", lambda random: covers(in_centres(random), a=0, c=0)),
    Setting(
        "cumulative logits",
        "coverage",
        lambda random: covers(fit_grades(grades(random, ROWS, 1)), a=EFFECT_OF_A, c=0),
        is_quick=True,
    ),
    Setting("rating tables of a hazard", "coverage", rating_factor),
    Setting(
        "proportional hazards",
        "false alarms",
        lambda random: drift_alarms(fit_times(follow_up(random, ROWS, 1))),
        is_quick=True,
    ),
    Setting(
        "proportional hazards, 40 centres",
        "false alarms",
        lambda random: drift_alarms(in_centres(random)),
    ),
    Setting("proportional odds", "false alarms", odds_alarms),
    Setting("honest inputs beside a follow-up", "false alarms", leak_alarms),
    Setting("fit, censored times", "coverage", coverage(TIMES)),
    Setting("fit, censored times of noise", "false alarms", false_alarms(TIMES)),
    Setting("fit, ordered classes", "coverage", coverage(GRADES)),
    Setting("fit, ordered classes of noise", "false alarms", false_alarms(GRADES)),
]
