"""The commands that change a tariff, and show whose price moves."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rowkin
from rowkin.cli.options import Jobs, ReadingOptions, keywords
from rowkin.cli.terminal import run_into
from rowkin.options.revising import ImpactOptions, RevisionOptions


@dataclass(frozen=True, kw_only=True)
class RevisionFlags(RevisionOptions):
    claims: Path | None = None
    refit: Annotated[bool, Parameter(negative="--no-refit")] = True
    jobs: Jobs = None


@dataclass(frozen=True, kw_only=True)
class ImpactFlags(ImpactOptions):
    claims: Path | None = None
    against: Path | None = None
    jobs: Jobs = None


def revise(
    model: Path,
    table: Path,
    /,
    *,
    edits: tuple[Path, ...],
    out: Path,
    revising: Annotated[RevisionFlags | None, Parameter(name="*")] = None,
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
    """
    options = keywords(revising, reading)
    inputs = [model, table, *edits, options.get("claims")]
    run_into(out, lambda: rowkin.revise(model, table, edits=edits, **options), inputs)


def impact(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    comparing: Annotated[ImpactFlags | None, Parameter(name="*")] = None,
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
    """
    options = keywords(comparing, reading)
    inputs = [model, table, options.get("against"), options.get("claims")]
    run_into(out, lambda: rowkin.impact(model, table, **options), inputs)
