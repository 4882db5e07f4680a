"""Intervals and verdicts for a model that is fixed: in `evaluate`, in bins, and in `explain`."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import rowkin
from benchmarks.honesty import Setting
from rowkin.data.files import read_table
from rowkin.diagnostics.drift import input_drift
from rowkin.diagnostics.segments import worst_segments
from rowkin.diagnostics.views import Views
from rowkin.explanation.interactions import h_statistic
from rowkin.families import Gamma, Gaussian, Poisson, Tweedie
from rowkin.options.task import TaskSpec
from rowkin.outcome import Outcome, OutOfFold
from rowkin.persistence.population import Population
from rowkin.problem.problem import Problem, build_problem
from rowkin.scoring.curves import actual_by_bin
from rowkin.scoring.level import levels
from rowkin.scoring.metrics import score
from rowkin.tasks import Classification, Count, Regression, Task

Run = Callable[[np.random.Generator], dict[str, bool]]
TRUTH_ROWS = 400_000


@dataclass(frozen=True, eq=False)
class Kind:
    """Rows with a model that is right. `draw` takes the mean, and what a subject's rows share."""

    task: Task
    n_rows: int
    intercept: float
    draw: Callable[[np.random.Generator, np.ndarray, np.ndarray], np.ndarray]
    rows_a_subject: int = 1
    is_weighted: bool = False

    def predicted(self, random: np.random.Generator, n_rows: int) -> OutOfFold:
        group = np.arange(n_rows) // self.rows_a_subject
        linear_predictor = self.intercept + 0.8 * random.uniform(-2, 2, (n_rows, 1))
        mean = self.task.family.inverse_link(linear_predictor)[:, 0]
        y = self.draw(random, mean, random.random(n_rows)[group])
        weight = random.gamma(2, 0.5, n_rows) if self.is_weighted else np.ones(n_rows)
        return OutOfFold(
            rows=np.arange(n_rows),
            outcome=Outcome.of(y, group=group, weight=weight),
            linear_predictor=linear_predictor,
            fold=np.zeros(n_rows, int),
            threshold=np.full(n_rows, expit(self.intercept)),
        )


KINDS = {
    "30 events": Kind(Classification.of("ab"), 300, -2.5, lambda _, mean, shared: shared < mean),
    "events of 60 subjects": Kind(
        Classification.of("ab"), 600, -0.5, lambda _, mean, shared: shared < mean, 10
    ),
    "weighted, overdispersed counts": Kind(
        Count(Poisson()),
        2_000,
        -1.5,
        lambda random, mean, shared: random.poisson(-mean * np.log(shared)),
        is_weighted=True,
    ),
    "skewed amounts": Kind(
        Regression(Gamma()),
        500,
        0,
        lambda random, mean, _: mean * random.lognormal(-0.5, 1, len(mean)),
    ),
    "pure premiums": Kind(
        Regression(Tweedie()),
        1_000,
        -2.5,
        lambda random, mean, _: random.gamma(random.poisson(mean)),
    ),
    "40 plain amounts": Kind(
        Regression(Gaussian()), 40, 10, lambda random, mean, _: random.normal(mean)
    ),
    "300 lognormal amounts": Kind(
        Regression(Gaussian()),
        300,
        10,
        lambda random, mean, _: mean * random.lognormal(-0.5, 1, len(mean)),
    ),
}
CLASS_METRICS = ("brier", "recall", "precision", "calibration_slope")


@cache
def truth(kind: Kind) -> dict[str, float]:
    scores = score(kind.task, [kind.predicted(np.random.default_rng(0), TRUTH_ROWS)])
    return {name: each.value for name, each in scores.items()}


def coverage(kind: Kind) -> Run:
    task = kind.task

    def run(random: np.random.Generator) -> dict[str, bool]:
        predicted = kind.predicted(random, kind.n_rows)
        scores = score(task, [predicted])
        names = [name for name in (*task.main_metrics, *CLASS_METRICS) if name in scores]
        held = {name: scores[name].low <= truth(kind)[name] <= scores[name].high for name in names}
        level = levels(task, predicted, None)[0].ratio
        held["observed over expected"] = level.low <= 1 <= level.high

        mean = task.family.inverse_link(predicted.linear_predictor)[:, 0]
        bin = np.digitize(mean, np.quantile(mean, [0.25, 0.5, 0.75]))
        bins = actual_by_bin(task, predicted.outcome, bin, predicted.outcome.y, expected=mean)
        one = bins.iloc[random.integers(len(bins))]
        return held | {"a bin": one["low"] <= one["expected"] <= one["high"]}

    return run


