"""How the held-out predictions fare in groups of rows."""

import numpy as np
import pandas as pd

from rowkin.checks.proxies import group_count
from rowkin.diagnostics.views import Views
from rowkin.prepare.bands import banded
from rowkin.problem.rates import rates_by_band
from rowkin.scoring.curves import pooled
from rowkin.scoring.metrics import loss_name, loss_units, row_losses, score
from rowkin.stats.intervals import Estimate

_FEWEST_ROWS = 10
_UNKNOWN = Estimate(np.nan, np.nan, np.nan)


def group_scores(views: Views, name: str) -> pd.DataFrame:
    """For each group of a column: its rows, its actual and expected rates, and its scores.

    Each but `rows` and `expected` is an estimate with an interval, which is NaN for a tiny group.
    """
    problem, held = views.problem, pooled(views.procedure)
    column, cells = problem.column(name)
    most, expected = (
        group_count(column.is_numeric),
        problem.family.inverse_link(held.linear_predictor)[:, problem.output],
    )
    rates = rates_by_band(problem, column, cells, held.rows, most=most, least=1, expected=expected)
    band = banded(column, cells.iloc[held.rows], most)[0]
    rows: list[dict[str, object]] = []
    for each, (_, own) in zip(np.unique(band), rates.iterrows(), strict=True):
        rows.append({"rows": int(own["rows"])})
        if own["rows"] >= _FEWEST_ROWS:
            rows[-1] |= {
                "actual": Estimate(own["actual"], own["low"], own["high"]),
                "expected": own["expected"],
            }
            rows[-1] |= score(
                problem.family, [repeat.take(band == each) for repeat in views.procedure]
            )
    table = pd.DataFrame(rows, rates.index.rename("group"))
    return table.apply(
        lambda cells: (
            cells
            if cells.name in ("rows", "expected")
            else cells.astype(object).map(
                lambda cell: cell if isinstance(cell, Estimate) else _UNKNOWN
            )
        )
    )


def worst_segments(views: Views, most: int = 6) -> pd.DataFrame:
    """The bands, one at most for each column, where the model most surely does worse.

    For counts and amounts on the log scale, whose loss rises with the rate, that is where the
    actual total strays furthest from the expected one.
    """
    problem, held = views.problem, pooled(views.procedure)
    family, weight = problem.family, held.outcome.weight
    loss = loss_units(family) * np.mean([row_losses(family, each) for each in views.procedure], 0)
    actual, expected = (
        each * held.outcome.volume
        for each in (
            problem.rates[held.rows],
            family.inverse_link(held.linear_predictor)[:, problem.output],
        )
    )
    excess = (
        actual - expected if family.scale == "log" else loss - weight * loss.sum() / weight.sum()
    )
    found = []
    for column in problem.schema.columns:
        band, labels = banded(
            column, problem.frame[column.name].iloc[held.rows], 4 if column.is_numeric else 24
        )
        sums = (
            pd.DataFrame(
                {
                    "rows": 1,
                    "weight": weight,
                    "volume": held.outcome.volume,
                    "loss": loss,
                    "square": loss**2,
                    "actual": actual,
                    "expected": expected,
                    "excess": excess,
                    "noise": excess**2,
                }
            )
            .groupby(band)
            .sum()
        )
        sums = sums[(sums["rows"] >= 2 * _FEWEST_ROWS) & (sums["rows"] < len(band))]
        sureness = sums["excess"] / np.sqrt(
            np.maximum(sums["noise"], sums["rows"] * excess.var() / 2) + 1e-300
        )
        sureness = sureness.abs() if family.scale == "log" else sureness
        if len(sums) and sureness.max() > 0:
            own = sums.loc[sureness.idxmax()]
            mean, reach = (
                own["loss"] / own["weight"],
                1.96
                * np.sqrt(max(own["square"] - own["loss"] ** 2 / own["rows"], 0))
                / own["weight"],
            )
            found.append(
                (
                    column.name,
                    labels[own.name],
                    int(own["rows"]),
                    Estimate(mean, mean - reach, mean + reach),
                    own["actual"] / own["volume"],
                    own["expected"] / own["volume"],
                    sureness.max(),
                )
            )
    table = pd.DataFrame(
        found, columns=["column", "segment", "rows", loss_name(family), "actual", "expected", "z"]
    )
    return table.sort_values("z", ascending=False, ignore_index=True).head(most)
