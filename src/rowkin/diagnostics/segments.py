"""How the held-out predictions fare in groups of rows."""

from typing import Any

import numpy as np
import pandas as pd

from rowkin.checks.proxies import group_count
from rowkin.data.schema import Column
from rowkin.diagnostics.views import Views
from rowkin.outcome import pooled
from rowkin.prepare.bands import banded
from rowkin.problem.rates import MOST_LEVELS_CHARTED, rates_by_band
from rowkin.scoring.metrics import score
from rowkin.stats.intervals import UNKNOWN, Z_95, Estimate

# The scores of a smaller group would say more about its members than about the model.
_FEWEST_ROWS_SCORED = 10
# A segment's z relies on a normal approximation.
_FEWEST_ROWS_IN_A_SEGMENT = 20
_QUARTERS = 4


def group_scores(views: Views, name: str) -> pd.DataFrame:
    """For each group of a column: its rows, its actual and expected rates, and its scores.

    Each but `rows` and `expected` is an estimate with an interval, which is NaN for a tiny group.
    """
    problem = views.problem
    held_out, _, expected = views.rates()
    column, cells = problem.column(name)
    most = group_count(column.is_numeric)
    rates = rates_by_band(
        problem, column, cells, held_out.rows, most=most, least=1, expected=expected
    )
    band = banded(column, cells.iloc[held_out.rows], most)[0]
    records = []
    for number, (_, rate) in zip(np.unique(band), rates.iterrows(), strict=True):
        record: dict[str, object] = {"rows": int(rate["rows"])}
        if rate["rows"] >= _FEWEST_ROWS_SCORED:
            record["actual"] = Estimate(rate["actual"], rate["low"], rate["high"])
            record["expected"] = rate["expected"]
            record |= score(problem.task, [each.take(band == number) for each in views.procedure])
        records.append(record)
    table = pd.DataFrame(records, index=rates.index.rename("group"))
    for metric in table.columns.difference(["rows", "expected"]):
        table[metric] = [cell if isinstance(cell, Estimate) else UNKNOWN for cell in table[metric]]
    return table


def worst_segments(views: Views, most: int = 6) -> pd.DataFrame:
    """The bands, one at most for each column, where the model most surely does worse.

    For a balanced family, whose loss rises with the rate, that is where the actual total strays
    furthest from the expected one.
    """
    problem = views.problem
    rows = pooled(views.procedure).rows
    terms = _row_terms(views)
    found = [
        _worst_band(views, column, problem.frame[column.name].iloc[rows], terms)
        for column in problem.schema.columns
    ]
    columns = ["column", "segment", "rows", problem.task.loss_name, "actual", "expected", "z"]
    table = pd.DataFrame(list(filter(None, found)), columns=columns)
    return table.sort_values("z", ascending=False, ignore_index=True).head(most)


def _row_terms(views: Views) -> pd.DataFrame:
    """Each held-out row's part of the sums by which a band is judged."""
    task = views.problem.task
    held_out, actual_rate, expected_rate = views.rates()
    weight = held_out.outcome.weight
    volume = held_out.outcome.volume
    loss = task.loss_units * np.mean([task.row_losses(each) for each in views.procedure], axis=0)
    actual = actual_rate * volume
    expected = expected_rate * volume
    if task.family.is_balanced:
        excess = actual - expected
    else:
        excess = loss - weight * loss.sum() / weight.sum()
    return pd.DataFrame(
        {
            "rows": 1,
            "weight": weight,
            "volume": volume,
            "loss": loss,
            "squared_loss": loss**2,
            "actual": actual,
            "expected": expected,
            "excess": excess,
            "squared_excess": excess**2,
        }
    )


def _worst_band(
    views: Views, column: Column, cells: pd.Series, terms: pd.DataFrame
) -> dict[str, Any] | None:
    task = views.problem.task
    band, labels = banded(column, cells, _QUARTERS if column.is_numeric else MOST_LEVELS_CHARTED)
    sums = terms.groupby(band).sum()
    sums = sums[(sums["rows"] >= _FEWEST_ROWS_IN_A_SEGMENT) & (sums["rows"] < len(band))]
    # A band with no event would otherwise seem to have no noise.
    least_variance = sums["rows"] * terms["excess"].to_numpy().var() / 2
    z = sums["excess"] / np.sqrt(np.maximum(sums["squared_excess"], least_variance) + 1e-300)
    if task.family.is_balanced:
        z = z.abs()
    if not (len(sums) and z.max() > 0):
        return None
    worst = sums.loc[z.idxmax()]
    mean_loss = worst["loss"] / worst["weight"]
    sum_of_squares = max(worst["squared_loss"] - worst["loss"] ** 2 / worst["rows"], 0)
    half_width = Z_95 * np.sqrt(sum_of_squares) / worst["weight"]
    return {
        "column": column.name,
        "segment": labels[worst.name],
        "rows": int(worst["rows"]),
        task.loss_name: Estimate(mean_loss, mean_loss - half_width, mean_loss + half_width),
        "actual": worst["actual"] / worst["volume"],
        "expected": worst["expected"] / worst["volume"],
        "z": z.max(),
    }
