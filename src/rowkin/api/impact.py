"""Who wins and who loses when one set of prices replaces another."""

from dataclasses import replace
from typing import Any, Unpack

from rowkin.api.policies import Policies, read_policies, require_one_price
from rowkin.api.price_changes import Impact, RowPrices, compared
from rowkin.dislocation.drivers import Priced
from rowkin.errors import DataError, require
from rowkin.findings import Finding, counted, worst_first
from rowkin.options.public import options_of, public
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.options.task import BadRows, Names
from rowkin.persistence.later_tables import read_inputs
from rowkin.persistence.loading import as_saved
from rowkin.persistence.saved import SavedModel
from rowkin.problem.rows import FEWEST_ROWS, read_amounts
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.progress import announce
from rowkin.spelling import option

# Nobody lets a price rise sixfold, so a larger share was meant as a percentage.
_LARGEST_SHARE = 5
# No rate review moves the total so far. The prices then cover different things.
_UNLIKE_TOTALS = 0.25


@public(Reading)
def impact(
    model: Any,
    table: Any,
    *,
    against: Any = None,
    current: str | None = None,
    claims: Any = None,
    by: Names = (),
    cap: float | None = None,
    floor: float | None = None,
    overall: float | None = None,
    id: str | None = None,
    use: str | None = None,
    against_use: str | None = None,
    bad_rows: BadRows = "stop",
    jobs: int | None = None,
    **options: Unpack[ReadingKeywords],
) -> Impact:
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
    against
        The model of the old prices.
    current
        The column of the old prices, for one unit of exposure.
    claims
        For a premium: the claims of these policies, which give loss ratios.
    by
        A column to show the segments of, beside the model's own. Repeatable.
    cap, floor
        The largest rise and fall to allow a row, as shares: 0.15 and -0.1.
    overall
        Scale the new prices so that the total changes by this share. 0 compares a pure premium
        with prices that also hold expenses and profit.
    id
        The column that names each row, if not the model's own.
    use, against_use
        The model of each file to use, if not the chosen one.
    bad_rows
        Whether an impossible row stops the run or is left out of the totals.
    jobs
        How many cores to use; all by default. It never changes a result.

    Returns
    -------
    Impact
        The `rows`, the `overall` change, its `distribution`, the `segments`, the largest `moves`
        and the `limits`.
    """
    require(
        (against is None) != (current is None),
        f"Give the old prices with either {option('against')} or {option('current')}.",
    )
    require(
        against is not None or not against_use,
        f"{option('against_use')} needs {option('against')}.",
    )
    _check_shares(cap, floor, overall)
    saved = as_saved(model)
    require_one_price(saved, "impact")
    announce("Pricing the rows")
    policies = read_policies(saved, table, claims, options_of(Reading, options), bad_rows)
    new = Priced(saved, saved.pick(use), policies.frame)
    findings = [*policies.findings, *_choice_findings(new, use, "use")]
    if current is None:
        old, of_old = _earlier_model(as_saved(against), against_use, new, policies)
        before, described = _rates(old, jobs), "the earlier model"
        findings += of_old
    else:
        current = policies.table.column(current, option("current"))
        old, before, described = None, read_amounts(policies.table, current)[1], repr(current)
    by_row = RowPrices.of(saved, policies, before, _rates(new, jobs), id)
    findings += _unpriced_findings(policies, by_row, described)
    asked = [
        policies.table.column(each, option("by")) for each in ([by] if isinstance(by, str) else by)
    ]
    with single_threaded():
        found = compared(policies, by_row, old, new, by=asked, limits=(cap, floor), overall=overall)
    if overall is None and current and abs(found.overall) > _UNLIKE_TOTALS:
        findings.append(_unlike_totals(found.overall, current))
    return replace(found, against=described, findings=worst_first(dict.fromkeys(findings)))


def _check_shares(cap: float | None, floor: float | None, overall: float | None) -> None:
    for name, share, low, high, example in (
        ("cap", cap, 0, _LARGEST_SHARE, 0.15),
        ("floor", floor, -1, 0, -0.1),
        ("overall", overall, -1, _LARGEST_SHARE, 0.03),
    ):
        require(
            share is None or share == 0 or low < share < high,
            f"{option(name)} takes a share between {low} and {high}, not {share}: "
            f"{option(name, example)} is {example:+.0%}.",
        )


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
    if is_compared.sum() < FEWEST_ROWS:
        raise DataError(
            f"Only {counted(int(is_compared.sum()), 'row')} have a price above zero from both "
            f"{old} and the model; at least {FEWEST_ROWS} are needed. Check that both are prices."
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
