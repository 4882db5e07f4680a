"""The intervals and p-values of the GLM's effects, and the cells and findings of a tariff."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from benchmarks.honesty import Setting
from rowkin.checks.codes import numeric_codes
from rowkin.data.files import read_table
from rowkin.handover.tariff import Tariff
from rowkin.models.base import FitResult, Model
from rowkin.models.glm import GLM
from rowkin.models.rating.intervals import with_intervals
from rowkin.models.rating.posterior import posteriors
from rowkin.models.sample import Sample
from rowkin.models.tables import Tabular
from rowkin.options.task import TaskSpec
from rowkin.outcome import Outcome
from rowkin.predictors.joining import join
from rowkin.predictors.tables import RatingTable
from rowkin.prepare.features import Feature, Features
from rowkin.problem.problem import build_problem
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.tasks import Classification, Task, task_of_family

ALPHA = 0.05


def task_of(family: str) -> Task:
    if family in ("two classes", "three classes"):
        return Classification.of(np.arange(2 if family == "two classes" else 3))
    return task_of_family(family, tweedie_power=1.5)


def features_of(**columns: Array) -> Features:
    """Whole numbers are the levels of a category."""
    info = []
    for name, column in columns.items():
        is_category = column.dtype.kind == "i"
        levels = tuple(map(str, range(column.max() + 1))) if is_category else None
        info.append(Feature(name, name, levels=levels))
    return Features(np.column_stack(list(columns.values())).astype(float), tuple(info))


def published(model: Model, sample: Sample, task: Task) -> FitResult:
    with single_threaded():
        return model.infer(model.learn(sample.features, sample.outcome, task), sample, task)


def draw(random: np.random.Generator, family: str, effect: Array, spread: Array | float) -> Array:
    """A target whose mean follows `effect`. Its variance is seldom the one that `family` says."""
    n_rows = len(effect)
    mean = np.exp(effect)
    frailty = random.gamma(1 / spread, spread, n_rows)
    if family == "gaussian":
        return effect + spread * random.normal(size=n_rows)
    if family == "two classes":
        return random.random(n_rows) < expit(effect - 1.2)
    if family == "three classes":
        odds = np.column_stack([np.ones(n_rows), effect - 0.5, -effect / 2 - 0.5])
        return random.multinomial(1, softmax(odds, axis=1)).argmax(axis=1)
    if family == "gamma":
        return mean * frailty
    if family == "tweedie":
        return random.gamma(2 * random.poisson(mean / 2), 1.0)
    if family == "zero_inflated":
        return random.poisson(2 * mean) * (random.random(n_rows) < 0.7)
    return random.poisson(mean * frailty)


def effects(
    random: np.random.Generator,
    family: str,
    n_rows: int,
    *,
    n_groups: int | None = None,
    is_weighted: bool = False,
) -> pd.DataFrame:
    """The effects of a table with a treatment, a dose, a rare level and five columns of noise."""
    group = np.arange(n_rows) if n_groups is None else random.integers(n_groups, size=n_rows)
    # A whole group is treated or not.
    treated = random.permutation(np.arange(group.max() + 1) % 5 < 2).astype(int)[group]
    dose = random.normal(size=n_rows) + treated / 2
    site = random.choice(3, n_rows, p=[0.6, 0.32, 0.08])
    effect = 0.7 * treated + 0.3 * dose + 0.4 * (site == 2)
    y = draw(random, family, effect, spread=0.5 + treated / 2)
    if n_groups is not None:
        y = shared_within(random, family, y, effect, group)
    noise = {f"noise {number}": random.normal(size=n_rows) for number in range(5)}
    features = features_of(treated=treated, dose=dose, site=site, **noise)
    weight = random.lognormal(0, 0.7, n_rows) if is_weighted else np.ones(n_rows)
    sample = Sample.of(features, Outcome.of(y, weight=weight), group)
    table = published(GLM(), sample, task_of(family)).tables["effects"]
    if "class" in table:
        table = table[(table["class"] == "1") & (table["against"] == "0")]
    return table.set_index(["column", "level"])


def shared_within(
    random: np.random.Generator, family: str, y: Array, effect: Array, group: Array
) -> Array:
    """Make the rows of a group alike, without changing any row's own mean."""
    n_groups = group.max() + 1
    if family == "gaussian":
        return y + random.normal(0, 0.7, n_groups)[group]
    if family == "two classes":
        is_shared = random.random(len(y)) < 0.6
        uniform = np.where(is_shared, random.random(n_groups)[group], random.random(len(y)))
        return uniform < expit(effect - 1.2)
    return random.poisson(np.exp(effect) * random.gamma(4, 1 / 4, n_groups)[group])


