"""The tariff of one peril: its parts, fitted one by one and multiplied."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec import structs

from rowkin.data.kinds.column import FEWEST_ROWS
from rowkin.families import Gamma
from rowkin.models.premium.book import Book
from rowkin.models.premium.covers import Cover, covered
from rowkin.models.premium.large_losses import (
    LargeLosses,
    large_loss_factor,
)
from rowkin.models.rating.constraints import encode_base_level
from rowkin.models.rating.intervals import with_intervals
from rowkin.models.rating.posterior import Posterior, posteriors
from rowkin.models.sample import Sample
from rowkin.models.tables import Tabular
from rowkin.predictors.joining import join
from rowkin.predictors.rezoning import rezoned
from rowkin.predictors.tables import Tables
from rowkin.prepare.features import Feature
from rowkin.prepare.parts.part import Part
from rowkin.prepare.parts.rows import Rows
from rowkin.records import Array
from rowkin.tasks import Regression, Task

SEVERITY_TASK = Regression(Gamma())
# The largest hundredth of the claims would drown what the others say of their size.
_CAP_QUANTILE = 0.99
# Each round finds most of the trend that the cap still hides: at the usual cap, nine tenths.
_MOST_INDEXING_ROUNDS = 6
_INDEXING_TOLERANCE = 0.01


@dataclass(frozen=True, kw_only=True)
class PerilModels:
    """The options of each part of a peril.

    Without a model of `large` losses they are one loading. A `cap` is in the latest time's money.
    """

    frequency: Tabular
    severity: Tabular
    large: Tabular | None
    count_task: Task
    cap: float | None = None
    cover: Cover | None = None


@dataclass(frozen=True, kw_only=True)
class PerilFit:
    """`tables` is `frequency` times `severity` times `large`, times `balance` and the net share.

    Attributes
    ----------
    large
        The factor for what lies above the `cap`.
    capped
        Each claim's amount up to the cap of its time.
    """

    tables: Tables
    frequency: Tables
    severity: Tables
    large: Tables
    cap: float
    capped: Array
    balance: float


class _Part(NamedTuple):
    """Fitted tables, with what their intervals are drawn from if they are to be filed."""

    tables: Tables
    posteriors: list[Posterior]

    def rate(self, values: Array) -> Array:
        return np.exp(self.tables.linear_predictor(values)[:, 0])

    def fitted_rate(self, values: Array) -> Array:
        """That of the training rows, in which the controls play their part."""
        return self.rate(values) * np.exp(self.tables.controlled(values)[:, 0])

    @property
    def filed(self) -> Tables:
        return with_intervals(self.tables, self.posteriors)


def fit_peril(models: PerilModels, book: Book, *, is_filed: bool) -> PerilFit:
    """Only a fit that `is_filed` gets intervals. Policies without the cover play no part."""
    with covered(book.rows, models.cover) as rows:
        return _fit_covered(models, replace(book, rows=rows), is_filed=is_filed)


def _fit_covered(models: PerilModels, book: Book, *, is_filed: bool) -> PerilFit:
    rows, claims = book.rows, book.claims
    with rows.working() as working:
        counts = working.with_target(book.counts)
        frequency = _learned(models.frequency, counts, models.count_task, is_filed=is_filed)
    cap = models.cap or usual_cap(claims.amount)
    severity, capped = capped_severity(models.severity, book, cap, is_filed=is_filed)
    large = large_loss_factor(
        models.large,
        book,
        capped=capped,
        severity=severity.fitted_rate(book.claimants.values),
        capped_cost=partial(_expected_cost, frequency.tables, severity.tables),
    )
    tables = _product(models, rows, frequency, severity, large)
    balance = claims.amount.sum() / rows.sum(_total_premium, tables)
    net_share = float(claims.net_share[0])
    return PerilFit(
        tables=structs.replace(tables, base=tables.base + np.log(balance * net_share)),
        frequency=frequency.filed,
        severity=severity.filed,
        large=join([large.tables], rows),
        cap=cap,
        capped=capped,
        balance=float(balance),
    )


def _product(
    models: PerilModels, rows: Rows, frequency: _Part, severity: _Part, large: LargeLosses
) -> Tables:
    """One table for each column or pair, with intervals if the parts have them."""
    of_capped = [frequency.tables, severity.tables]
    further = [large.tables, *([models.cover.tables(rows.info)] if models.cover else [])]

    def multiplied(parts: list[Tables]) -> Tables:
        return _rebased(join(parts, rows), models, rows.info)

    tables = multiplied([*of_capped, *further])
    # An interval that left out one part's error would be too narrow.
    with_tables = [part for part in (frequency, severity) if part.tables.tables]
    if with_tables and all(part.posteriors for part in with_tables):
        in_same_cells = multiplied([*of_capped, *map(_flattened, further)])
        tables = large.widened(_with_errors(tables, in_same_cells, [frequency, severity]))
    return rezoned(tables, [*of_capped, large.tables], rows)


def _expected_cost(frequency: Tables, severity: Tables, part: Part) -> Array:
    rate, size = (_Part(each, []).fitted_rate(part.values) for each in (frequency, severity))
    return part.outcome.exposure * rate * size


def _total_premium(part: Part, tables: Tables) -> float:
    return float(part.outcome.exposure @ _Part(tables, []).rate(part.values))


def usual_cap(amounts: Array) -> float:
    """The 99th percentile, to two digits so that it can be filed, but no one claim's amount."""
    quantile = np.clip(1 - FEWEST_ROWS / len(amounts), 0.5, _CAP_QUANTILE)
    return float(f"{np.quantile(amounts, quantile):.2g}")


