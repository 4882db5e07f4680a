"""Options whose command-line form differs from their Python form."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from rowkin.cli.terminal import typed_command
from rowkin.errors import require
from rowkin.options.network import EdgeReading, Edges
from rowkin.options.reading import Reading
from rowkin.options.study import Effort, Extras, Preparation
from rowkin.options.task import AuditSpec, TaskSpec

Jobs = Annotated[
    int | None,
    Parameter(
        group="Running", help="How many cores to use; all by default. It never changes a result."
    ),
]
Seed = Annotated[int, Parameter(group="Running", help="The seed of every random choice.")]
TwoMode = Annotated[bool | None, Parameter(negative=("--one-mode", "--no-two-mode"))]
InParts = Annotated[bool | None, Parameter(negative="--no-in-parts")]
Cluster = Annotated[
    str | None,
    Parameter(
        group="Running",
        help="The address of a Dask scheduler, to spread the work over its workers.",
    ),
]


@dataclass(frozen=True, kw_only=True)
class ReadingFlags(Reading):
    header: Annotated[bool | None, Parameter(negative="--no-header")] = None
    unit_row: Annotated[bool | None, Parameter(negative="--no-unit-row")] = None


ReadingOptions = Annotated[ReadingFlags | None, Parameter(name="*", group="Reading the file")]
TaskOptions = Annotated[TaskSpec, Parameter(name="*", group="Columns and task")]


@dataclass(frozen=True, kw_only=True)
class FitTask(TaskSpec):
    """A study file may name the target."""

    target: str | None = None  # type: ignore[assignment]


FitTaskOptions = Annotated[FitTask | None, Parameter(name="*", group="Columns and task")]
AuditOptions = Annotated[AuditSpec, Parameter(name="*", group="Columns and task")]


@dataclass(frozen=True, kw_only=True)
class Modelling(Preparation):
    """How each model is fitted.

    Parameters
    ----------
    set
        A model's option, as in boosted.max_depth=4, neural.layers=250,250 or
        tables.monotone.age=increasing. Repeatable.
    bands
        Cut a number column into bands: age=18,25,65 cuts there, and age=:10 finds ten. Repeatable.
    threshold
        The probability at which to predict the positive class, or a recall to reach: recall=0.9.
    """

    set: Annotated[tuple[str, ...], Parameter(alias="--options")] = ()
    bands: tuple[str, ...] = ()
    threshold: str | None = None
    seed: Seed = 0
    jobs: Jobs = None
    cluster: Cluster = None


@dataclass(frozen=True, kw_only=True)
class Comparing(Extras):
    """Which models to compare.

    Parameters
    ----------
    models
        The models to compare, separated by commas: baseline, glm, bayes, tables, tables_fine,
        forest, boosted, boosted_shallow, boosted_deep, boosted_random, kernel, neural, collective,
        blend. deep=boosted enters one under a name of your own, for --set. By default those that
        suit the task and the number of rows.
    effort
        How many models and folds to spend time on. A result never depends on the machine's speed.
    """

    models: str | None = None
    effort: Effort = "normal"
    in_parts: InParts = None


ComparingOptions = Annotated[Comparing | None, Parameter(name="*", group="Models")]
ModellingOptions = Annotated[Modelling | None, Parameter(name="*", group="Models")]
Priors = Annotated[tuple[str, ...], Parameter(name=("--prior", "--priors"))]


@dataclass(frozen=True, kw_only=True)
class EdgeFlags(EdgeReading):
    directed: Annotated[bool | None, Parameter(negative="--undirected")] = None


EdgeReadingOptions = Annotated[EdgeFlags | None, Parameter(name="*", group="Network")]


@dataclass(frozen=True, kw_only=True)
class EdgeFile(EdgeFlags):
    edges: Path | None = None
    edge_weight: str | None = None
    edge_time: str | None = None
    two_mode: TwoMode = None


# It cannot inherit from `Edges`, whose `header` would clash with that of the table.
EdgeFile.__doc__ = Edges.__doc__
EdgeOptions = Annotated[EdgeFile | None, Parameter(name="*", group="Network")]


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword options of a Python call, from a command's own arguments."""
    own = {**arguments, **keywords(arguments.get("edge_reading"))}
    return {
        key: value
        for key, value in own.items()
        if key not in ("out", "reading", "edge_reading") and value is not None
    } | keywords(arguments["reading"])


def listed_values(text: str) -> list[str]:
    return [each.strip() for each in text.split(";" if ";" in text else ",") if each.strip()]


def pairs(texts: Iterable[str], option: str) -> dict[str, str]:
    for text in texts:
        require("=" in text, f"{option} takes NAME=VALUE, not {text!r}.")
    return {name: value for name, _, value in (text.rpartition("=") for text in texts)}


def keywords(*groups: Any) -> dict[str, Any]:
    """The keyword options of a Python call, from groups of command-line options."""
    merged: dict[str, Any] = {}
    for group in filter(None, groups):
        merged |= asdict(group)
    return merged


def keywords_with_priors(*groups: Any) -> dict[str, Any]:
    """Like `keywords`, with any shares of the classes as the mapping that Python takes."""
    options = keywords(*groups)
    return options | {"priors": pairs(options.get("priors", ()), "--prior")}


def typed_keywords(*groups: Any) -> dict[str, Any]:
    """Like `keywords`, but without the defaults that nobody typed, which a file may replace."""
    flags = {word.partition("=")[0] for word in typed_command.get()}
    return {
        field.name: value
        for group in filter(None, groups)
        for field in fields(group)
        if (value := getattr(group, field.name)) != field.default
        or f"--{field.name.replace('_', '-')}" in flags
    }
