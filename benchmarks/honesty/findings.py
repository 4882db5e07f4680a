"""The findings of `fit` and `audit` on clean tables, and the score of coin flips by patient."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.honesty import Setting
from rowkin.api.audit import all_findings
from rowkin.api.inputs import screened
from rowkin.checks.near_copies import near_copies
from rowkin.data.files import read_table
from rowkin.options.task import TaskSpec
from rowkin.problem.problem import build_problem
from rowkin.scoring.splits import assign_folds

# Not `class_imbalance` or `few_profiles`, which state facts.
KINDS = (
    *("identifier", "reveals_target", "follow_up_time", "repeated_entities", "unnamed_entities"),
    *("synthetic_rows", "duplicate_rows", "conflicting_duplicates", "row_order", "mixed_units"),
    *("sentinel", "impossible_exposure", "not_proportional", "outliers", "redundant_column"),
    *("gaps_together", "telling_gaps", "proxy", "drift", "overlap"),
)
TASKS = {
    "classes": {},
    "amounts": {},
    "counts": {"exposure": "years"},
}
N_FOLDS = 5
SPREADS = (0.05, 0.3, 0.5, 1.0)


def clean_table(random, task, n_rows, strength):
    """It has an ordinary duration, a skewed column, gaps, and a category with an attribute."""
    n_areas = n_rows // 20
    area = random.integers(n_areas, size=n_rows)
    density, area_effect = random.normal(size=(2, n_areas))[:, area]
    age, weight, enzyme = random.normal(size=(3, n_rows))
    duration = random.exponential(size=n_rows)
    table = pd.DataFrame(
        {
            "age": (55 + 12 * age).round(),
            "weight": np.where(random.random(n_rows) < 0.1, np.nan, (80 + 9 * weight).round(1)),
            "enzyme": np.exp(3 + 0.6 * enzyme).round(2),
            "symptom_days": (100 * duration).round(),
            "visits": random.poisson(0.7, n_rows),
            "sex": random.choice(["F", "M"], n_rows),
            "x1": [f"a{each}" for each in area],
            "density": density.round(3),
        }
    )
    signal = strength * (age + 0.5 * enzyme - 0.7 * (duration - 1) + 0.5 * area_effect)
    if task == "classes":
        return table.assign(event=random.logistic(signal - 0.5) > 0)
    if task == "amounts":
        return table.assign(event=random.normal(signal).round(2))
    years = np.minimum(random.uniform(0.05, 2, n_rows), 1).round(2)
    return table.assign(years=years, event=random.poisson(years * np.exp(0.3 * signal - 1.5)))


def findings(random, task, n_rows, strength):
    table = clean_table(random, task, 2 * n_rows, strength)
    options = {**TASKS[task], "sensitive": "sex", "jobs": 1}
    problem = screened(table[:n_rows], "event", options).problem
    # That the density follows from the area is true.
    found = {
        finding.kind
        for finding in all_findings(problem, table[n_rows:])
        if finding.columns != ("density", "x1")
    }
    return {kind: kind in found for kind in KINDS}


def strong_predictors(random, n_rows):
    """Honest columns that are right in 90% to 97% of rows, and no copies."""
    cause = random.normal(size=n_rows)
    ill = cause + random.normal(0, 0.1, n_rows) > 0
    noise = random.normal(size=(n_rows, 5))
    signs = {f"sign {rank}": cause + each * noise[:, rank] > 0 for rank, each in enumerate(SPREADS)}
    tables = {
        "a measurement": {"level": cause.round(2)},
        "a grade": {"grade": np.digitize(cause, [-1, 0, 1])},
        "a flag beside its measurement": {"level": cause.round(2), "high": cause > 0},
        "the best of several signs": signs,
        "a test that is right in 90%": {"test": ill ^ (random.random(n_rows) < 0.1)},
    }
    found = {}
    for name, columns in tables.items():
        table = pd.DataFrame(columns | {"noise": noise[:, -1], "ill": ill})
        problem = build_problem(read_table(table), TaskSpec(target="ill"))
        found[name] = any(near_copies(problem, seed=0))
    return found


def coin_flips(random, n_people):
    """Whether a model that memorises rows beats chance, on the folds that a study would use."""
    who = np.repeat(np.arange(n_people), random.integers(2, 7, n_people))
    build = np.column_stack(
        [random.integers(30, 85, n_people), random.normal(170, 9, n_people).round()]
    )
    columns = {
        "age": build[who, 0],
        "height": build[who, 1],
        "sex": random.choice(["F", "M"], n_people)[who],
        "pulse": random.normal(70, 9, len(who)).round(1),
        "event": random.integers(2, size=n_people)[who],
        "x1": random.choice(10**6, n_people, replace=False)[who],
    }
    table = pd.DataFrame(columns).sample(frac=1, random_state=random)
    tables = {"a numeric id": table, "no id": table.drop(columns="x1")}
    return {name: _beats_chance(each, table["x1"].to_numpy()) for name, each in tables.items()}


def _beats_chance(table, person):
    problem = screened(table, "event", {"jobs": 1}).problem
    fold = assign_folds(problem.outcome, problem.task, N_FOLDS, 0)
    inputs = problem.frame[["age", "height"]].to_numpy()
    y = problem.outcome.y
    predicted = np.empty(len(y))
    for each in range(N_FOLDS):
        model = KNeighborsClassifier(1).fit(inputs[fold != each], y[fold != each])
        predicted[fold == each] = model.predict(inputs[fold == each])
    _, first_rows = np.unique(person, return_index=True)
    auc = roc_auc_score(y[first_rows], predicted[first_rows])
    # Two people are often each other's neighbours, which at most doubles the variance.
    standard_error = np.sqrt(2 * 0.25 / len(first_rows))
    return auc > 0.5 + 1.645 * standard_error


SETTINGS = [
    *(
        Setting(
            f"{n_rows:,} rows of {task}, {'with' if strength else 'no'} signal",
            "false alarms",
            partial(findings, task=task, n_rows=n_rows, strength=strength),
        )
        for task in TASKS
        for n_rows, strength in ((100, 0), (1_000, 1.5))
    ),
    *(
        Setting(
            f"A near copy of the target, in {n_rows:,} rows",
            "false alarms",
            partial(strong_predictors, n_rows=n_rows),
        )
        for n_rows in (200, 2_000)
    ),
    Setting(
        "Coin flips for 100 patients seem predictable",
        "false alarms",
        partial(coin_flips, n_people=100),
    ),
]
