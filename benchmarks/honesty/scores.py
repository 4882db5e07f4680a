"""Scores under cross-validation, and the verdicts that rest on them.

The truth is the expected score of the whole procedure on new rows. It is found once for each kind
of table, by running the procedure on other tables and scoring each fold's fit on fresh rows.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from benchmarks.honesty import Setting
from rowkin.api.inputs import Setup
from rowkin.data.files import read_table
from rowkin.diagnostics.segments import worst_segments
from rowkin.diagnostics.views import Views
from rowkin.options.study import BASELINE, FitOptions
from rowkin.options.task import TaskSpec
from rowkin.problem.problem import build_problem
from rowkin.scoring.metrics import loss_difference, loss_saved, score
from rowkin.scoring.splits import Split
from rowkin.selection.candidates import Request
from rowkin.selection.choice import Comparison, compare
from rowkin.selection.cross_validation import cross_validate, plan_for
from rowkin.selection.folds import learn_encoder
from rowkin.selection.plan import CVPlan, Holdout

Run = Callable[[np.random.Generator], dict[str, bool]]
Measure = Callable[[Setup, Comparison], dict[str, Any]]

# Just too many for the folds to be repeated, which would treble the cost.
ROWS = 760
FRESH_ROWS = 20_000
TRUTH_RUNS = 25


def inputs(random: np.random.Generator, n_rows: int) -> pd.DataFrame:
    return pd.DataFrame(random.normal(size=(n_rows, 4)), columns=list("abcd"))


def rare_events(random: np.random.Generator, n_rows: int, signal: float) -> pd.DataFrame:
    table = inputs(random, n_rows)
    log_odds = -3.2 + signal * (0.8 * table["a"] + 0.5 * table["b"] - 0.4)
    return table.assign(y=(random.random(n_rows) < expit(log_odds)).astype(int))


def counts(random: np.random.Generator, n_rows: int, signal: float) -> pd.DataFrame:
    table = inputs(random, n_rows).assign(years=random.uniform(0.2, 1, n_rows))
    return table.assign(y=random.poisson(table["years"] * np.exp(0.5 * signal * table["a"] - 1)))


def claim_sizes(random: np.random.Generator, n_rows: int, signal: float) -> pd.DataFrame:
    table = inputs(random, n_rows).assign(claims=random.geometric(0.5, n_rows))
    noise = random.gamma(table["claims"], 1 / table["claims"])
    return table.assign(y=np.exp(0.4 * signal * table["a"]) * noise)


def visits(random: np.random.Generator, n_rows: int, signal: float) -> pd.DataFrame:
    """Ten rows for each subject, who has a level and one input of their own."""
    subject = np.arange(n_rows) // 10
    level, trait = random.normal(size=(2, n_rows))[:, subject]
    table = inputs(random, n_rows).assign(b=trait, subject=subject)
    mean = signal * (0.7 * table["a"] + 0.5 * trait)
    return table.assign(y=mean + level + random.normal(size=n_rows))


@dataclass(frozen=True, eq=False)
class Kind:
    draw: Callable[[np.random.Generator, int, float], pd.DataFrame]
    spec: dict[str, Any] = field(default_factory=dict)
    models: str = "glm"
    n_rows: int = ROWS

    def set_up(self, table: pd.DataFrame) -> Setup:
        problem = build_problem(read_table(table), TaskSpec(target="y", **self.spec))
        options = FitOptions(models=self.models, jobs=1)
        return Setup(problem, options, Request.of(options))


def compared(setup: Setup, plan: CVPlan) -> Comparison:
    problem = setup.problem
    features = learn_encoder(problem, setup.options).info
    candidates = setup.request.candidates(problem, setup.options, features)
    return compare(cross_validate(problem, setup.options, plan, candidates, stage=None))


def estimates(setup: Setup, comparison: Comparison) -> dict[str, Any]:
    task = setup.problem.task
    scores = score(task, comparison.procedure)
    # A cross-validated balance is 1 by construction. That of later rows is checked with `evaluate`.
    found = {name: scores[name] for name in (task.skill_metric, task.loss_name)}
    found["gain"] = loss_saved(task, comparison.procedure, comparison.by_model[BASELINE])
    return found


def difference(setup: Setup, comparison: Comparison) -> dict[str, Any]:
    bayes, glm = (comparison.by_model[name] for name in ("bayes", "glm"))
    return {"one loss less the other": loss_difference(setup.problem.task, bayes, glm)}


class PlanOfValues(CVPlan):
    """It asks for no retraining, which only intervals need and fresh rows could not give."""

    is_cross_fitted = False


def on_fresh_rows(plan: CVPlan, fresh: np.ndarray) -> CVPlan:
    """The same fits and choices, each also tested on its own part of the fresh rows."""
    splits = list(plan.splits)
    outer_folds = []
    parts = np.array_split(fresh, len(plan.first_tests)) * plan.n_repeats
    for outer, rows in zip(plan.outer_folds, parts, strict=True):
        split = splits[outer.test.split]
        splits[outer.test.split] = Split(split.train, np.append(split.held, rows))
        test = Holdout(outer.test.split, np.append(outer.test.rows, rows))
        outer_folds.append(replace(outer, test=test))
    extended = {"splits": tuple(splits), "outer_folds": tuple(outer_folds)}
    return PlanOfValues(**vars(plan) | extended)


@cache
def truth(kind: Kind, measure: Measure) -> pd.Series:
    runs = []
    for seed in range(TRUTH_RUNS):
        setup = kind.set_up(kind.draw(np.random.default_rng(seed), kind.n_rows + FRESH_ROWS, 1))
        own, fresh = np.split(np.arange(kind.n_rows + FRESH_ROWS), [kind.n_rows])
        plan = on_fresh_rows(plan_for(setup.problem.take(own), setup.options), fresh)
        found = measure(setup, compared(setup, plan))
        runs.append({name: each.value for name, each in found.items()})
    return pd.DataFrame(runs).mean()


def coverage(kind: Kind, measure: Measure = estimates) -> Run:
    def run(random: np.random.Generator) -> dict[str, bool]:
        setup = kind.set_up(kind.draw(random, kind.n_rows, 1))
        found = measure(setup, compared(setup, plan_for(setup.problem, setup.options)))
        expected = truth(kind, measure)
        return {name: each.low <= expected[name] <= each.high for name, each in found.items()}

    return run


def false_alarms(kind: Kind) -> Run:
    def run(random: np.random.Generator) -> dict[str, bool]:
        setup = kind.set_up(kind.draw(random, kind.n_rows, 0))
        comparison = compared(setup, plan_for(setup.problem, setup.options))
        task = setup.problem.task
        by_model = comparison.by_model
        views = Views(setup.problem, comparison.procedure, by_model)
        excess = loss_difference(task, by_model[BASELINE], by_model[comparison.choice.chosen])
        gain = loss_saved(task, views.procedure, by_model[BASELINE])
        fired = {
            "better than the baseline": gain.low > 0,
            "no simpler model": excess.low > 0,
            "a worst segment": len(worst_segments(views)) > 0,
        }
        if check := views.count_check:
            fired |= {f"{name} earns its keep": each.low > 0 for name, each in check.gains.items()}
        return fired

    return run


COUNTS = Kind(counts, {"task": "count", "exposure": "years"})
VISITS = Kind(visits, {"group": "subject"})
SIZES = Kind(claim_sizes, {"family": "gamma", "weight": "claims"})
TWO_MODELS = Kind(rare_events, models="glm,bayes")
THREE_MODELS = Kind(rare_events, models="glm,bayes,tables")

SETTINGS = [
    Setting("fit, 30 events and three models", "coverage", coverage(THREE_MODELS)),
    # Between like models most of the variance is from training, and only a bound on it is known.
    Setting("fit, two like models", "bound", coverage(TWO_MODELS, difference)),
    Setting("fit, counts", "coverage", coverage(COUNTS)),
    Setting("fit, weighted claim sizes", "coverage", coverage(SIZES)),
    Setting("fit, 76 subjects", "coverage", coverage(VISITS)),
    Setting("fit, 30 events of noise", "false alarms", false_alarms(Kind(rare_events))),
    Setting("fit, counts of noise", "false alarms", false_alarms(COUNTS)),
    Setting("fit, 76 subjects of noise", "false alarms", false_alarms(VISITS)),
]