def _learned(model: Tabular, rows: Rows, task: Task, *, is_filed: bool) -> _Part:
    result = model.learn_rows(rows, task)
    tables = result.predictor
    assert isinstance(tables, Tables)
    if not is_filed:
        return _Part(tables, [])
    sample = Sample.of_parts(rows, has_groups=True)
    return _Part(tables, posteriors(result.workings or [], tables, sample, task.family))


def capped_severity(
    model: Tabular, book: Book, cap: float, *, is_filed: bool
) -> tuple[_Part, Array]:
    """The tables of a capped claim's size, and each claim's capped amount.

    Under one cap for all years, inflation would push claims over it and so be seen too low. The
    cap is therefore moved back along the fitted trend, which is then fitted again.
    """
    claims = book.claims
    caps = np.full(len(claims), cap)
    for _ in range(0 if book.rows.trend_index is None else _MOST_INDEXING_ROUNDS):
        sizes = book.sizes(np.minimum(claims.amount, caps))
        fitted = _learned(model, sizes, SEVERITY_TASK, is_filed=False)
        deflator = fitted.rate(book.claimants.values) / fitted.rate(book.at_latest_time())
        earlier, caps = caps, cap * deflator[claims.policy]
        if np.allclose(caps, earlier, rtol=_INDEXING_TOLERANCE):
            break
    capped = np.minimum(claims.amount, caps)
    return _learned(model, book.sizes(capped), SEVERITY_TASK, is_filed=is_filed), capped


def _flattened(tables: Tables) -> Tables:
    """The same cells, with no effect."""
    flat = [structs.replace(each, values=np.zeros_like(each.values)) for each in tables.tables]
    return structs.replace(tables, tables=tuple(flat))


def _with_errors(tables: Tables, of_capped: Tables, parts: list[_Part]) -> Tables:
    """Give the tariff the errors of its capped part, which has the same cells."""
    known = with_intervals(of_capped, [each for part in parts for each in part.posteriors])
    pairs = zip(tables.tables, known.tables, strict=True)
    with_errors = [structs.replace(table, errors=other.errors) for table, other in pairs]
    return structs.replace(tables, tables=tuple(with_errors))


def _rebased(tariff: Tables, models: PerilModels, info: tuple[Feature, ...]) -> Tables:
    """Set each table against the base level that the user named for either part, if any."""
    levels = {
        **models.severity.constraints(info).base_levels,
        **models.frequency.constraints(info).base_levels,
    }
    base = tariff.base
    tables = []
    for table in tariff.tables:
        index, *others = table.feature_indices
        if index in levels and not others:
            level = encode_base_level(info[index], levels[index])
            constant = table.values[table.axes[0].rows(level)[0]]
            table = structs.replace(table, values=table.values - constant)
            base = base + constant
        tables.append(table)
    return structs.replace(tariff, base=base, tables=tuple(tables))