def effects_cover(random: np.random.Generator, **design) -> dict[str, bool]:
    table = effects(random, **design)
    truths = {"treatment": ("treated", "1", 0.7), "dose": ("dose", "+1", 0.3)}
    truths["rare level"] = ("site", "2", 0.4)
    return {
        claim: table.loc[(column, level), "low"] <= truth <= table.loc[(column, level), "high"]
        for claim, (column, level, truth) in truths.items()
        if (column, level) in table.index
    }


def effects_alarm(random: np.random.Generator, **design) -> dict[str, bool]:
    table = effects(random, **design)
    return {"p of noise": table.loc["noise 0", "p"].iloc[0] < ALPHA}


def cell_covers(tables: dict[str, RatingTable], name: str, value: float, truth: float) -> bool:
    """Whether the interval of the cell that holds `value` covers `truth`."""
    table = tables[name]
    (row,) = table.axes[0].rows(np.array([float(value)]))
    return abs(table.values[row, 0] - truth) <= 1.96 * table.errors[row, 0]


def by_name(tables: tuple[RatingTable, ...], features: Features) -> dict[str, RatingTable]:
    singles = (table for table in tables if len(table.axes) == 1)
    return {features.info[table.axes[0].index].name: table for table in singles}


def portfolio(random: np.random.Generator, group: Array) -> tuple[Features, dict[str, Array]]:
    """Two factors that nearly go together, twelve regions, and a curve over twenty ages."""
    n_rows = len(group)
    young = (random.random(group.max() + 1) < 0.4).astype(int)[group]
    novice = np.where(random.random(n_rows) < 0.9, young, 1 - young)
    region = random.choice(12, n_rows, p=np.arange(14, 2, -1) / 102)
    age = random.integers(20, size=n_rows).astype(float)
    truths = {
        "young": np.array([0, 0.5]),
        "novice": np.array([0, 0.15]),
        "region": 0.35 * np.sin(2.0 * np.arange(12)),
        "age": 0.5 * ((np.arange(20) - 10) / 10) ** 2,
    }
    return features_of(young=young, novice=novice, region=region, age=age), truths


BASE_LEVELS = {"young": "0", "novice": "0", "region": "0", "age": 10}


def total_effect(features: Features, truths: dict[str, Array]) -> Array:
    levels = features.values.astype(int).T
    return sum(truth[level] for truth, level in zip(truths.values(), levels, strict=True))


def cells_cover(
    random: np.random.Generator, tables: dict[str, RatingTable], truths: dict[str, Array]
) -> dict[str, bool]:
    """One level of each filed table, unless it shares the base cell, which has no interval."""
    claims = {}
    for name in ("young", "region", "age"):
        if name not in tables:
            continue
        truth = truths[name] - truths[name][int(BASE_LEVELS[name])]
        table = tables[name]
        rows = table.axes[0].rows(np.arange(len(truth), dtype=float))
        level = random.choice(np.flatnonzero(table.errors[rows, 0] > 0))
        claims[name] = cell_covers(tables, name, level, truth[level])
    return claims


def tariff_covers(
    random: np.random.Generator,
    family: str,
    n_rows: int,
    *,
    n_groups: int | None = None,
    is_weighted: bool = False,
) -> dict[str, bool]:
    group = np.arange(n_rows) if n_groups is None else random.integers(n_groups, size=n_rows)
    features, truths = portfolio(random, group)
    effect = total_effect(features, truths)
    y = draw(random, family, effect, spread=1.0)
    if n_groups is not None:
        y = shared_within(random, family, y, effect, group)
    weight = random.lognormal(0, 0.7, n_rows) if is_weighted else np.ones(n_rows)
    sample = Sample.of(features, Outcome.of(y, weight=weight), group)
    model = Tabular(pairs=0, base_levels=BASE_LEVELS)
    tables = published(model, sample, task_of(family)).predictor.tables
    return cells_cover(random, by_name(tables, features), truths)


def premium_covers(random: np.random.Generator) -> dict[str, bool]:
    """Being young also raises the size of a claim, by too little for a table to be sure."""
    n_rows = 8_000
    features, truths = portfolio(random, np.arange(n_rows))
    counts = random.poisson(0.2 * np.exp(total_effect(features, truths)))
    has_claims = counts > 0
    young = features.values[has_claims, 0]
    amounts = random.gamma(counts[has_claims], np.exp(0.05 * young))
    sizes = Outcome.of(amounts, exposure=counts[has_claims].astype(float))
    samples = {
        "poisson": Sample.of(features, Outcome.of(counts), None),
        "gamma": Sample.of(features.take(has_claims), sizes, None),
    }
    parts = []
    found = []
    with single_threaded():
        for family, sample in samples.items():
            task = task_of(family)
            result = Tabular(pairs=0).learn(sample.features, sample.outcome, task)
            parts.append(result.predictor)
            found += posteriors(result.workings, result.predictor, sample, task.family)
        joined = with_intervals(join(parts, samples["poisson"].rows), found)
    tables = by_name(joined.tables, features)
    return {"young": cell_covers(tables, "young", 1, 0.55)} if "young" in tables else {}


