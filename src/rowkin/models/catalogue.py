"""The models that `fit` knows by name, simplest first. Each is imported only when it is used."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from importlib import import_module
from math import inf
from typing import Any, get_origin

import msgspec

from rowkin.errors import OptionError, require, suggestion
from rowkin.families import Family
from rowkin.models.base import Model


@dataclass(frozen=True)
class CatalogueEntry:
    """A model's class, and the sizes of table at which it is worth the wait."""

    class_name: str
    fewest_rows: float = 0
    most_rows: float = inf
    most_cells: float = inf
    most_classes: float = inf
    fewest_a_class: float = 0
    tasks: tuple[str, ...] = ("classification", "count", "regression")


CATALOGUE = {
    "baseline": CatalogueEntry("Baseline"),
    "glm": CatalogueEntry("GLM"),
    "bayes": CatalogueEntry("Bayes", tasks=("classification",)),
    "tables": CatalogueEntry("Tabular", most_classes=12),
    "forest": CatalogueEntry("Forest", most_rows=3_000, most_cells=1_500_000),
    "boosted": CatalogueEntry("Boosted", fewest_rows=300, fewest_a_class=100),
    "neural": CatalogueEntry("Neural", fewest_rows=2_000),
    "collective": CatalogueEntry("Collective", fewest_rows=inf, tasks=("classification",)),
    "blend": CatalogueEntry("Blend"),
}


def default_models(family: Family, rows: int, columns: int) -> list[str]:
    return [
        name
        for name, entry in CATALOGUE.items()
        if max(entry.fewest_rows, entry.fewest_a_class * family.n_outputs)
        <= rows
        <= min(entry.most_rows, entry.most_cells / max(columns, 1))
        and family.task in entry.tasks
        and family.n_outputs <= entry.most_classes
    ]


def model_named(name: str) -> Model:
    require(name in CATALOGUE, f"There is no model {name!r}. {suggestion(name, CATALOGUE)}")
    return getattr(import_module(f"rowkin.models.{name}"), CATALOGUE[name].class_name)()


def with_options(model: Model, name: str, options: Mapping[str, Any]) -> Model:
    """Set options, which may be text from the command line, checking each against its type."""
    types = {field.name: field.type for field in fields(model)}
    settings = {}
    for option, value in options.items():
        require(option in types, f"{name} has no option {option!r}. {suggestion(option, types)}")
        if get_origin(types[option]) is tuple and not isinstance(value, list | tuple):
            value = [value]
        try:
            plain = msgspec.to_builtins(value, enc_hook=lambda number: number.tolist())
            settings[option] = msgspec.convert(plain, types[option], strict=False)
        except (msgspec.ValidationError, TypeError, AttributeError) as error:
            raise OptionError(f"{name}.{option} cannot be {value!r}: {error}.") from None
    return replace(model, **settings)
