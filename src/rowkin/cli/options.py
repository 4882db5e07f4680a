"""Options whose command-line form differs from their Python form."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from rowkin.errors import require
from rowkin.settings import Edges, Question, Reading, SelectionMethod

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
ReadingOptions = Annotated[Reading | None, Parameter(name="*", group="Reading the file")]
QuestionOptions = Annotated[Question, Parameter(name="*", group="Columns and task")]


@dataclass(frozen=True, kw_only=True)
class Modelling:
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
    log
        A number column to replace by its logarithm. Repeatable.
    impute
        Fill gaps from the nearest training row. The saved model then holds those rows.
    oversample
        Add synthetic rows of the smaller classes to each training set, by SMOTE.
    select
        Keep only this many columns, chosen anew in each training set.
    select_by
        How to choose them: mutual information, chi-squared, F test or recursive elimination.
    project
        Replace the columns by this many principal components.
    threshold
        The probability at which to predict the positive class, or a recall to reach: recall=0.9.
    by
        A column of the multi-way chart. Give two or three.
    shuffles
        How many times to repeat the whole procedure on shuffled labels, for a p-value.
    seeds
        How many seeds to refit with, to show how far predictions move. By default 2 for counts
        and amounts on the log scale, otherwise 1.
    """

    models: str | None = None
    set: tuple[str, ...] = ()
    bands: tuple[str, ...] = ()
    log: tuple[str, ...] = ()
    impute: bool = False
    oversample: bool = False
    select: int | None = None
    select_by: SelectionMethod = "mi"
    project: int | None = None
    threshold: str | None = None
    by: tuple[str, ...] = ()
    shuffles: int = 0
    seeds: int | None = None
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


Header = Annotated[bool | None, Parameter(negative="--no-header")]


@dataclass(frozen=True, kw_only=True)
class EdgeFile(Edges):
    edges: Path | None = None
    header: Header = None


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
    }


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
