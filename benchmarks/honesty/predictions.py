"""Whether intervals and sets cover a new row, and whether `evaluate` calls sound ones too narrow.

The model is a fixed and somewhat wrong formula, since the guarantee must hold for any.
"""

from functools import partial

import numpy as np

from benchmarks.honesty import Setting
from rowkin.conformal.coverage import coverage, tried
from rowkin.conformal.intervals import calibrate
from rowkin.conformal.noise import Contrasts
from rowkin.families import CumulativeLogit, Gaussian, Poisson, Tweedie
from rowkin.outcome import Outcome, OutOfFold
from rowkin.prepare.features import Feature, Features
from rowkin.tasks.classification import Classification
from rowkin.tasks.count import Count
from rowkin.tasks.ordinal import Ordinal
from rowkin.tasks.regression import Regression

LEVEL = 0.95
N_FEATURES = 8
ROWS_A_GROUP = 10


def skewed(random, x):
    """The second feature moves the noise, and not the mean."""
    y = np.exp(x[:, 0] / 2 + np.exp(x[:, 1] / 3) * random.normal(size=len(x)) / 2)
    return Regression(Gaussian()), Outcome.of(y), 1.2 + x[:, :1] / 2


def grouped(random, x):
    """Most of the error is shared within a group, as are the features."""
    group = np.arange(len(x)) // ROWS_A_GROUP
    x[:] = x[group * ROWS_A_GROUP]
    y = random.normal(x[:, 0] + 2 * random.normal(size=len(x))[group])
    return Regression(Gaussian()), Outcome.of(y, group=group), x[:, :1]


def weighted(random, x):
    """The rows that stand for more are noisier, and no feature says which they are."""
    weight = random.choice([1.0, 5.0], len(x))
    y = random.normal(x[:, 0], weight)
    return Regression(Gaussian()), Outcome.of(y, weight=weight), x[:, :1]


def counts(random, x):
    exposure = random.uniform(0.1, 3, len(x))
    y = random.poisson(exposure * np.exp(x[:, 0] / 2) * random.gamma(3, 1 / 3, len(x)))
    return Count(Poisson()), Outcome.of(y, exposure=exposure), x[:, :1] / 3


def claims(random, x):
    exposure = random.uniform(0.1, 1, len(x))
    y = random.gamma(random.poisson(exposure * np.exp(x[:, 0] / 2 - 1)), 100)
    return Regression(Tweedie()), Outcome.of(y, exposure=exposure), 3.6 + x[:, :1] / 2


def classes(random, x):
    y = np.argmax(2 * x[:, :4] + random.gumbel(size=(len(x), 4)), axis=1)
    return Classification.of("abcd"), Outcome.of(y), 3 * x[:, :4]


def grades(random, x):
    cuts = np.array([-3.0, -1, 1, 3])
    y = np.searchsorted(cuts, random.logistic(3 * x[:, 0]))
    task = Ordinal(family=CumulativeLogit(n_classes=5, split=2), grades=tuple("abcde"))
    return task, Outcome.of(y), np.column_stack([4 * x[:, 0], np.tile(cuts, (len(x), 1))])


def draw(random, make, n_rows):
    x = random.normal(size=(n_rows, N_FEATURES))
    task, outcome, linear_predictor = make(random, x)
    predicted = OutOfFold(
        rows=np.arange(n_rows),
        outcome=outcome,
        linear_predictor=linear_predictor,
        fold=np.zeros(n_rows, int),
        threshold=np.full(n_rows, 0.5),
    )
    info = tuple(Feature(f"x{index}", f"x{index}") for index in range(N_FEATURES))
    return task, predicted, Features(x, info)


def later_trial(random, make, n_rows, n_later, level=LEVEL):
    """The intervals from some rows, their trial on later ones, and those rows' outcome."""
    task, held_out, features = draw(random, make, n_rows)
    intervals = calibrate(task, held_out, Contrasts.of(features))
    _, later, features = draw(random, make, n_later)
    return intervals, tried(intervals, task, later, features.values, level), later.outcome


def covers(random, make, n_rows):
    _, trial, outcome = later_trial(random, make, n_rows, 100)
    row = random.choice(len(outcome), p=outcome.weight / outcome.weight.sum())
    return {"a new row": trial.is_covered[row]}


def is_called_short(random, make, n_rows):
    intervals, trial, outcome = later_trial(random, make, n_rows, 1_000, 0.9)
    return {"too narrow": coverage(intervals, trial, outcome, 0.9).is_short}


SETTINGS = [
    *(
        Setting(
            f"A prediction's interval: {make.__name__}, {n_rows:,} held-out rows",
            measure,
            partial(covers, make=make, n_rows=n_rows),
            is_quick=make is skewed and n_rows == 100,
        )
        for make, measure, sizes in (
            (skewed, "coverage", (100, 2_000)),
            (grouped, "coverage", (600,)),
            (weighted, "coverage", (600,)),
            (counts, "bound", (600,)),
            (claims, "bound", (2_000,)),
            (classes, "bound", (600,)),
            (grades, "bound", (600,)),
        )
        for n_rows in sizes
    ),
    *(
        Setting(
            f"Sound intervals are called too narrow: {make.__name__}",
            "false alarms",
            partial(is_called_short, make=make, n_rows=400),
        )
        for make in (skewed, grouped, weighted, classes)
    ),
]