def people(random: np.random.Generator, n_rows: int, rows_a_subject: int) -> Problem:
    subject = np.arange(n_rows) // rows_a_subject
    region = random.choice(list("abcdefgh"), n_rows, p=np.arange(1, 9) / 36)
    table = pd.DataFrame(
        {
            "age": random.normal(50, 12, n_rows).round()[subject],
            "income": np.where(random.random(n_rows) < 0.03, np.nan, random.lognormal(size=n_rows)),
            "region": region[subject],
            "subject": subject,
            "y": random.normal(size=n_rows),
        }
    )
    return build_problem(read_table(table), TaskSpec(target="y", group="subject"))


@cache
def fixed_people(kind: Kind) -> Problem:
    return people(np.random.default_rng(0), kind.n_rows, kind.rows_a_subject)


def false_alarms(kind: Kind) -> Run:
    task = kind.task

    def run(random: np.random.Generator) -> dict[str, bool]:
        predicted = kind.predicted(random, kind.n_rows)
        # The model takes its level from a training table of the same size.
        training = kind.predicted(random, kind.n_rows)
        shift = task.family.imbalance(training.outcome, training.linear_predictor)
        fitted = replace(predicted, linear_predictor=predicted.linear_predictor + shift)
        # One input is the risk itself, so that some segments are of high risk.
        problem = fixed_people(kind)
        frame = problem.frame.assign(income=predicted.linear_predictor[:, 0])
        problem = replace(problem, task=task, outcome=predicted.outcome, frame=frame)
        return {
            "the model is off": levels(task, fitted, kind.n_rows)[0].is_off,
            "a worst segment": len(worst_segments(Views(problem, [predicted], {}))) > 0,
        }

    return run


def drift(random: np.random.Generator) -> dict[str, bool]:
    rows_a_subject = random.choice([1, 10])
    sizes = random.choice([60, 300, 3_000], 2)
    training, later = (people(random, size, rows_a_subject) for size in sizes)
    population = Population.of(training, training.schema.names)
    found = input_drift(population, training.schema, later.frame, later.outcome.group)
    return {"drift": any(each.has_drifted for each in found)}


# Functions of independent standard normal inputs, with the H of their first two.
INTERACTIONS = {
    "a + b + ab": (lambda a, b, c: a + b + a * b, 3**-0.5),
    "a + b + abc": (lambda a, b, c: a + b + a * b * c, 0),
    "a + b + ab(1 + c)": (lambda a, b, c: a + b + a * b * (1 + c), 3**-0.5),
}


def friedman(random: np.random.Generator) -> dict[str, bool]:
    """With as many points and background rows as `explain` takes for a cheap model."""
    a, b = random.normal(size=(2, 200, 1, 1))
    usual_a, usual_b, c = random.normal(size=(3, 1, 24, 1))
    held = {}
    for name, (function, h) in INTERACTIONS.items():
        inputs = [(a, b, c), (a, usual_b, c), (usual_a, b, c)]
        parts = np.array([function(*np.broadcast_arrays(*each)) for each in inputs])
        joint, first, second = parts - parts.mean(axis=1, keepdims=True)
        found = h_statistic(joint - first - second, joint)
        held[name] = found.low <= h <= found.high
    return held


def permutation(random: np.random.Generator) -> dict[str, bool]:
    """Shuffling an input of unit variance adds twice its squared slope to the squared error."""
    slopes = pd.Series({"strong": 2, "weak": 0.3})
    table = pd.DataFrame(random.normal(size=(300, 2)), columns=slopes.index)
    y = table @ slopes + random.normal(size=300)
    seed = int(random.integers(2**31))
    found = rowkin.permutation_importance(lambda rows: rows @ slopes, table, y, seed=seed, jobs=1)
    rise = 2 * slopes**2
    return {f"{name} input": row.low <= rise[name] <= row.high for name, row in found.iterrows()}


SETTINGS = [
    *(
        Setting(f"later rows, {name}", "coverage", coverage(kind), is_quick=True)
        for name, kind in KINDS.items()
    ),
    *(
        Setting(f"a right model, {name}", "false alarms", false_alarms(kind), is_quick=True)
        for name, kind in KINDS.items()
    ),
    Setting("the same population", "false alarms", drift, is_quick=True),
    Setting("Friedman's H", "coverage", friedman, is_quick=True),
    Setting("permutation importance", "coverage", permutation, is_quick=True),
]
