"""Which models take part in a study."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rowkin.errors import require
from rowkin.families import Family
from rowkin.models.adapter import SklearnAdapter
from rowkin.models.base import Model
from rowkin.models.catalogue import CATALOGUE, default_models, model_named, with_options
from rowkin.options.study import FitOptions
from rowkin.prepare.features import Feature
from rowkin.problem.problem import Problem


@dataclass(frozen=True)
class Candidates:
    """The models to fit, simplest first; those in the blend; and those that may be chosen."""

    models: dict[str, Model | SklearnAdapter]
    blended: tuple[str, ...]
    eligible: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return [*self.models, *["blend"] * bool(self.blended)]

    @property
    def saved(self) -> dict[str, Model]:
        return {name: model for name, model in self.models.items() if isinstance(model, Model)}


def asked_models(procedure: FitOptions) -> dict[str, Any]:
    return _named(list(procedure.options) if procedure.models is None else procedure.models)


def enter(procedure: FitOptions, problem: Problem, info: tuple[Feature, ...]) -> Candidates:
    family, votes = problem.family, bool(problem.side and problem.side.private)
    defaults = [*default_models(family, *problem.frame.shape), *["collective"] * votes]
    asked = (_named(defaults) if procedure.models is None else {}) | asked_models(procedure)
    require(
        votes or "collective" not in asked,
        "collective needs --edges and a target of classes, and no imputing, oversampling, "
        "selecting or projecting.",
    )
    require(asked, "models is empty. Name at least one, or leave it out.")
    given = {"baseline": "baseline"} | asked
    wants_blend = isinstance(given.get("blend"), str)
    if wants_blend and sum(isinstance(each, str | Model) for each in given.values()) < 4:
        given = {name: name for name in defaults} | given
    for name in procedure.options:
        require(name in given, f"There are options for {name!r}, which is not among the models.")
    require(
        "blend" not in procedure.options,
        "blend has no options. Choose what it holds with --models.",
    )
    order = {name: place for place, name in enumerate(CATALOGUE)}
    models = {
        name: _configured(name, given[name], procedure, family, info)
        for name in sorted(given, key=lambda name: order.get(name, len(order)))
        if not (name == "blend" and wants_blend)
    }
    own = [name for name, model in models.items() if isinstance(model, Model)]
    blended = tuple(own[1:]) if wants_blend else ()
    eligible = [name for name in (*own, *["blend"] * wants_blend) if name in asked]
    return Candidates(models, blended, tuple(eligible or ["baseline"]))


def _named(models: Any) -> dict[str, Any]:
    if isinstance(models, Mapping):
        return dict(models)
    if isinstance(models, str) or hasattr(models, "fit"):
        models = models.split(",") if isinstance(models, str) else [models]
    named: dict[str, Any] = {}
    for model in models:
        if isinstance(model, str):
            named[model.strip().lower()] = model.strip().lower()
        else:
            name = type(model).__name__
            named[f"{name} {len(named) + 1}" if name in named else name] = model
    return named


def _configured(
    name: str, given: Any, procedure: FitOptions, family: Family, info: tuple[Feature, ...]
) -> Model | SklearnAdapter:
    options = procedure.options.get(name, {})
    if not isinstance(given, str | Model):
        require(not options, f"Set the options of {name} on the estimator itself.")
        SklearnAdapter(given).check(name, family)
        return SklearnAdapter(given)
    if isinstance(given, str):
        tasks = CATALOGUE[given].tasks if given in CATALOGUE else (family.task,)
        require(family.task in tasks, f"{given} serves {' and '.join(tasks)} only.")
        given = model_named(given)
    model = with_options(replace(given, random_state=procedure.seed), name, options)
    model.check(info, family)
    return model
