"""Who wins and who loses when one set of prices replaces another."""

from dataclasses import replace
from typing import Any, Unpack

from rowkin.api.policies import Policies, read_policies, require_one_price
from rowkin.api.price_changes import Impact, RowPrices, compared
from rowkin.dislocation.drivers import Priced
from rowkin.errors import DataError
from rowkin.findings import Finding, counted, worst_first
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading
from rowkin.options.revising import ImpactKeywords, ImpactOptions
from rowkin.options.using import UseOptions
from rowkin.persistence.later_tables import read_inputs
from rowkin.persistence.loading import as_saved
from rowkin.persistence.saved import SavedModel
from rowkin.problem.rows import FEWEST_USABLE_ROWS, read_amounts
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.progress import announce
from rowkin.spelling import option

# No rate review moves the total so far. The prices then cover different things.
_UNLIKE_TOTALS = 0.25


@public(Reading, UseOptions, ImpactOptions)
def impact(model: Any, table: Any, **options: Unpack[ImpactKeywords]) -> Impact:
    """Show whose price moves when a model replaces another, or replaces the current prices.

    Between two sets of rating tables, the drivers of the largest moves are exact. Otherwise they
    come from a regression of the log change on the banded columns, fitted on the other half of
    the rows.

    Parameters
    ----------
    model
        The new prices: a model file, a loaded model, a study, a premium or a revision.
    table
        The policies, as a path or a data frame. With the target, it also gives loss ratios.

    Returns
    -------
    Impact
        The `rows`, the `overall` change, its `distribution`, the `segments`, the largest `moves`
        and the `limits`.
    """
    asked = ImpactOptions(**options_of(ImpactOptions, options))
    asked.check()
    jobs = options.get("jobs")
    saved = as_saved(model)
    require_one_price(saved, "impact")
    announce("Pricing the rows")
    reading = options_of(Reading, options)
    policies = read_policies(saved, table, asked.claims, reading, asked.bad_rows)
    new = Priced(saved, saved.pick(asked.use), policies.frame)
    findings = [*policies.findings, *_choice_findings(new, asked.use, "use")]
    current = asked.current
    if current is None:
        old, of_old = _earlier_model(as_saved(asked.against), asked.against_use, new, policies)
        before, described = _rates(old, jobs), "the earlier model"
        findings += of_old
    else:
        current = policies.table.column(current, option("current"))
        old, before, described = None, read_amounts(policies.table, current)[1], repr(current)
    by_row = RowPrices.of(saved, policies, before, _rates(new, jobs), asked.id)
    findings += _unpriced_findings(policies, by_row, described)
    by = [policies.table.column(each, option("by")) for each in asked.by]
    limits = (asked.cap, asked.floor)
    with single_threaded():
        found = compared(policies, by_row, old, new, by=by, limits=limits, overall=asked.overall)
    if asked.overall is None and current and abs(found.overall) > _UNLIKE_TOTALS:
        findings.append(_unlike_totals(found.overall, current))
    return replace(found, against=described, findings=worst_first(dict.fromkeys(findings)))


def _rates(priced: Priced, jobs: int | None) -> Array:
    saved, name, frame = priced
    return saved.task.family.inverse_link(saved.linear_predictor(frame, name, jobs))[:, 0]


def _earlier_model(
    saved: SavedModel, use: str | None, new: Priced, policies: Policies
) -> tuple[Priced, list[Finding]]:
    require_one_price(saved, "impact")
    old = Priced(saved, saved.pick(use), policies.frame)
    frame, _, findings = read_inputs(saved, policies.table, needs_exposure=False)
    findings += _choice_findings(old, use, "against_use")
    ours, theirs = (
        repr(each.task.target) + (f" for a unit of {each.exposure.name!r}" if each.exposure else "")
        for each in (new.saved, saved)
    )
    if ours != theirs:
        message = (
            f"The new model predicts {ours}, and the old one {theirs}. Check that they compare."
        )
        findings.append(Finding("unlike_models", message, "high"))
    return old._replace(frame=frame), findings


def _choice_findings(priced: Priced, use: str | None, name: str) -> list[Finding]:
    tariff_model = priced.saved.tariff_model
    if use or tariff_model in (None, priced.name):
        return []
    message = (
        f"The {'new' if name == 'use' else 'old'} prices are those of {priced.name}, the chosen "
        f"model of its file. For those of its rating tables, say {option(name, tariff_model)}."
    )
    return [Finding("not_the_tariff", message, "medium")]


def _unpriced_findings(policies: Policies, by_row: RowPrices, old: str) -> list[Finding]:
    is_compared = by_row.comparable(policies)
    if is_compared.sum() < FEWEST_USABLE_ROWS:
        raise DataError(
            f"Both {old} and the model give a price above zero in only "
            f"{counted(int(is_compared.sum()), 'row')}; at least {FEWEST_USABLE_ROWS} are needed. "
            "Check that both are prices."
        )
    rows = tuple(policies.table.cells.index[policies.is_usable & ~is_compared].tolist())
    message = (
        f"Left out of the totals {counted(len(rows), 'row')} with no price above zero from {old} "
        "or from the model, such as new business."
    )
    return [Finding("unpriced_rows", message, "medium", rows=rows)] if rows else []


def _unlike_totals(overall: float, current: str) -> Finding:
    message = (
        f"The model's total is {1 + overall:.0%} of that of {current!r}. If those prices also hold "
        f"expenses, profit or other covers, compare at one level with {option('overall', 0)}."
    )
    return Finding("unlike_totals", message, "medium", columns=(current,))
