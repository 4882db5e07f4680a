"""How much each column matters to a model: by contribution, by permutation and by weights."""

from collections.abc import Sequence
from dataclasses import astuple

import numpy as np
import pandas as pd

from rowkin.explanation.permutation import LossRises
from rowkin.explanation.shapley import components, neural_game
from rowkin.explanation.subject import Subject
from rowkin.outcome import Outcome
from rowkin.plot_spec import with_plot_spec
from rowkin.predictors.neural import NeuralNetwork
from rowkin.records import Array
from rowkin.stats.intervals import Range, estimate, ratio
from rowkin.tasks import Task


def by_contribution(subject: Subject, shares: Array, volume: Array) -> pd.DataFrame:
    """The mean size of each column's contribution, weighted by exposure."""
    sizes = np.abs(shares).mean(axis=2) * volume[:, None]
    table = _ranked(
        subject.columns, sizes, weight=volume, group=np.arange(len(volume)), bounds="positive"
    )
    return with_plot_spec(table, "importance", kind="contribution", unit=subject.family.scale.name)


def by_permutation(task: Task, rises: LossRises, outcome: Outcome) -> pd.DataFrame:
    """The mean of each column's `loss_rises`, in the units of the task's loss."""
    # What the rows cause adds up to nothing, so it moves only the interval.
    in_units = task.loss_units * (rises.own.to_numpy() + rises.caused.to_numpy())
    table = _ranked(
        list(rises.own), in_units, weight=outcome.weight, group=outcome.group, bounds="any"
    )
    return with_plot_spec(
        table, "importance", kind="permutation", unit=task.loss_name, scope=task.loss_scope
    )


def by_first_layer(subject: Subject) -> pd.DataFrame | None:
    """Each column's share of the spread in a neural network's first layer. None without one."""
    if subject.predictor is None:
        return None
    predictors = [predictor for _, predictor in components(subject.predictor)]
    networks = [predictor for predictor in predictors if isinstance(predictor, NeuralNetwork)]
    if not networks:
        return None
    # Its axes are players, members, rows and units.
    sums = neural_game(subject, networks[0]).prepared_background
    spread = np.sqrt(sums.var(axis=2, dtype=float).mean(axis=(1, 2)))
    index = pd.Index(subject.columns, name="column")
    table = pd.DataFrame({"value": spread / spread.sum()}, index=index)
    table = table.sort_values("value", ascending=False)
    return with_plot_spec(table, "importance", kind="weights", unit="")


def _ranked(
    columns: Sequence[str], weighted: Array, *, weight: Array, group: Array, bounds: Range
) -> pd.DataFrame:
    """Each column's weighted mean with its interval, largest first."""
    estimates = [estimate([ratio(each, weight, bounds)], [group]) for each in weighted.T]
    table = pd.DataFrame(
        [astuple(each) for each in estimates],
        index=pd.Index(columns, name="column"),
        columns=["value", "low", "high"],
    )
    # Too few rows for an interval still have a mean, by which to rank the columns.
    table["value"] = weighted.sum(axis=0) / weight.sum()
    return table.sort_values("value", ascending=False, kind="stable")
