"""The models that `fit` knows by name, simplest first. Each is imported only when it is used."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from importlib import import_module
from math import inf
from typing import Any, get_args, get_origin

import msgspec

from rowkin.errors import OptionError, require, suggestion
from rowkin.models.base import OPTION_TYPE, Model
from rowkin.options.study import BASELINE, BLEND, Effort
from rowkin.tasks import Task

# The effort, and the fewest and most rows at which a model is then worth the wait unasked.
type Sizes = Mapping[Effort, tuple[float, float]]

_ANY_SIZE: Sizes = dict.fromkeys(get_args(Effort), (0, inf))
# Models that hold rows out to decide when to stop need this many to spare.
_FEWEST_TO_STOP = 300
# Beyond this, the usual few models are within a fraction of a percent of a larger portfolio.
_PORTFOLIO_ROWS = 100_000
# A round grows a tree for each class. With more, one booster takes as long as all other models.
_CLASSES_BOOSTED_FREELY = 12


@dataclass(frozen=True, kw_only=True)
class CatalogueEntry:
    """A model's class, and the sizes of table at which it is worth the wait unasked.

    Attributes
    ----------
    module
        The one of `rowkin.models` that holds the class, if it is not named as the model is.
    most_outputs_unless_thorough
        With more outputs, only the greatest effort includes it.
    optional_below
        On fewer rows, it is dropped if it adds nothing on the first split.
    optional_side
        So it is where the rows and the columns both exceed this.
    optional_outputs
        So it is where the outputs exceed this.
    beside_boosting
        The options that it gets unasked, where the rows are enough for boosting to do its job.
    thorough
        The options that the greatest effort gives it.
    """

    class_name: str
    module: str | None = None
    rows: Sizes = field(default_factory=lambda: _ANY_SIZE)
    fewest_rows_an_output: float = 0
    most_cells: float = inf
    most_outputs: float = inf
    most_outputs_unless_thorough: float = inf
    optional_below: float = 0
    optional_side: float = inf
    optional_outputs: float = inf
    beside_boosting: Mapping[str, Any] = field(default_factory=dict)
    thorough: Mapping[str, Any] = field(default_factory=dict)
    needs_graph: bool = False

    def suits(self, n_rows: int, n_columns: int, n_outputs: int, effort: Effort) -> bool:
        fewest_rows, most_rows = self.rows.get(effort, (inf, 0))
        return (
            max(fewest_rows, self.fewest_rows_an_output * n_outputs) <= n_rows <= most_rows
            and n_rows * max(n_columns, 1) <= self.most_cells
            and n_outputs <= self.most_outputs
            and (n_outputs <= self.most_outputs_unless_thorough or effort == "thorough")
        )


def _boosted_setting(class_name: str, normal_up_to: float = 0) -> CatalogueEntry:
    return CatalogueEntry(
        class_name=class_name,
        module="boosted_settings",
        rows={"normal": (_FEWEST_TO_STOP, normal_up_to), "thorough": (_FEWEST_TO_STOP, inf)},
        fewest_rows_an_output=100,
        most_outputs_unless_thorough=_CLASSES_BOOSTED_FREELY,
        optional_below=inf,
    )


CATALOGUE = {
    BASELINE: CatalogueEntry(class_name="Baseline"),
    "glm": CatalogueEntry(class_name="GLM"),
    # Its time grows as the cube of the table's shorter side, and is seconds a fold from here on.
    "bayes": CatalogueEntry(class_name="Bayes", optional_side=1_000),
    # Each class has a value in every cell, and with more the tables cannot be read.
    "tables": CatalogueEntry(class_name="Tabular", most_outputs=12),
    "tables_fine": CatalogueEntry(
        class_name="FineTabular",
        rows={"thorough": (_FEWEST_TO_STOP, _PORTFOLIO_ROWS)},
        most_outputs=12,
    ),
    # Averaging beats boosting only where rows are few, and deep trees are slow where they are not.
    "forest": CatalogueEntry(
        class_name="Forest",
        rows={"quick": (0, _FEWEST_TO_STOP), "normal": (0, 3_000), "thorough": (0, 20_000)},
        most_cells=1_500_000,
        # More trees help the forest a little, and a blend not at all.
        beside_boosting={"trees": 40},
    ),
    "boosted": CatalogueEntry(
        class_name="Boosted",
        rows=dict.fromkeys(_ANY_SIZE, (_FEWEST_TO_STOP, inf)),
        fewest_rows_an_output=100,
        optional_outputs=_CLASSES_BOOSTED_FREELY,
    ),
    "boosted_shallow": _boosted_setting("BoostedShallow"),
    "boosted_deep": _boosted_setting("BoostedDeep", normal_up_to=_PORTFOLIO_ROWS),
    "boosted_random": _boosted_setting("BoostedRandom", normal_up_to=_PORTFOLIO_ROWS),
    # On fewer rows it could not tell the features' lengths apart.
    "kernel": CatalogueEntry(
        class_name="Kernel",
        rows={"normal": (100, _PORTFOLIO_ROWS / 2), "thorough": (100, _PORTFOLIO_ROWS)},
        most_cells=5_000_000,
        optional_below=inf,
        thorough={"points": 1_200},
    ),
    "neural": CatalogueEntry(
        class_name="Neural",
        rows={"normal": (500, inf), "thorough": (_FEWEST_TO_STOP, inf)},
        optional_below=2_000,
        thorough={"members": 8, "layers": (64, 32)},
    ),
    "collective": CatalogueEntry(class_name="Collective", needs_graph=True),
}


def model_named(name: str, effort: Effort = "normal") -> Model:
    known = [*CATALOGUE, BLEND]
    require(name in CATALOGUE, f"There is no model {name!r}. {suggestion(name, known)}")
    entry = CATALOGUE[name]
    model_class = getattr(import_module(f"rowkin.models.{entry.module or name}"), entry.class_name)
    return model_class(**entry.thorough) if effort == "thorough" else model_class()


def default_models(task: Task, n_rows: int, n_columns: int, effort: Effort = "normal") -> list[str]:
    """The names of the models that suit a table alone."""
    return [
        name
        for name, entry in CATALOGUE.items()
        if not entry.needs_graph
        and entry.suits(n_rows, n_columns, task.family.n_outputs, effort)
        and model_named(name).supports(task)
    ]


def default_model(name: str, task: Task, n_rows: int, effort: Effort) -> Model:
    """A model as it enters a study that has not named it."""
    model = model_named(name, effort)
    has_boosting = CATALOGUE["boosted"].suits(n_rows, 1, task.family.n_outputs, effort)
    if has_boosting and effort != "thorough":
        return replace(model, **CATALOGUE[name].beside_boosting)
    return model


def is_optional(name: str, n_rows: int, n_columns: int, n_outputs: int, effort: Effort) -> bool:
    """Whether a default model may be dropped early."""
    entry = CATALOGUE[name]
    is_costly = min(n_rows, n_columns) > entry.optional_side or n_outputs > entry.optional_outputs
    return effort != "thorough" and (n_rows < entry.optional_below or is_costly)


def graph_models(task: Task) -> list[str]:
    """The names of the models that join those where a graph links the rows."""
    return [
        name
        for name, entry in CATALOGUE.items()
        if entry.needs_graph and model_named(name).supports(task)
    ]


def catalogue_name(model: object) -> str | None:
    """The name of a model's class, or of the nearest one that it derives from."""
    names = {entry.class_name: name for name, entry in CATALOGUE.items()}
    ancestors = (each.__name__ for each in type(model).__mro__ if issubclass(each, Model))
    return next((names[each] for each in ancestors if each in names), None)


def complexity(model: object) -> int:
    """The catalogue's rank of a model. One that is not in it comes after them all."""
    return [*CATALOGUE, None].index(catalogue_name(model))


def with_options(model: Model, name: str, options: Mapping[str, Any]) -> Model:
    """Set options, which may be text from the command line, checking each against its type."""
    types = {each.name: each.metadata.get(OPTION_TYPE, each.type) for each in fields(model)}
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
