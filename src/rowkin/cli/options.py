"""Options whose command-line form differs from their Python form."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from rowkin.errors import require
from rowkin.options.network import Edges
from rowkin.options.reading import Reading, share_header
from rowkin.options.study import Steps, TaskSpec

Jobs = Annotated[
    int | None,
    Parameter(
        group="Running", help="How many cores to use; all by default. It never changes a result."
    ),
]
Seed = Annotated[int, Parameter(group="Running", help="The seed of every random choice.")]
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


ReadingFlags.__doc__ = Reading.__doc__
ReadingOptions = Annotated[ReadingFlags | None, Parameter(name="*", group="Reading the file")]
QuestionOptions = Annotated[TaskSpec, Parameter(name="*", group="Columns and task")]


@dataclass(frozen=True, kw_only=True)
class Modelling(Steps):
    """Which models to compare, and how.

    Parameters
    ----------
    models
        The models to compare, separated by commas: baseline, glm, bayes, tables, forest, boosted,
        neural,
        collective, blend. By default those that suit the task and the number of rows.
    set
        A model's option, as in boosted.max_depth=4, neural.layers=250,250 or
        tables.monotone.age=increasing. Repeatable.
    bands
        Cut a number column into bands: age=18,25,65 cuts there, and age=:10 finds ten. Repeatable.
    threshold
        The probability at which to predict the positive class, or a recall to reach: recall=0.9.
    """

    models: str | None = None
    set: tuple[str, ...] = ()
    bands: tuple[str, ...] = ()
    threshold: str | None = None
    seed: Seed = 0
    jobs: Jobs = None
    cluster: Cluster = None

    def keywords(self) -> dict[str, Any]:
        given = asdict(self)
        options: dict[str, dict[str, Any]] = {}
        for setting in given.pop("set"):
            key, _, value = setting.partition("=")
            require("." in key and value, f"--set takes MODEL.OPTION=VALUE, not {setting!r}.")
            model, option, *column = key.strip().split(".", 2)
            own, option = options.setdefault(model.lower(), {}), option.replace("-", "_")
            if column:
                require(isinstance(own.setdefault(option, {}), dict), f"{option} is set twice.")
                own[option][column[0]] = parse_value(value)
            else:
                own[option] = parse_value(value)
        return given | {"options": options, "bands": dict(map(_parse_bands, self.bands))}


ModellingOptions = Annotated[Modelling | None, Parameter(name="*", group="Models")]


@dataclass(frozen=True, kw_only=True)
class EdgeFile:
    """`Edges`, but for `header`, which is among the options for reading."""

    edges: Path | None = None
    edge_weight: str | None = None


EdgeFile.__doc__ = Edges.__doc__
EdgeOptions = Annotated[EdgeFile | None, Parameter(name="*", group="Network")]


def parse_value(text: str) -> Any:
    """JSON, or words separated by commas. The option's own type then says what a word means.

    >>> parse_value("250,250"), parse_value("None"), parse_value("elu")
    (['250', '250'], None, 'elu')
    """
    text = text.strip()
    if text.startswith(("[", "{")):
        try:
            return json.loads(text)
        except ValueError:
            return text
    if "," in text:
        return [word.strip() for word in text.split(",") if word.strip()]
    return None if text.lower() in ("none", "null") else text


def _parse_bands(text: str) -> tuple[str, Any]:
    name, _, cuts = text.rpartition("=")
    require(name and cuts, f"--bands takes COLUMN=CUT,CUT,... or COLUMN=:COUNT, not {text!r}.")
    if cuts.startswith(":") and cuts[1:].isdecimal():
        return name, int(cuts[1:])
    return name, cuts.split(",")


def given(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The keyword options of a Python call, from a command's own arguments."""
    return {
        key: value
        for key, value in arguments.items()
        if key not in ("out", "reading") and value is not None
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
        merged |= group.keywords() if hasattr(group, "keywords") else asdict(group)
    return merged


def network_and_reading(
    network: EdgeFile | None, reading: Reading | None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The keywords for a model's edge list, and those for its table."""
    for_table, header = share_header(keywords(reading), network and network.edges)
    return keywords(network) | {"header": header}, for_table
