"""The models that `fit` knows by name, simplest first. Each is imported only when it is used."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from importlib import import_module
from math import inf
from typing import Any, get_origin

import msgspec

from rowkin.errors import OptionError, require, suggestion
from rowkin.models.base import OPTION_TYPE, Model
from rowkin.options.study import BASELINE, BLEND
from rowkin.tasks import Task


@dataclass(frozen=True, kw_only=True)
class CatalogueEntry:
    """A model's class, and the sizes of table at which it is worth the wait unasked."""

    class_name: str
    fewest_rows: float = 0
    fewest_rows_an_output: float = 0
    most_rows: float = inf
    most_cells: float = inf
    most_outputs: float = inf
    needs_graph: bool = False

    def suits(self, n_rows: int, n_columns: int, n_outputs: int) -> bool:
        return (
            n_rows >= max(self.fewest_rows, self.fewest_rows_an_output * n_outputs)
            and n_rows <= self.most_rows
            and n_rows * max(n_columns, 1) <= self.most_cells
            and n_outputs <= self.most_outputs
        )


CATALOGUE = {
    BASELINE: CatalogueEntry(class_name="Baseline"),
    "glm": CatalogueEntry(class_name="GLM"),
    "bayes": CatalogueEntry(class_name="Bayes"),
    # Each class has a value in every cell, and with more the tables cannot be read.
    "tables": CatalogueEntry(class_name="Tabular", most_outputs=12),
    # Averaging beats boosting only where rows are few, and deep trees are slow where they are not.
    "forest": CatalogueEntry(class_name="Forest", most_rows=3_000, most_cells=1_500_000),
    # Both hold rows out to decide when to stop, which a small table cannot spare.
    "boosted": CatalogueEntry(class_name="Boosted", fewest_rows=300, fewest_rows_an_output=100),
    "neural": CatalogueEntry(class_name="Neural", fewest_rows=2_000),
    "collective": CatalogueEntry(class_name="Collective", needs_graph=True),
}


def model_named(name: str) -> Model:
    known = [*CATALOGUE, BLEND]
    require(name in CATALOGUE, f"There is no model {name!r}. {suggestion(name, known)}")
    return getattr(import_module(f"rowkin.models.{name}"), CATALOGUE[name].class_name)()


def default_models(task: Task, n_rows: int, n_columns: int) -> list[str]:
    """The names of the models that suit a table alone."""
    return [
        name
        for name, entry in CATALOGUE.items()
        if not entry.needs_graph
        and entry.suits(n_rows, n_columns, task.family.n_outputs)
        and model_named(name).supports(task)
    ]


def graph_models(task: Task) -> list[str]:
    """The names of the models that join those where a graph links the rows."""
    return [
        name
        for name, entry in CATALOGUE.items()
        if entry.needs_graph and model_named(name).supports(task)
    ]


def catalogue_name(model: object) -> str | None:
    """The name of a model's class, or of the one that it derives from."""
    ancestors = {each.__name__ for each in type(model).__mro__ if issubclass(each, Model)}
    return next((name for name, entry in CATALOGUE.items() if entry.class_name in ancestors), None)


def complexity(model: object) -> int:
    """The catalogue's rank of a model. One that is not in it comes after them all."""
    return [*CATALOGUE, None].index(catalogue_name(model))


def with_options(model: Model, name: str, options: Mapping[str, Any]) -> Model:
    """Set options, which may be text from the command line, checking each against its type."""
    types = {field.name: field.metadata.get(OPTION_TYPE, field.type) for field in fields(model)}
    settings = {}
    for key, value in options.items():
        require(key in types, f"{name} has no option {key!r}. {suggestion(key, types)}")
        if get_origin(types[key]) is tuple and not isinstance(value, list | tuple):
            value = [value]
        try:
            plain = msgspec.to_builtins(value, enc_hook=lambda number: number.tolist())
            settings[key] = msgspec.convert(plain, types[key], strict=False)
        except (msgspec.ValidationError, TypeError, AttributeError) as error:
            raise OptionError(f"{name}.{key} cannot be {value!r}: {error}.") from None
    return replace(model, **settings)
