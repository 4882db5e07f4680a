"""The commands that use a saved model."""

from dataclasses import dataclass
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
    keywords_with_priors,
)
from rowkin.cli.terminal import progress, run_into, say, show_findings, show_next_step
from rowkin.findings import counted
from rowkin.options.using import EvaluateOptions, ExplainOptions, PredictOptions


@dataclass(frozen=True, kw_only=True)
class PredictFlags(PredictOptions):
    priors: Priors = ()  # type: ignore[assignment]
    jobs: Jobs = None
    cluster: Cluster = None


@dataclass(frozen=True, kw_only=True)
class ExplainFlags(ExplainOptions):
    rows: Annotated[tuple[int, ...], Parameter(name=("--row", "--rows"))] = ()
    ids: Annotated[tuple[str, ...], Parameter(name=("--id", "--ids"))] = ()
    priors: Priors = ()  # type: ignore[assignment]
    seed: Seed = 0
    jobs: Jobs = None
    cluster: Cluster = None
    # The command always spools, into its own folder.
    spool: Annotated[None, Parameter(parse=False)] = None


@dataclass(frozen=True, kw_only=True)
class EvaluateFlags(EvaluateOptions):
    claims: Path | None = None
    jobs: Jobs = None
    cluster: Cluster = None


def predict(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    predicting: Annotated[PredictFlags | None, Parameter(name="*")] = None,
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
    """
    options = keywords_with_priors(predicting, network, reading)
    with progress():
        written = rowkin.predict_into(model, table, out, **options)
    show_findings(written.findings)
    say(f"Wrote {out}: {counted(written.rows, 'prediction')} by {written.model}.")
    show_next_step(written)


def explain(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    explaining: Annotated[ExplainFlags | None, Parameter(name="*")] = None,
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
    """
    options = keywords_with_priors(explaining, network, reading)
    options["spool"] = out
    run_into(out, lambda: rowkin.explain(model, table, **options), [model, table])


def evaluate(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    scoring: Annotated[EvaluateFlags | None, Parameter(name="*")] = None,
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
        The folder for report.html, results.json and any recalibrated.rowkin.
    """
    options = keywords(scoring, network, reading)
    inputs = [model, table, options.get("claims")]
    run_into(out, lambda: rowkin.evaluate(model, table, **options), inputs)
