"""Which models take part in a study, and under which settings."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

from rowkin.errors import require
from rowkin.findings import Finding
from rowkin.models.base import Model
from rowkin.models.catalogue import (
    complexity,
    default_model,
    default_models,
    graph_models,
    is_optional,
    model_named,
    with_options,
)
from rowkin.models.outside import OutsideModel
from rowkin.options.study import BASELINE, BLEND, FitOptions
from rowkin.options.task import TaskSpec
from rowkin.prepare.adapter import SklearnAdapter
from rowkin.prepare.features import Feature
from rowkin.problem.problem import Problem
from rowkin.spelling import option
from rowkin.tasks import Task


@dataclass(frozen=True)
class Candidates:
    """The models to fit, simplest first; those in the blend; and those that may be chosen.

    The `optional` ones were not asked for, and may be dropped if they add nothing.
    """

    models: dict[str, Model | OutsideModel]
    blended: tuple[str, ...] = ()
    eligible: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()

    def without(self, dropped: Collection[str]) -> Candidates:
        def kept(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(name for name in names if name not in dropped)

        return Candidates(
            {name: self.models[name] for name in kept(self.models)},
            blended=kept(self.blended),
            eligible=kept(self.eligible),
            optional=kept(self.optional),
        )

    @property
    def names(self) -> list[str]:
        return [*self.models, BLEND] if self.blended else list(self.models)

    @property
    def constrained_columns(self) -> tuple[str, ...]:
        """Those with an offset or a monotone constraint, which bind the choice."""
        columns = (name for model in self.own.values() for name in model.constrained_columns)
        return tuple(dict.fromkeys(columns))

    @property
    def own(self) -> dict[str, Model]:
        """Those that can be saved."""
        return {name: model for name, model in self.models.items() if isinstance(model, Model)}


@dataclass(frozen=True)
class Request:
    """The models that the user named, with their options set, before any table is read."""

    models: dict[str, Model | OutsideModel]
    wants_blend: bool
    wants_defaults: bool

    @classmethod
    def of(cls, options: FitOptions) -> Request:
        """Where no models are listed, those that are given options join the default ones."""
        require(
            BLEND not in options.options,
            f"{BLEND} has no options. Choose what it holds with {option('models')}.",
        )
        wants_defaults = options.models is None
        given = _by_name(list(options.options) if wants_defaults else options.models)
        require(
            given or wants_defaults,
            f"{option('models')} is empty. Name at least one, or leave it out.",
        )
        for role in (BASELINE, BLEND):
            require(
                given.get(role, role) == role,
                f"{role!r} names a part of every study. Give that model another name.",
            )
        wants_blend = given.pop(BLEND, None) is not None or wants_defaults
        models = {name: _configured(name, model, options) for name, model in given.items()}
        return cls(models, wants_blend=wants_blend, wants_defaults=wants_defaults)

    def completing(self, spec: TaskSpec) -> tuple[TaskSpec, list[Finding]]:
        """The task with any family that an estimator states: all models of a study share one."""
        findings = []
        undecided = {each.name for each in fields(spec) if getattr(spec, each.name) == each.default}
        for name, model in self.models.items():
            stated = model.task_options if isinstance(model, Model) else {}
            adopted = {key: value for key, value in stated.items() if key in undecided}
            undecided -= adopted.keys()
            if adopted:
                spec = replace(spec, **adopted)
            if "family" in adopted:
                message = f"Every model takes the {spec.family} family that {name} was given."
                findings.append(Finding("family_of_estimator", message))
            for key, value in stated.items():
                require(
                    getattr(spec, key) == value,
                    f"{name} has {key}={value!r}, but the study has {getattr(spec, key)!r}. Models "
                    "are compared under one family, so give them the same or fit them apart.",
                )
        return spec, findings

    def on_graph(self, task: Task, options: FitOptions) -> dict[str, Model]:
        """The models that would learn from a graph itself, were there one."""
        if not options.keeps_columns:
            return {}
        defaults = graph_models(task) if self.wants_defaults else []
        models = {name: model_named(name) for name in defaults} | self.models
        return {
            name: model
            for name, model in models.items()
            if isinstance(model, Model) and model.capabilities.needs_graph and model.supports(task)
        }

    def candidates(
        self, problem: Problem, options: FitOptions, info: tuple[Feature, ...]
    ) -> Candidates:
        """Add the baseline and any default models, and refuse those that cannot serve."""
        n_rows, n_columns = problem.frame.shape
        names = [BASELINE, *self.models]
        defaults = []
        wants_blend = self.wants_blend
        if self._needs_defaults:
            defaults = default_models(problem.task, n_rows, n_columns, options.effort)
            if self.wants_defaults and not self.models and _is_left_to_a_vote(problem):
                defaults, wants_blend = [BASELINE, "glm"], False
            names = [*defaults, *names]
            names += problem.side.private_columns if problem.side else []
        models = self._named(names, problem, options)
        for name, model in models.items():
            _check(name, model, problem, info)

        simplest_first = sorted(models, key=lambda name: complexity(models[name]))
        own = [name for name in simplest_first if models[name].capabilities.is_saved]
        eligible = [name for name in own if self.wants_defaults or name in self.models]
        if wants_blend:
            eligible.append(BLEND)
        candidates = Candidates(
            {name: models[name] for name in simplest_first},
            blended=tuple(name for name in own if name != BASELINE and wants_blend),
            eligible=tuple(eligible or [BASELINE]),
            optional=tuple(
                name
                for name in defaults
                if name not in self.models
                and is_optional(name, n_rows, n_columns, problem.family.n_outputs, options.effort)
            ),
        )
        return _bound_by_constraints(candidates)

    @property
    def _needs_defaults(self) -> bool:
        """A blend of fewer than two models would be none, so the default ones fill it."""
        members = [model for name, model in self.models.items() if name != BASELINE]
        n_own = sum(isinstance(model, Model) for model in members)
        return self.wants_defaults or (self.wants_blend and n_own < 2)

    def _named(
        self, names: Collection[str], problem: Problem, options: FitOptions
    ) -> dict[str, Model | OutsideModel]:
        """Each model as the user set it, or else as it enters unasked."""
        for name in options.options:
            require(
                name in names, f"There are options for {name!r}, which is not among the models."
            )

        def unasked(name: str) -> Model:
            model = default_model(name, problem.task, len(problem.frame), options.effort)
            return model.seeded(options.seed)

        return {name: self.models[name] if name in self.models else unasked(name) for name in names}


def _is_left_to_a_vote(problem: Problem) -> bool:
    """With few labels on a graph, models of its columns overfit, and drag a blend down with them.

    The graph's own model has one weight for each source of labels, whatever the number of classes.
    """
    side = problem.side
    return bool(side and side.private_columns and side.has_few_labels)


def _bound_by_constraints(candidates: Candidates) -> Candidates:
    """Once a constraint is set, only a model that obeys it may be chosen."""
    constrained = {
        name: set(model.constrained_columns)
        for name, model in candidates.own.items()
        if model.capabilities.honours_constraints and model.constrained_columns
    }
    if not constrained:
        return candidates
    # Of rival sets of constraints, one that is only a part of another leaves something unbound.
    fullest = [
        name
        for name, columns in constrained.items()
        if not any(columns < others for others in constrained.values())
    ]
    return replace(candidates.without(candidates.optional), eligible=tuple(fullest))


def _by_name(models: Any) -> dict[str, Any]:
    """Each model, as a catalogue name or an estimator, under the name that results will use."""
    if isinstance(models, Mapping):
        return dict(models)
    if isinstance(models, str):
        models = models.split(",")
    elif hasattr(models, "fit"):
        models = [models]
    named: dict[str, Any] = {}
    for model in models:
        if isinstance(model, str):
            # "deep=boosted" is the model boosted, under a name that can take options of its own.
            name, _, kind = model.lower().partition("=")
            named[name.strip()] = (kind or name).strip()
        else:
            name = type(model).__name__
            named[f"{name} {len(named) + 1}" if name in named else name] = model
    return named


def _configured(name: str, given: Any, options: FitOptions) -> Model | OutsideModel:
    own_options = options.options.get(name, {})
    if isinstance(given, str):
        given = model_named(given, options.effort)
    if isinstance(given, Model):
        return with_options(given, name, own_options).seeded(options.seed)
    require(not own_options, f"Set the options of {name} on the estimator itself.")
    return OutsideModel(SklearnAdapter(given), options.seed)


def _check(
    name: str, model: Model | OutsideModel, problem: Problem, info: tuple[Feature, ...]
) -> None:
    task = problem.task
    if isinstance(model, OutsideModel):
        model.require_methods(name, task)
        return
    if model.capabilities.needs_graph:
        require(
            problem.side and name in problem.side.private_columns,
            f"{name} needs {option('edges')} and a target of classes, and no imputing, "
            "oversampling, selecting or projecting.",
        )
    require(
        model.supports(task),
        f"{name} cannot model {task.target!r} as {task.description}. Leave it out, or name "
        f"another {option('task')}.",
    )
    model.check(info, task)
