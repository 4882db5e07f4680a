"""What `fit` returns."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rowkin.diagnostics.segments import group_scores, worst_segments
from rowkin.diagnostics.stability import Zigzag
from rowkin.diagnostics.views import Views
from rowkin.explanation.overview import Overview
from rowkin.families import Classes
from rowkin.findings import Finding
from rowkin.options.study import FitOptions
from rowkin.persistence.saved import SavedModel
from rowkin.plot_spec import with_plot_spec
from rowkin.predictors.tariff import TARIFF_FILES, Tariff
from rowkin.problem.problem import Problem
from rowkin.records import Array
from rowkin.scoring.metrics import Scores, confusion, loss_name
from rowkin.scoring.splits import CVPlan
from rowkin.stats.intervals import Estimate

if TYPE_CHECKING:
    from rowkin.diagnostics.network_ablation import NetworkGain


@dataclass(frozen=True)
class ModelResult:
    """How one model did. `excess` is its test loss minus the chosen model's, on the same rows."""

    scores: Scores
    excess: Estimate
    validation_loss: float
    fit_seconds: float
    converged: bool
    curve: pd.DataFrame | None = field(repr=False)
    tables: Mapping[str, pd.DataFrame] = field(repr=False)


@dataclass(frozen=True, repr=False)
class Study:
    """Compared models, and the saved model that holds them.

    Attributes
    ----------
    scores
        Of the whole procedure, choosing included, on rows that played no part in it.
    gain
        The share of the baseline's loss that the procedure avoids.
    models
        Each model's own scores, training curve and tables.
    neural_gain
        The test loss that the network saves over the best of the other single models.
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
        What the network adds, if there is one.
    """

    model: SavedModel
    scores: Scores
    gain: Estimate
    models: Mapping[str, ModelResult]
    blend_weights: Mapping[str, float]
    neural_gain: Estimate | None
    findings: tuple[Finding, ...]
    predictions: pd.DataFrame | None
    views: Views
    seed_movement: pd.DataFrame | None
    zigzags: Mapping[str, Zigzag]
    overview: Overview
    permutation: pd.DataFrame
    shuffled_gains: Array
    network: "NetworkGain | None"
    procedure: FitOptions
    plan: CVPlan

    def __repr__(self) -> str:
        loss = loss_name(self.problem.family)
        return (
            f"<Study of {self.problem.target.name!r}: {self.chosen}, {loss} "
            f"{self.scores[loss]:.4g}>"
        )

    @property
    def problem(self) -> Problem:
        return self.views.problem

    @property
    def tariff(self) -> Tariff | None:
        return self.model.tariff

    @property
    def effects(self) -> pd.DataFrame | None:
        """The GLM's factors, odds ratios or plain effects, with 95% intervals."""
        table = self.models["glm"].tables.get("effects") if "glm" in self.models else None
        if table is None:
            return None
        scale = self.problem.family.scale
        name = {"log": "factor", "log odds": "odds ratio"}.get(scale, "effect")
        numbers = table[["effect", "low", "high"]].rename(columns={"effect": name})
        shown = numbers if scale == "identity" else np.exp(numbers.clip(-100, 100))
        return with_plot_spec(table[["column", "level"]].join(shown).join(table["size"]), "effects")

    @property
    def p_value(self) -> float | None:
        """The chance of so large a gain if the inputs told nothing. None without shuffles."""
        gains = self.shuffled_gains
        return (
            float((1 + np.sum(gains >= self.gain.value - 1e-12)) / (1 + len(gains)))
            if len(gains)
            else None
        )

    @cached_property
    def groups(self) -> dict[str, pd.DataFrame]:
        """For each sensitive column, its groups' held-out calibration and scores."""
        return {name: group_scores(self.views, name) for name in self.problem.spec.sensitive}

    @cached_property
    def worst_segments(self) -> pd.DataFrame:
        return worst_segments(self.views)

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
            name: {"validation_loss": entry.validation_loss}
            | {metric: estimate.value for metric, estimate in entry.scores.items()}
            | {
                "excess": entry.excess.value,
                "excess_low": entry.excess.low,
                "excess_high": entry.excess.high,
            }
            | {"fit_seconds": entry.fit_seconds, "converged": entry.converged}
            for name, entry in self.models.items()
        }
        board = pd.DataFrame.from_dict(rows, orient="index").rename_axis("model")
        return board.sort_values("validation_loss", kind="stable")

    @property
    def confusion(self) -> pd.DataFrame | None:
        """Held-out rows by actual class (down) and predicted class (across)."""
        family, classes = self.problem.family, list(self.problem.target.classes)
        if not isinstance(family, Classes):
            return None
        return pd.DataFrame(confusion(family, self.views.procedure), classes, classes)

    def predict(self, table: Any, **options: Any) -> pd.DataFrame:
        """See `rowkin.predict`."""
        return self.model.predict(table, **options)

    def explain(self, table: Any, **options: Any) -> Any:
        """See `rowkin.explain`."""
        return self.model.explain(table, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        self.model.save(path)

    def files(self) -> dict[str, Any]:
        return {
            "model.rowkin": self.model,
            "predictions.csv": self.predictions,
            **dict.fromkeys(TARIFF_FILES, self.tariff),
        }

    def summary(self) -> dict[str, Any]:
        """The content of results.json."""
        problem, classes = self.problem, self.problem.target.classes
        summary = {
            "target": problem.target.name,
            "task": problem.family.task,
            "family": problem.family.name,
            "rows": {
                "labelled": len(problem.frame),
                "predicted": len(problem.unlabelled),
                "all": len(problem.table),
            },
            "columns": {column.name: column.kind for column in problem.schema.columns},
            "left_out": problem.left_out,
            "evaluation": self.plan.description,
            "seed": self.procedure.seed,
            "chosen": self.chosen,
            "simplest": self.simplest,
            "loss": loss_name(problem.family),
            "scores": self.scores,
            "gain": self.gain,
            "neural_gain": self.neural_gain,
            "blend_weights": self.blend_weights,
            "models": {name: self._entry_summary(name) for name in self.models},
            "findings": [finding.summary() for finding in self.findings],
        }
        summary |= {
            "zigzags": self.zigzags,
            "importance": self.overview.importance,
            "permutation": self.permutation,
        }
        summary |= {
            "groups": self.groups,
            "worst_segments": self.worst_segments,
            "p_value": self.p_value,
            "network": self.network,
            "shuffled_gains": self.shuffled_gains,
        }
        if check := self.views.count_check:
            summary["counts"] = check.table.reset_index().to_dict("list") | {
                "gain_over_poisson": check.gains
            }
        if self.seed_movement is not None:
            summary["moved_over_a_tenth_by_seed"] = self.seed_movement.loc[0.1].to_dict()
        if (counts := self.confusion) is not None:
            summary |= {"classes": classes, "confusion": counts.to_numpy()}
        if len(classes) == 2:
            summary |= {"positive": classes[1], "threshold": self.model.thresholds[self.chosen]}
        return summary

    def _entry_summary(self, name: str) -> dict[str, Any]:
        entry = self.models[name]
        kept = ("scores", "excess", "validation_loss", "fit_seconds", "converged")
        curve = None if entry.curve is None else entry.curve.reset_index().to_dict("list")
        return {key: getattr(entry, key) for key in kept} | {
            "saved": name in self.model.models,
            "curve": curve,
        }
