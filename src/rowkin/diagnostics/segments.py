"""How the held-out predictions fare in groups of rows."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from rowkin.checks.proxies import group_count
from rowkin.diagnostics.views import HeldOutRates, Views
from rowkin.outcome import OutOfFold
from rowkin.prepare.bands import banded
from rowkin.problem.rates import MOST_LEVELS_CHARTED, rates_by_band
from rowkin.records import Array
from rowkin.scoring.curves import cells_of
from rowkin.scoring.metrics import score
from rowkin.stats.intervals import UNKNOWN, Estimate, estimate, ratio

# The scores of a smaller group would say more about its members than about the model.
_FEWEST_ROWS_SCORED = 10
# A segment's z relies on a normal approximation.
_FEWEST_ROWS_IN_A_SEGMENT = 20
_QUARTERS = 4
_MOST_SEGMENTS = 6
# The share of well-fitted tables in which any segment may be listed.
_FALSE_ALARM_RATE = 0.05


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


def worst_segments(views: Views) -> pd.DataFrame:
    """The bands, one at most for each column, that the model misfits beyond doubt.

    A band is misfitted if its actual rate strays from the expected one or, for plain amounts, if
    its errors are larger than elsewhere. A high risk that is predicted as such is no misfit. The
    bar for `z` allows for every band that was tried, by Bonferroni's rule.
    """
    problem = views.problem
    rates = views.rates()
    task = problem.task
    loss = task.loss_units * np.mean([task.row_losses(each) for each in views.procedure], axis=0)
    signs = _signs_of_misfit(views, rates.held_out, loss)
    found = []
    n_tests = 0
    for column in problem.schema.columns:
        cells = problem.frame[column.name].iloc[rates.held_out.rows]
        band, labels = banded(
            column, cells, _QUARTERS if column.is_numeric else MOST_LEVELS_CHARTED
        )
        z = _band_z(signs, band, rates.held_out.outcome.group)
        n_tests += len(signs) * int(np.count_nonzero(z))
        worst = int(z.argmax())
        found.append(_Segment(float(z[worst]), column.name, labels[worst], band == worst))
    bar = -ndtri(_FALSE_ALARM_RATE / 2 / max(n_tests, 1))
    misfits = sorted((each for each in found if each.z > bar), key=lambda each: -each.z)
    columns = ["column", "segment", "rows", task.loss_name, "actual", "expected", "z"]
    listed = misfits[:_MOST_SEGMENTS]
    return pd.DataFrame([_described(each, rates, loss) for each in listed], columns=columns)


class _Segment(NamedTuple):
    z: float
    column: str
    label: str
    is_member: Array


class _Sign(NamedTuple):
    """Each row's `excess`, which has a mean of zero where the model fits.

    Its variance is then proportional to `information`. Only a positive total counts, unless it
    `is_two_sided`.
    """

    excess: Array
    information: Array
    is_two_sided: bool


def _signs_of_misfit(views: Views, held_out: OutOfFold, loss: Array) -> list[_Sign]:
    family = views.problem.family
    weight = held_out.outcome.weight
    gradient, hessian = family.mean_gradient_hessian(held_out.outcome, held_out.linear_predictor)
    output = views.problem.output
    signs = [_Sign(gradient[:, output], hessian[:, output] * weight, is_two_sided=True)]
    # In any other family the loss rises with the risk, however well that is predicted.
    if family.has_free_dispersion and not family.scale.is_multiplicative:
        excess_loss = loss - weight * loss.sum() / weight.sum()
        signs.append(_Sign(excess_loss, weight**2, is_two_sided=False))
    return signs


def _band_z(signs: Sequence[_Sign], band: Array, group: Array) -> Array:
    """Each band's strongest sign of misfit, in standard errors. Zero if it cannot be judged."""
    cell, band_of_cell = cells_of(band, group)
    n_rows = np.bincount(band)
    strongest = np.zeros(len(n_rows))
    for sign in signs:
        excess = np.bincount(cell, sign.excess)
        observed_variance = np.bincount(band_of_cell, excess**2)
        # A band with no event would otherwise seem to have no noise.
        information = np.bincount(band, sign.information)
        usual_variance = information * observed_variance.sum() / max(information.sum(), 1e-300)
        error = np.sqrt(np.maximum(observed_variance, usual_variance) + 1e-300)
        z = np.bincount(band_of_cell, excess) / error
        strongest = np.maximum(strongest, np.abs(z) if sign.is_two_sided else z)
    is_judged = (n_rows >= _FEWEST_ROWS_IN_A_SEGMENT) & (n_rows < len(band))
    return np.where(is_judged, strongest, 0)


def _described(segment: _Segment, rates: HeldOutRates, loss: Array) -> tuple[Any, ...]:
    rows = segment.is_member
    outcome = rates.held_out.outcome.take(rows)
    return (
        segment.column,
        segment.label,
        len(outcome),
        estimate([ratio(loss[rows], outcome.weight, "positive")], [outcome.group]),
        np.average(rates.actual[rows], weights=outcome.volume),
        np.average(rates.expected[rows], weights=outcome.volume),
        segment.z,
    )
