"""The commands that model a table."""

from pathlib import Path

import rowkin
from rowkin.cli.options import (
    AuditOptions,
    ComparingOptions,
    EdgeOptions,
    FitTaskOptions,
    Jobs,
    ModellingOptions,
    ReadingOptions,
    Seed,
    TaskOptions,
    keywords,
    listed_values,
    typed_keywords,
)
from rowkin.cli.terminal import run_into
from rowkin.options.study import SelectionMethod
from rowkin.options.text import parse_value


def fit(
    table: Path | None = None,
    /,
    *,
    out: Path,
    config: Path | None = None,
    spec: FitTaskOptions = None,
    comparing: ComparingOptions = None,
    modelling: ModellingOptions = None,
    network: EdgeOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Compare models of one column; write a report and a saved model.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, Feather, JSON, SPSS, Stata or SAS file, or a Parquet folder.
    out
        The folder for report.html, results.json, model.rowkin, study.toml, predictions.csv and the
        rating tables.
    config
        A study.toml, as an earlier run wrote it, that gives the table, the target and any other
        option. Those on the line win.
    """
    options = typed_keywords(spec, comparing, modelling, network, reading)
    inputs = [table, config, options.get("edges")]
    run_into(out, lambda: rowkin.fit(table, config=config, **options), inputs)


def audit(
    table: Path,
    /,
    *,
    out: Path,
    against: Path | None = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    spec: AuditOptions,
    network: EdgeOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Find what is wrong with a table before it fools a model.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, Feather, JSON, SPSS, Stata or SAS file, or a Parquet folder.
    out
        The folder for report.html and results.json.
    against
        A later table, to show drift and overlap.
    """
    options = keywords(spec, network, reading)
    run_into(
        out,
        lambda: rowkin.audit(table, against=against, seed=seed, jobs=jobs, **options),
        [table, against],
    )


def select(
    table: Path,
    /,
    *,
    out: Path,
    k: int | None = None,
    method: SelectionMethod = "mi",
    seed: Seed = 0,
    jobs: Jobs = None,
    spec: TaskOptions,
    network: EdgeOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Rank the columns without a model, and say how far the ranking can be trusted.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, Feather, JSON, SPSS, Stata or SAS file, or a Parquet folder.
    out
        The folder for report.html, results.json and ranking.csv.
    k
        How many columns count as picked. By default 10, or half of fewer than 20.
    method
        Mutual information, chi-squared, F test or recursive elimination.
    """
    options = keywords(spec, network, reading)
    run_into(
        out,
        lambda: rowkin.select(table, k=k, method=method, seed=seed, jobs=jobs, **options),
        [table],
    )


def sweep(
    table: Path,
    /,
    *,
    out: Path,
    model: str,
    option: str,
    values: str = "",
    spec: TaskOptions,
    modelling: ModellingOptions = None,
    network: EdgeOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Chart a model's validation score against one option, or the number of training rows.

    Parameters
    ----------
    table
        A CSV, Excel, Parquet, Feather, JSON, SPSS, Stata or SAS file, or a Parquet folder.
    out
        The folder for report.html, results.json and sweep.csv.
    model
        The model's name.
    option
        One of its options, such as max_depth, or "rows".
    values
        The values to try, separated by commas; by semicolons if each is itself a list.
    """
    tried = list(map(parse_value, listed_values(values)))
    options = keywords(spec, modelling, network, reading)
    options.update(model=model, option=option.replace("-", "_"))
    run_into(out, lambda: rowkin.sweep(table, values=tried, **options), [table])
