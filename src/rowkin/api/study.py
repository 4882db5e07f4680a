"""What `fit` returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rowkin.api.model import HoldsModel, LoadedModel
from rowkin.config.writing import STUDY_FILE, StudyFile
from rowkin.conformal.coverage import Coverage
from rowkin.diagnostics.paper.paper import Paper, development_paper
from rowkin.diagnostics.relativities import RELATIVITIES_FILE, in_one_frame, relativities_of_rows
from rowkin.diagnostics.segments import group_scores, worst_segments
from rowkin.diagnostics.views import Views
from rowkin.diagnostics.zigzags import Zigzag
from rowkin.explanation.overview import Overview
from rowkin.findings import Finding
from rowkin.handover.effects import EFFECTS_FILE, as_published, on_readers_scale
from rowkin.handover.tariff import Tariff
from rowkin.models.base import Capabilities
from rowkin.options.study import FitOptions
from rowkin.plot_spec import with_plot_spec
from rowkin.predictors.perils import ALL_PERILS
from rowkin.prepare.parts.rows import Rows
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.selection.plan import CVPlan
from rowkin.stats.intervals import Estimate, Scores

if TYPE_CHECKING:
    from rowkin.diagnostics.network_ablation import NetworkGain

# A shuffle that ties with the real labels counts against them, whatever the rounding.
_TIE = 1e-12


@dataclass(frozen=True, kw_only=True)
class ModelResult:
    """How one model did.

    Attributes
    ----------
    excess
        Its test loss minus the chosen model's, on the same rows.
    fit_seconds
        The time of one fit.
    curve
        The change in training and validation loss at each round, if it learns in rounds.
    """

    scores: Scores
    excess: Estimate
    validation_loss: float
    fit_seconds: float
    converged: bool
    capabilities: Capabilities = field(repr=False)
    curve: pd.DataFrame | None = field(repr=False)
    tables: Mapping[str, pd.DataFrame] = field(repr=False)

    def summary(self) -> dict[str, Any]:
        return {
            "scores": self.scores,
            "excess": self.excess,
            "validation_loss": self.validation_loss,
            "fit_seconds": self.fit_seconds,
            "converged": self.converged,
            "saved": self.capabilities.is_saved,
            "curve": None if self.curve is None else self.curve.reset_index().to_dict("list"),
        }


@dataclass(frozen=True, repr=False, kw_only=True)
class Study(HoldsModel):
    """Compared models, and the saved model that holds them.

    Attributes
    ----------
    scores
        Of the whole procedure, choosing included, on held-out rows.
    gain
        The share of the baseline's loss that the procedure avoids.
    coverage
        How often the chosen model's prediction intervals or sets held the outcome, if it has any.
    models
        Each model's own scores, training curve and tables.
    dropped
        The further models that were tried on the first split, and added nothing there.
    constrained
        The columns with an offset or a monotone constraint. Only a model that obeys is chosen.
    neural_gain
        The test loss that the best neural network saves over the best of the other single models.
    predictions
        For the rows whose target was empty, if any.
    views
        One-way, actual-against-expected, lift and other tables of the held-out predictions.
    seed_movement
        For each model, the share of rows that another seed moves by more than so much.
    zigzags
        The rating tables that zigzag, with the cost of making each monotone.
    overview
        The chosen model's importance, partial dependence and interactions, from a sample.
    permutation
        Its permutation importance, on held-out rows.
    shuffled_gains
        The `gain` of the whole procedure on each shuffle of the labels, if any were asked for.
    network
        What the graph adds, if there is one.
    config
        The study as a file, which `fit` can run again. It has `save`.
    """

    model: LoadedModel
    scores: Scores
    gain: Estimate
    coverage: Coverage | None
    models: Mapping[str, ModelResult]
    blend_weights: Mapping[str, float]
    dropped: tuple[str, ...]
    constrained: tuple[str, ...]
    neural_gain: Estimate | None
    findings: tuple[Finding, ...]
    predictions: pd.DataFrame | None
    views: Views
    seed_movement: pd.DataFrame | None
    zigzags: Mapping[str, Zigzag]
    overview: Overview
    permutation: pd.DataFrame
    shuffled_gains: Array
    network: NetworkGain | None
    options: FitOptions
    plan: CVPlan
    config: StudyFile
    relativities_of_all: dict[str, pd.DataFrame] | None = None

    def __repr__(self) -> str:
        task = self.problem.task
        loss = self.scores[task.loss_name]
        return f"<Study of {task.target!r}: {self.chosen}, {task.loss_name} {loss:.4g}>"

    @property
    def problem(self) -> Problem:
        return self.views.problem

    @property
    def chosen(self) -> str:
        return self.model.chosen

    @property
    def simplest(self) -> str:
        """The simplest saved model whose test loss is within error of the chosen one's."""
        return next(name for name in self.model.models if not self.models[name].excess.low > 0)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each model, best validation loss first."""
        rows = {
            name: {
                "validation_loss": result.validation_loss,
                **{metric: estimate.value for metric, estimate in result.scores.items()},
                "excess": result.excess.value,
                "excess_low": result.excess.low,
                "excess_high": result.excess.high,
                "fit_seconds": result.fit_seconds,
                "converged": result.converged,
            }
            for name, result in self.models.items()
        }
        board = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
        return board.sort_values("validation_loss", kind="stable")

    @property
    def tariff(self) -> Tariff | None:
        """The rating tables of the best model that has any."""
        return self.model.tariffs.get(ALL_PERILS)

    @cached_property
    def relativities(self) -> dict[str, pd.DataFrame]:
        """For each table of a tariff of rates, its factors beside the observed relativities."""
        tariff = self.tariff
        if tariff is None or "pricing" not in self.problem.task.views:
            return {}
        if self.relativities_of_all is not None:
            return self.relativities_of_all
        features = self.model.baseline.encoder.encode(self.problem.frame)
        return relativities_of_rows(tariff, Rows(features, self.problem.outcome))

    @property
    def effects_model(self) -> str | None:
        """The best of the models that have coefficients to read."""
        names = [name for name, result in self.models.items() if result.capabilities.has_effects]
        return min(names, key=lambda name: self.models[name].validation_loss, default=None)

    @property
    def _effects_tables(self) -> Mapping[str, pd.DataFrame]:
        return self.models[self.effects_model].tables if self.effects_model else {}

    @property
    def effects(self) -> pd.DataFrame | None:
        """That model's unpenalised factors, odds ratios or plain effects, with 95% intervals and p.

        ``attrs["method"]`` says how they were estimated.
        """
        table = self._effects_tables.get("effects")
        if table is None:
            return None
        shown = on_readers_scale(table, self.problem.family.scale)
        return with_plot_spec(shown, "effects", model=self.effects_model)

    @property
    def p_value(self) -> float | None:
        """The chance of so large a gain if the inputs told nothing. None without shuffles."""
        gains = self.shuffled_gains
        if not len(gains):
            return None
        return float((1 + np.sum(gains >= self.gain.value - _TIE)) / (1 + len(gains)))

    @cached_property
    def groups(self) -> dict[str, pd.DataFrame]:
        """For each sensitive column, its groups' held-out calibration and scores."""
        return {name: group_scores(self.views, name) for name in self.problem.spec.sensitive}

    @cached_property
    def worst_segments(self) -> pd.DataFrame:
        return worst_segments(self.views)

    @cached_property
    def paper(self) -> Paper | None:
        """The tables and curves of a clinical paper, if the target is a risk."""
        return development_paper(self.views, self.model, self.options.by)

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Held-out rows by actual class (down) and predicted class (across)."""
        return self.problem.task.confusion(self.views.procedure)

    def files(self) -> dict[str, Any]:
        return {
            **self.model.files(),
            STUDY_FILE: self.config,
            "predictions.csv": self.predictions,
            EFFECTS_FILE: as_published(self.effects),
            **(self.tariff.files() if self.tariff else {}),
            RELATIVITIES_FILE: in_one_frame(self.relativities),
        }

    def summary(self) -> dict[str, Any]:
        """The content of results.json."""
        problem = self.problem
        task = problem.task
        effects = self.effects
        summary = {
            "target": task.target,
            "task": task.name,
            "family": task.family.name,
            "rows": {
                "labelled": problem.row_counts.labelled,
                "predicted": len(problem.unlabelled),
                "all": problem.row_counts.all,
            },
            "columns": {column.name: column.kind for column in problem.schema.columns},
            "left_out": problem.left_out,
            "evaluation": self.plan.description,
            "seed": self.options.seed,
            "chosen": self.chosen,
            "simplest": self.simplest,
            "loss": task.loss_name,
            "scores": self.scores,
            "gain": self.gain,
            "coverage": self.coverage.summary() if self.coverage else None,
            "constrained": self.constrained,
            "neural_gain": self.neural_gain,
            "effort": self.options.effort,
            "dropped": self.dropped,
            "proportional_hazards": self._effects_tables.get("proportional_hazards"),
            "blend_weights": self.blend_weights,
            "models": {name: result.summary() for name, result in self.models.items()},
            "findings": [finding.summary() for finding in self.findings],
            "effects": as_published(effects),
            "effects_method": None if effects is None else effects.attrs["method"],
            "zigzags": self.zigzags,
            "importance": self.overview.importance,
            "permutation": self.permutation,
            "groups": self.groups,
            "worst_segments": self.worst_segments,
            "p_value": self.p_value,
            "network": self.network,
            "shuffled_gains": self.shuffled_gains,
            "paper": self.paper.summary() if self.paper else None,
        }
        if tariff := self.tariff:
            summary["tariff"] = {
                "model": self.model.tariff_model,
                "is_default": self.model.tariff_model == self.chosen,
                "instructions": tariff.instructions,
            }
        if check := self.views.count_check:
            counts = check.table.reset_index().to_dict("list")
            summary["counts"] = counts | {"gain_over_poisson": check.gains}
        if self.seed_movement is not None:
            summary["moved_over_a_tenth_by_seed"] = self.seed_movement.loc[0.1].to_dict()
        return summary | task.summary(self.views.procedure, self.model.thresholds[self.chosen])
