"""The intervals of effects where gaps were filled, or rows lean on each other in time or a graph.

`python -m benchmarks.honesty.dependent_effects` sets each beside intervals that ignore this.
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, ndtr

from benchmarks.honesty import Setting
from benchmarks.honesty.effects import features_of, task_of
from benchmarks.measuring import row
from rowkin import read_graph
from rowkin.data.schema import Column, Schema
from rowkin.families.incidence import EventTimes
from rowkin.models.fit_result import FitResult
from rowkin.models.glm import GLM
from rowkin.models.sample import Gap, Gaps, Sample
from rowkin.models.time_to_event import survival_task
from rowkin.outcome import Outcome
from rowkin.predictors.linear import Linear
from rowkin.prepare.design import Design
from rowkin.prepare.imputation import ImputerState
from rowkin.records import Array
from rowkin.selection.effects_sample import periods, regions

N_ROWS = 400
TRUTHS = {"dose": 0.6, "treated": 0.7}


def outcome_of(family: str, effect: Array, noise: Array, random: np.random.Generator) -> Outcome:
    """`noise` is standard normal, so its dependence changes no row's own distribution."""
    if family == "gaussian":
        return Outcome.of(effect + noise)
    if family == "two classes":
        return Outcome.of(ndtr(noise) < expit(effect - 0.5))
    event = -np.log(ndtr(noise)) / np.exp(effect)
    end = random.exponential(2, len(effect))
    return EventTimes.of(event < end, time=np.minimum(event, end), entry=np.zeros(len(effect)))


def sample_of(
    random: np.random.Generator,
    family: str,
    normal: Callable[[], Array],
    groups: Array | None = None,
) -> Sample:
    treated = (normal() > 0).astype(int)
    dose = normal() + treated
    outcome = outcome_of(
        family, TRUTHS["dose"] * dose + TRUTHS["treated"] * treated, normal(), random
    )
    features = features_of(dose=dose, treated=treated, other=random.normal(size=len(dose)))
    return Sample.of(features, outcome, groups)


def covered(sample: Sample, family: str) -> dict[str, bool]:
    """Effects need only the columns of a predictor, so none is fitted."""
    outcome = sample.outcome
    task = survival_task(outcome, None) if family == "times" else task_of(family)
    design = Design.learn(sample.features, outcome.weight)
    flat = Linear(base=np.zeros(1), design=design, coefficients=np.zeros((design.width, 1)))
    effects = GLM().infer(FitResult(flat), sample, task).tables["effects"]
    effects = effects.drop_duplicates("column", keep="last").set_index("column")
    return {
        name: effects["low"][name] <= truth <= effects["high"][name]
        for name, truth in TRUTHS.items()
    }


def autoregression(random: np.random.Generator, length: int, memory: float) -> Array:
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], random.normal(size=length + 99))[99:]


def series(random: np.random.Generator, family: str, memory: float) -> Sample:
    sample = sample_of(random, family, partial(autoregression, random, N_ROWS, memory))
    return replace(sample, blocks=(periods(np.arange(N_ROWS)),))


def panel(random: np.random.Generator, family: str, n_times: int) -> Sample:
    """A third of each variable is its subject's, and a third its time's."""
    subject, time = np.indices((40, n_times)).reshape(2, -1)

    def normal() -> Array:
        shared = random.normal(size=40)[subject] + autoregression(random, n_times, 0.3)[time]
        return (shared + random.normal(size=len(time))) / np.sqrt(3)

    return replace(sample_of(random, family, normal, subject), blocks=(periods(time),))


def network(random: np.random.Generator, family: str, kind: str) -> Sample:
    """Variables that spread along random edges, that communities share, or that do neither."""
    first = np.repeat(np.arange(N_ROWS), 3)
    second = random.integers(N_ROWS, size=len(first))
    community = np.arange(N_ROWS) % 16
    if kind == "communities":
        inside = second - second % 16 + community[first]
        second = np.where(random.random(len(first)) < 0.85, inside, second)
    graph = read_graph(np.column_stack([first, second]), directed=False)
    nodes = graph.locate(pd.Series(np.arange(N_ROWS)))
    blocks = regions(graph, nodes, seed=0)

    def normal() -> Array:
        own = random.normal(size=N_ROWS)
        if kind == "communities":
            return np.sqrt(0.7) * own + np.sqrt(0.3) * random.normal(size=16)[community]
        spread = 0.4 * (kind == "spreading")
        return (own + spread * (blocks.links @ own)) / np.sqrt(1 + spread**2 * blocks.links.sum(1))

    return replace(sample_of(random, family, normal), blocks=(blocks,))


def with_gaps(random: np.random.Generator, family: str, *, follows_outcome: bool) -> Sample:
    """About a third of each column is missing, and filled as `--impute` fills it for predicting."""
    sample = sample_of(random, family, partial(random.normal, size=N_ROWS))
    y = sample.outcome.y
    chance = expit(follows_outcome * (y - y.mean()) / y.std() - 0.8)
    is_missing = random.random((2, N_ROWS)) < [chance, np.full(N_ROWS, 0.25)]
    frame = pd.DataFrame(sample.features.values, columns=["dose", "treated", "other"])
    frame[["dose", "treated"]] = frame[["dose", "treated"]].mask(is_missing.T)
    schema = Schema(tuple(Column(name, "number") for name in frame))
    filled = ImputerState.learn(schema, frame).fill(frame).to_numpy()
    features = replace(sample.features, values=filled)
    columns = [Gap(np.array([index]), rows) for index, rows in enumerate(is_missing)]
    gaps = Gaps(features=features, columns=columns, seed=int(random.integers(2**31)))
    return replace(sample, features=features, gaps=gaps)


DESIGNS = {
    "independent times": ("gaussian", partial(series, memory=0)),
    "a series": ("gaussian", partial(series, memory=0.8)),
    "a series of two classes": ("two classes", partial(series, memory=0.8)),
    "a series of times to an event": ("times", partial(series, memory=0.8)),
    "40 subjects at 30 times": ("gaussian", partial(panel, n_times=30)),
    "40 subjects at 5 times": ("gaussian", partial(panel, n_times=5)),
    "idle edges": ("gaussian", partial(network, kind="idle")),
    "spreading along edges": ("gaussian", partial(network, kind="spreading")),
    "two classes in communities": ("two classes", partial(network, kind="communities")),
    "gaps at random": ("gaussian", partial(with_gaps, follows_outcome=False)),
    "gaps that follow two classes": ("two classes", partial(with_gaps, follows_outcome=True)),
    "gaps that follow an event": ("times", partial(with_gaps, follows_outcome=True)),
}


def coverage(
    random: np.random.Generator, design: str, *, is_naive: bool = False
) -> dict[str, bool]:
    family, draw = DESIGNS[design]
    sample = draw(random, family)
    return covered(replace(sample, blocks=(), gaps=None) if is_naive else sample, family)


SETTINGS = [
    Setting(f"Effects, {name}", "coverage", partial(coverage, design=name), name == "a series")
    for name in DESIGNS
]

if __name__ == "__main__":
    for name in sys.argv[1:] or DESIGNS:
        found = [
            Setting(name, "coverage", partial(coverage, design=name, is_naive=is_naive)).shares(200)
            for is_naive in (True, False)
        ]
        row(name, *(", ".join(f"{share:.1%}" for share, _ in each.values()) for each in found))
