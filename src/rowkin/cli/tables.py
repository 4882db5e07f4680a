"""The commands that model a table."""

from pathlib import Path

import rowkin
from rowkin.cli.options import (
    ModellingOptions,
    QuestionOptions,
    ReadingOptions,
    keywords,
    pairs,
    parse_value,
)
from rowkin.cli.terminal import progress, run_into, say, show_findings
from rowkin.findings import counted
from rowkin.settings import SelectionMethod


def fit(
    table: Path,
    /,
    *,
    out: Path,
    question: QuestionOptions,
    modelling: ModellingOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Compare models of one column; write a report and a saved model.

    Parameters
    ----------
    table
        A CSV (gzip too), Parquet or Excel file.
    out
        The folder for report.html, results.json, model.rowkin, predictions.csv and the rating
        tables.
    """
    options = keywords(question, modelling, reading)
    files = ["model.rowkin", "predictions.csv", "rating_tables.csv", "rating_tables.xlsx"]
    run_into(out, lambda: rowkin.fit(table, **options), [table], files)


def predict(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    use: str | None = None,
    rate: bool = False,
    counts: int | None = None,
    prior: tuple[str, ...] = (),
    jobs: int | None = None,
    reading: ReadingOptions = None,
) -> None:
    """Predict each row of a table from a saved model.

    Parameters
    ----------
    model
        The model.rowkin that fit wrote.
    table
        A CSV (gzip too), Parquet or Excel file.
    out
        The file to write, ending in .csv or .parquet.
    use
        The model to use, if not the chosen one.
    rate
        Add a rate column, for one unit of exposure. Rows then need no exposure.
    counts
        Add the chance of 0, 1, ... events, up to this many or more.
    prior
        A class's share where the model is used, as in ill=0.02. Repeatable.
    jobs
        How many cores to use; all by default.
    """
    from rowkin.data.output import check_destination, check_table_suffix, replacing, write_table

    check_table_suffix(out)
    check_destination([out], [model, table])
    with progress():
        saved, rows = rowkin.load(model), rowkin.read_table(table, **keywords(reading))
        predictions = rowkin.predict(
            saved,
            rows,
            use=use,
            rate=rate,
            counts=counts,
            priors=pairs(prior, "--prior"),
            jobs=jobs,
        )
        with replacing(out) as scratch:
            write_table(predictions, scratch)
    show_findings(predictions.attrs["findings"])
    say(f"Wrote {out}: {counted(len(predictions), 'prediction')} by {saved.pick(use)}.")


def explain(
    model: Path,
    table: Path,
    /,
    *,
    out: Path,
    use: str | None = None,
    row: tuple[int, ...] = (),
    id: tuple[str, ...] = (),
    prior: tuple[str, ...] = (),
    sentences: bool = False,
    samples: int = 12,
    exact: bool | None = None,
    seed: int = 0,
    jobs: int | None = None,
    reading: ReadingOptions = None,
) -> None:
    """Give the reason for each prediction, and show the model as a whole.

    Parameters
    ----------
    model
        The model.rowkin that fit wrote.
    table
        A CSV (gzip too), Parquet or Excel file.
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
    seed
        The seed of every random choice.
    jobs
        How many cores to use; all by default.
    """

    def compute() -> object:
        saved, rows = rowkin.load(model), rowkin.read_table(table, **keywords(reading))
        return rowkin.explain(
            saved,
            rows,
            use=use,
            rows=row,
            ids=id,
            priors=pairs(prior, "--prior"),
            sentences=sentences,
            samples=samples,
            exact=exact,
            seed=seed,
            jobs=jobs,
        )

    run_into(
        out,
        compute,
        [model, table],
        ["contributions.csv", "standard_errors.csv", "sentences.csv", "evidence.csv"],
    )


def select(
    table: Path,
    /,
    *,
    out: Path,
    k: int | None = None,
    method: SelectionMethod = "mi",
    seed: int = 0,
    jobs: int | None = None,
    question: QuestionOptions,
    reading: ReadingOptions = None,
) -> None:
    """Rank the columns without a model, and say how far the ranking can be trusted.

    Parameters
    ----------
    table
        A CSV (gzip too), Parquet or Excel file.
    out
        The folder for report.html, results.json and ranking.csv.
    k
        How many columns count as picked. By default 10, or half of fewer than 20.
    method
        Mutual information, chi-squared, F test or recursive elimination.
    seed
        The seed of the resampling.
    jobs
        How many cores to use; all by default.
    """
    options = keywords(question, reading)
    run_into(
        out,
        lambda: rowkin.select(table, k=k, method=method, seed=seed, jobs=jobs, **options),
        [table],
        ["ranking.csv"],
    )


def sweep(
    table: Path,
    /,
    *,
    out: Path,
    model: str,
    option: str,
    values: str = "",
    question: QuestionOptions,
    modelling: ModellingOptions = None,
    reading: ReadingOptions = None,
) -> None:
    """Chart a model's validation score against one option, or the number of training rows.

    Parameters
    ----------
    table
        A CSV (gzip too), Parquet or Excel file.
    out
        The folder for report.html, results.json and sweep.csv.
    model
        The model's name.
    option
        One of its options, such as max_depth, or "rows".
    values
        The values to try, separated by commas; by semicolons if each is itself a list.
    """
    tried = [parse_value(each) for each in values.split(";" if ";" in values else ",") if each]
    options = keywords(question, modelling, reading) | {
        "model": model,
        "option": option.replace("-", "_"),
    }
    run_into(out, lambda: rowkin.sweep(table, values=tried, **options), [table], ["sweep.csv"])
