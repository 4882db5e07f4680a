"""The commands that use a saved model."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rowkin
from rowkin.cli.options import (
    Cluster,
    EdgeOptions,
    Jobs,
    Priors,
    ReadingOptions,
    Seed,
    keywords,
    pairs,
)
from rowkin.cli.terminal import progress, run_into, say, show_findings, show_next_step
from rowkin.findings import counted
from rowkin.options.task import BadRows
from rowkin.options.using import DRAWS, Recalibrate


def predict(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    use: str | None = None,
    interval: float | None = None,
    rate: bool = False,
    perils: bool = False,
    counts: int | None = None,
    horizon: tuple[str, ...] = (),
    prior: Priors = (),
    jobs: Jobs = None,
    cluster: Cluster = None,
    network: EdgeOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Predict each row of a table from a saved model.

    Parameters
    ----------
    model
        The model.rowkin that fit wrote.
    table
        A CSV, Excel, Parquet, Feather, JSON, SPSS, Stata or SAS file, or a Parquet folder.
    out
        The file to write, ending in .csv or .parquet.
    use
        The model to use, if not the chosen one.
    interval
        Add low and high, or a set of classes, to cover this share of outcomes, as in 0.9.
    rate
        Add a rate column, for one unit of exposure. Rows then need no exposure.
    perils
        Add a column for each peril of a premium.
    counts
        Add the chance of 0, 1, ... events, up to this many or more.
    horizon
        A time by which to give the risk of an event, if not those of the fit. Repeatable.
    prior
        A class's share where the model is used, as in ill=0.02. Repeatable.
    """
    options = keywords(network, reading)
    with progress():
        written = rowkin.predict_into(
            model,
            table,
            out,
            use=use,
            interval=interval,
            rate=rate,
            perils=perils,
            counts=counts,
            horizon=horizon,
            priors=pairs(prior, "--prior"),
            jobs=jobs,
            cluster=cluster,
            **options,
        )
    show_findings(written.findings)
    say(f"Wrote {out}: {counted(written.rows, 'prediction')} by {written.model}.")
    show_next_step(written)


def explain(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    use: str | None = None,
    row: Annotated[tuple[int, ...], Parameter(alias="--rows")] = (),
    id: Annotated[tuple[str, ...], Parameter(alias="--ids")] = (),
    prior: Priors = (),
    sentences: bool = False,
    samples: int = DRAWS,
    exact: bool | None = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
    network: EdgeOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Give the reason for each prediction, and show the model as a whole.

    Parameters
    ----------
    model
        The model.rowkin that fit wrote.
    table
        A CSV, Excel, Parquet, Feather, JSON, SPSS, Stata or SAS file, or a Parquet folder.
    out
        The folder for report.html, results.json and contributions.csv.
    use
        The model to explain, if not the chosen one.
    row
        A row for the report to show, counted from 1. Repeatable.
    id
        A row for the report to show, by its id. Repeatable.
    prior
        A class's share where the model is used, as in ill=0.02. Repeatable.
    sentences
        Also write sentences.csv, with a sentence for every row.
    samples
        How many draws each sampled contribution rests on.
    exact
        Try every coalition of columns in place of sampling, whatever it costs.
    """

    def compute() -> object:
        return rowkin.explain(
            model,
            table,
            use=use,
            rows=row,
            ids=id,
            priors=pairs(prior, "--prior"),
            sentences=sentences,
            samples=samples,
            exact=exact,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            spool=out,
            **keywords(network, reading),
        )

    run_into(
        out,
        compute,
        [model, table],
    )


def evaluate(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    claims: Path | None = None,
    use: str | None = None,
    time: str | None = None,
    by: tuple[str, ...] = (),
    horizon: tuple[str, ...] = (),
    interval: float | None = None,
    recalibrate: Recalibrate | None = None,
    all_rows: bool = False,
    bad_rows: BadRows = "stop",
    jobs: Jobs = None,
    cluster: Cluster = None,
    network: EdgeOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Score a saved model on a labelled table, without any copies of its training rows.

    Parameters
    ----------
    model
        The model.rowkin that fit wrote.
    table
        A CSV, Excel, Parquet, Feather, JSON, SPSS, Stata or SAS file, or a Parquet folder.
    out
        The folder for report.html and results.json.
    claims
        For a premium: the claims of those policies, unless the table has a column of their amounts.
    use
        The model to score, if not the chosen one.
    time
        The column of dates or periods to show the results by, if not the model's own.
    by
        A column, such as the centre, in each of whose groups to score a risk. Repeatable.
    horizon
        A time by which to score the risk of an event, if not those of the fit. Repeatable.
    interval
        The level at which to check the prediction intervals or sets, if not 0.9.
    recalibrate
        Also write recalibrated.rowkin, with a new intercept, or a new intercept and slope.
    all_rows
        Score every row, even copies of training rows.
    bad_rows
        Whether an impossible row, such as a negative count, stops the run or is left out.
    """

    def compute() -> object:
        return rowkin.evaluate(
            model,
            table,
            claims=claims,
            use=use,
            time=time,
            by=by,
            horizon=horizon,
            interval=interval,
            recalibrate=recalibrate,
            all_rows=all_rows,
            bad_rows=bad_rows,
            jobs=jobs,
            cluster=cluster,
            **keywords(network, reading),
        )

    run_into(out, compute, [model, table, claims])
