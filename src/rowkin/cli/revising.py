"""The commands that change a tariff, and show whose price moves."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rowkin
from rowkin.cli.options import Jobs, ReadingOptions, given
from rowkin.cli.terminal import run_into
from rowkin.options.task import BadRows


def revise(
    model: Path,
    table: Path,
    /,
    *,
    edits: tuple[Path, ...],
    out: Path,
    claims: Path | None = None,
    note: str = "",
    lock: tuple[str, ...] = (),
    unlock: tuple[str, ...] = (),
    refit: Annotated[bool, Parameter(negative="--no-refit")] = True,
    id: str | None = None,
    bad_rows: BadRows = "stop",
    jobs: Jobs = None,
    reading: ReadingOptions = None,
) -> None:
    """Lock the factors that you edited, refit the others around them, and rebalance the base rate.

    Parameters
    ----------
    model
        The model.rowkin that fit, premium or an earlier revise wrote.
    table
        The policies: usually those that it was fitted on.
    edits
        The edited rating_tables.csv or .xlsx. Repeat it to add an edited rating_groups.csv.
    out
        The folder for the new model.rowkin and rating tables, impact.csv and report.html.
    claims
        For a premium: the claims of these policies, on which the edits' cost is measured.
    note
        Why the revision was made, for the model's log.
    lock
        A table to take exactly as the edits have it, with every cell locked. Repeatable.
    unlock
        A table whose earlier locks to release. Repeatable.
    refit
        Whether to refit the free cells. If not, only the base rate and empty cells move.
    id
        The column that names each row in impact.csv, if not the model's own.
    bad_rows
        Whether an impossible row, such as a negative count, stops the run or is left out.
    """
    arguments = given(locals())
    run_into(out, lambda: rowkin.revise(**arguments), [model, table, *edits, claims])


def impact(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    against: Path | None = None,
    current: str | None = None,
    claims: Path | None = None,
    by: tuple[str, ...] = (),
    cap: float | None = None,
    floor: float | None = None,
    overall: float | None = None,
    id: str | None = None,
    use: str | None = None,
    against_use: str | None = None,
    bad_rows: BadRows = "stop",
    jobs: Jobs = None,
    reading: ReadingOptions = None,
) -> None:
    """Show whose price moves when a model replaces another, or replaces the current prices.

    Parameters
    ----------
    model
        The model.rowkin of the new prices.
    table
        The policies. With the target, it also gives loss ratios.
    out
        The folder for impact.csv, segments.csv and report.html.
    against
        The model.rowkin of the old prices.
    current
        The column of the old prices, for one unit of exposure.
    claims
        For a premium: the claims of these policies, which give loss ratios.
    by
        A column to show the segments of, beside the model's own. Repeatable.
    cap
        The largest rise to allow a row, as a share: 0.15.
    floor
        The largest fall to allow a row, as a share: -0.1.
    overall
        Scale the new prices so that the total changes by this share. 0 compares a pure premium
        with prices that also hold expenses and profit.
    id
        The column that names each row, if not the model's own.
    use
        The model of the new file to use, if not the chosen one.
    against_use
        The model of the old file to use, if not the chosen one.
    bad_rows
        Whether an impossible row stops the run or is left out of the totals.
    """
    arguments = given(locals())
    run_into(out, lambda: rowkin.impact(**arguments), [model, table, against, claims])
