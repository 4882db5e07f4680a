"""The command that prices policies from their claims."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import rowkin
from rowkin.cli.options import Cluster, InParts, Jobs, ReadingOptions, Seed, typed_keywords
from rowkin.cli.terminal import run_into
from rowkin.options.premium import PremiumSpec
from rowkin.options.study import Effort, SelectionMethod


@dataclass(frozen=True, kw_only=True)
class PremiumModelling:
    """How the tariff is fitted, and what it is compared with.

    Parameters
    ----------
    set
        An option of every part, as in tables.monotone.age=decreasing or tables.trend=0.05; or of
        frequency, severity, large, a peril or a direct model, as in large.pairs=0. Repeatable.
    models
        Tweedie models of each policy's total cost to compare the tariff with, separated by commas:
        tables, glm, boosted, neural and so on. By default tables.
    effort
        How many folds to hold out. A result never depends on the machine's speed.
    bands
        Cut a number column into bands: age=18,25,65 cuts there, and age=:10 finds ten. Repeatable.
    log
        A number column to replace by its logarithm. Repeatable.
    impute
        Fill gaps from the nearest training row. The saved model then holds those rows.
    select
        Keep only this many columns, chosen anew in each training set.
    select_by
        How to choose them: mutual information, chi-squared, F test or recursive elimination.
    project
        Replace the columns by this many principal components.
    in_parts
        Whether to learn from the policies a part at a time, as is done by default beyond 5 million
        rows or the free memory.
    """

    set: Annotated[tuple[str, ...], Parameter(alias="--options")] = ()
    models: str | None = None
    effort: Effort = "normal"
    bands: tuple[str, ...] = ()
    log: tuple[str, ...] = ()
    impute: bool = False
    select: int | None = None
    select_by: SelectionMethod = "mi"
    project: int | None = None
    in_parts: InParts = None
    seed: Seed = 0
    jobs: Jobs = None
    cluster: Cluster = None


def premium(
    policies: Path | None = None,
    claims: Path | None = None,
    /,
    *,
    out: Path,
    config: Path | None = None,
    spec: Annotated[PremiumSpec | None, Parameter(name="*", group="Columns")] = None,
    modelling: Annotated[PremiumModelling | None, Parameter(name="*", group="Models")] = None,
    reading: ReadingOptions = None,
) -> None:
    """Price policies from their claims, by peril; write the tariff, its tests and its filing.

    Parameters
    ----------
    policies
        A table with a row for each policy and period, in any format that fit reads.
    claims
        A table with a row for each claim or payment.
    out
        The folder for report.html, results.json, model.rowkin, study.toml and the rating tables.
    config
        A study.toml, as an earlier run wrote it, that gives the tables and any option. Those on the
        line win.
    """
    options = typed_keywords(spec, modelling, reading)
    run_into(
        out,
        lambda: rowkin.premium(policies, claims, config=config, **options),
        [policies, claims, config],
    )
