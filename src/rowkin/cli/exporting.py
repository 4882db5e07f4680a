"""The command that exports a saved model."""

from pathlib import Path

import rowkin
from rowkin.cli.options import Priors, pairs
from rowkin.cli.terminal import say
from rowkin.options.exporting import Target


def export(
    model: Path,
    /,
    *,
    out: Path,
    to: Target | None = None,
    use: str | None = None,
    dialect: str | None = None,
    table: str | None = None,
    keep: tuple[str, ...] = (),
    interval: float | None = None,
    rate: bool = False,
    counts: int | None = None,
    perils: bool = False,
    horizon: tuple[str, ...] = (),
    prior: Priors = (),
) -> None:
    """Export a saved model, to predict where there is no Python.

    Parameters
    ----------
    model
        The model.rowkin that fit wrote.
    out
        The file to write.
    to
        The kind of file. By default, what its name ends in.
    use
        The model to export, if not the chosen one.
    dialect
        For SQL: duckdb (the default), postgres, sqlite, spark, snowflake or bigquery.
    table
        For SQL: the table to select from. By default new_rows.
    keep
        For SQL: a column to pass on beside the id. Repeatable.
    interval
        Add low and high, or a set of classes, to cover this share of outcomes, as in 0.9.
    rate
        Add a rate column, for one unit of exposure.
    counts
        Add the chance of 0, 1, ... events, up to this many or more.
    perils
        Add each peril's premium.
    horizon
        A time by which to give the risk of an event, if not those of the fit. Repeatable.
    prior
        A class's share where the model is used, as in ill=0.02. Repeatable.
    """
    exported = rowkin.export(
        model,
        to,
        out,
        use=use,
        dialect=dialect,
        table=table,
        keep=keep,
        interval=interval,
        rate=rate,
        counts=counts,
        perils=perils,
        horizon=horizon,
        priors=pairs(prior, "--prior"),
    )
    for note in exported.notes:
        say(f"- {note}")
    say(f"Wrote {out}: the model {exported.model}.")