def tariff_alarms(
    random: np.random.Generator, family: str, n_rows: int, detail: str = "standard"
) -> dict[str, bool]:
    """A rising number and a category matter. They do not interact, and two columns are noise."""
    features = features_of(
        age=random.uniform(-1, 1, n_rows),
        region=random.integers(6, size=n_rows),
        colour=random.integers(8, size=n_rows),
        height=random.normal(size=n_rows),
    )
    effect = 0.4 * features.values[:, 0] + 0.1 * features.values[:, 1]
    task = task_of(family)
    with single_threaded():
        outcome = Outcome.of(draw(random, family, effect, 1.0))
        result = Tabular(detail=detail).learn(features, outcome, task)
    tariff = Tariff(result.predictor, features.info, task)
    names = [tariff.name(table) for table in result.predictor.tables]
    return {
        "a table for a category of noise": "colour" in names,
        "a table for a number of noise": "height" in names,
        "a pair": any("×" in name for name in names),
        "a zigzag": bool(tariff.zigzags()),
    }


def codes_alarm(random: np.random.Generator, family: str, n_rows: int) -> dict[str, bool]:
    """Counts and grades that matter steadily or not at all."""
    table = pd.DataFrame(
        {
            "children": random.poisson(1.3, n_rows),
            "visits": random.poisson(0.5, n_rows),
            "grade": random.integers(1, 6, n_rows),
            "rating": 1 + random.binomial(4, 0.7, n_rows),
        }
    )
    effect = 0.2 * table["grade"] + 0.15 * table["children"] - 0.8
    table["y"] = draw(random, family, effect.to_numpy(), 1.0)
    problem = build_problem(read_table(table), TaskSpec(target="y"))
    return {"may be codes": any(numeric_codes(problem))}


def described(kind: str, design: dict) -> str:
    parts = [f"{kind}, {design['family']}", f"{design['n_rows']:,} rows"]
    if "n_groups" in design:
        parts.append(f"{design['n_groups']} groups")
    if "is_weighted" in design:
        parts.append("weighted")
    if "detail" in design:
        parts.append(design["detail"])
    return ", ".join(parts)


FAMILIES = ("gaussian", "poisson", "negative_binomial", "zero_inflated", "gamma", "tweedie")
EFFECTS = [
    *({"family": family, "n_rows": 200} for family in FAMILIES),
    *({"family": "two classes", "n_rows": n_rows} for n_rows in (100, 300, 2_000)),
    {"family": "three classes", "n_rows": 400},
    {"family": "gaussian", "n_rows": 50},
    {"family": "poisson", "n_rows": 2_000},
    {"family": "gaussian", "n_rows": 300, "n_groups": 10},
    {"family": "poisson", "n_rows": 400, "n_groups": 25},
    {"family": "two classes", "n_rows": 600, "n_groups": 60},
    {"family": "two classes", "n_rows": 500, "is_weighted": True},
    {"family": "gamma", "n_rows": 500, "is_weighted": True},
]
NULL_EFFECTS = [
    {"family": "two classes", "n_rows": 150},
    {"family": "poisson", "n_rows": 200, "is_weighted": True},
    {"family": "gaussian", "n_rows": 200, "n_groups": 12},
]
TARIFFS = [
    {"family": "poisson", "n_rows": 2_000},
    {"family": "poisson", "n_rows": 20_000},
    {"family": "two classes", "n_rows": 5_000},
    {"family": "gamma", "n_rows": 2_000, "is_weighted": True},
    {"family": "gaussian", "n_rows": 2_000, "n_groups": 40},
]
NULL_TARIFFS = [
    {"family": "poisson", "n_rows": 3_000},
    {"family": "two classes", "n_rows": 1_000},
    {"family": "gaussian", "n_rows": 1_000, "detail": "fine"},
]
NULL_CODES = [{"family": "two classes", "n_rows": 300}, {"family": "gamma", "n_rows": 3_000}]
QUICK = ({"family": "two classes", "n_rows": 300}, {"family": "poisson", "n_rows": 2_000})

SETTINGS = [
    Setting(
        described(kind, design),
        measure,
        partial(run, **design),
        is_quick=design in QUICK and measure == "coverage",
    )
    for kind, measure, run, designs in (
        ("Effects", "coverage", effects_cover, EFFECTS),
        ("Effects", "false alarms", effects_alarm, NULL_EFFECTS),
        ("Tariff", "coverage", tariff_covers, TARIFFS),
        ("Tariff", "false alarms", tariff_alarms, NULL_TARIFFS),
        ("Whole numbers", "false alarms", codes_alarm, NULL_CODES),
    )
    for design in designs
]
SETTINGS.append(Setting("Premium, 8,000 policies", "coverage", premium_covers))
