"""What a model file holds: everything needed to predict, and no training row."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.conformal.intervals import USUAL_LEVEL, AnyIntervals, require_level
from rowkin.data.claims.layout import ClaimLayout
from rowkin.data.files import Table, read_table, table_parts
from rowkin.data.networks.edges import edges_graph
from rowkin.data.networks.graphs import Graph
from rowkin.data.output.manifest import MODEL
from rowkin.data.schema import Column, Schema
from rowkin.errors import require, suggestion
from rowkin.explanation.subject import Subject
from rowkin.handover.perils import PerilTariff, whole_tariff
from rowkin.handover.tariff import Tariff
from rowkin.network.nodes.kept import KeptNetwork
from rowkin.options.network import Edges
from rowkin.options.study import BASELINE, Threshold
from rowkin.outcome import Outcome
from rowkin.persistence.filing import Filing
from rowkin.persistence.fingerprints import Fingerprints
from rowkin.persistence.model_files import ModelFiles
from rowkin.persistence.population import Population
from rowkin.persistence.revisions import REVISED_INTERVALS, Revisions
from rowkin.predictors.fitted import Bag, FittedModel
from rowkin.predictors.perils import tables_by_peril
from rowkin.predictors.stack import AnyPredictor
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.priors import Priors, stated_priors
from rowkin.problem.problem import Problem
from rowkin.records import Array, Record
from rowkin.runtime.parallel import blocks, parallel_map, single_threaded
from rowkin.spelling import option
from rowkin.tasks import StoredTask

# Blocks whose features stay within a few megabytes, for narrow tables and for wide ones.
_WIDE_FROM = 64
_ROWS_A_NARROW_BLOCK = 32_768
_ROWS_A_WIDE_BLOCK = 4_096


class Recalibration(Record, frozen=True):
    """The linear predictor is the `intercept` plus `slope` times what it was, to fit later rows."""

    intercept: tuple[float, ...]
    slope: float
    n_rows: int


class SavedModel(Record, frozen=True, dict=True, kw_only=True):
    """Every model that a study fitted, with what it learned about the columns.

    Attributes
    ----------
    thresholds
        For each model of two classes, the probability at which it predicts the positive one.
    tariff_model
        The model whose rating tables are the ones to file, if any has them.
    fingerprints
        They tell whether a row was in training, so they are saved in a file of their own.
    exposure, id, weight, group, time_column
        The columns that had those roles.
    caps_wild_cells
        Whether a wild target was to be capped in training, and so is in scoring later rows.
    population
        What `evaluate` measures drift against. Older files have none.
    recalibration
        The latest one, if `evaluate` moved the model to fit another cohort.
    ranking
        The models, best first by validation loss. Older files have none.
    intervals
        What held-out rows showed of each model's errors. Older files have None. Whatever changes a
        model's predictions must replace them, through `with_intervals`.
    claims, filing
        Of a premium: how to read its claims, and the record of its data and options.
    revisions
        The log and the locks, if the rating tables were revised.
    blanks_are_zero
        Whether an empty target was taken for zero in training, and so is in later tables.
    """

    task: StoredTask
    schema: Schema
    models: dict[str, FittedModel | Bag]
    chosen: str
    thresholds: dict[str, float]
    fingerprints: Fingerprints | None = None
    tariff_model: str | None = None
    exposure: Column | None = None
    id: str | None = None
    weight: str | None = None
    network: KeptNetwork | None = None
    caps_wild_cells: bool = False
    group: str | None = None
    time_column: Column | None = None
    population: Population | None = None
    recalibration: Recalibration | None = None
    ranking: tuple[str, ...] = ()
    intervals: dict[str, AnyIntervals] | None = None
    claims: ClaimLayout | None = None
    filing: Filing | None = None
    revisions: Revisions | None = None
    blanks_are_zero: bool = False

    @classmethod
    def of(
        cls,
        problem: Problem,
        encoder: Encoder,
        predictors: Mapping[str, AnyPredictor],
        *,
        chosen: str,
        thresholds: Mapping[str, float],
        tariff_model: str | None,
        ranking: Iterable[str] = (),
    ) -> Self:
        """The model of predictors that were all fitted on the problem's rows, by one encoder."""
        side: Any = problem.side
        with single_threaded():
            background = encoder.background(problem.frame)
        schema = problem.schema
        # Imputing, and a network's attributes, read even the columns that were not selected.
        if not (encoder.donors or side):
            schema = schema.without(set(schema.names) - {coder.column for coder in encoder.coders})
        time = problem.spec.time
        # The time always moves on, and what a network adds is not the table's own.
        drifting = [name for name in schema.names if name in problem.table.cells and name != time]
        return cls(
            task=problem.task,
            schema=schema,
            models={
                name: FittedModel(encoder, predictor, background)
                for name, predictor in predictors.items()
            },
            chosen=chosen,
            thresholds={name: thresholds[name] for name in predictors if name in thresholds},
            # Those of a sample would take most training rows for new ones.
            fingerprints=None if problem.in_parts else Fingerprints.of(problem, encoder),
            tariff_model=tariff_model,
            ranking=tuple(ranking),
            exposure=problem.exposure,
            id=problem.roles.id,
            group=problem.roles.group,
            time_column=problem.all_columns[time] if time else None,
            population=Population.of(problem, drifting),
            weight=problem.spec.weight,
            caps_wild_cells=problem.spec.wild_cells == "cap",
            blanks_are_zero=problem.spec.blank_target == "zero",
            network=KeptNetwork.of(side.context, side.nodes, problem.outcome) if side else None,
        )

    def __repr__(self) -> str:
        return f"<rowkin model of {self.task.target!r}: {self.chosen}, of {', '.join(self.models)}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file, and beside it the fingerprints that `evaluate` uses.

        An earlier file stays as it was until the new one is complete.
        """
        path = Path(path)
        for name, file in self.files(path.name).items():
            file.save(path.with_name(name))

    def files(self, name: str = MODEL) -> dict[str, Any]:
        return ModelFiles(structs.replace(self, fingerprints=None), self.fingerprints).named(name)

    @property
    def baseline(self) -> FittedModel:
        """It was fitted on all labelled rows, so its encoder says what training saw."""
        return self.models[BASELINE].members[0]

    @property
    def time(self) -> str | None:
        """The column of the trend that every model knows, the baseline too."""
        encoder = self.baseline.encoder
        return None if encoder.projection else encoder.time

    @property
    def tariffs(self) -> dict[str, Tariff]:
        """The rating tables of each peril, or under `ALL_PERILS` those of any other model."""
        fitted = self.models[self.tariff_model] if self.tariff_model else None
        if not isinstance(fitted, FittedModel):
            return {}
        note = REVISED_INTERVALS if self.revisions else ""
        return {
            peril: Tariff(tables, fitted.encoder.info, self.task, self._tariff_caveat, peril, note)
            for peril, tables in tables_by_peril(fitted.predictor).items()
        }

    @property
    def tariff(self) -> Tariff | PerilTariff | None:
        """The rating tables, if any model has them."""
        return whole_tariff(self.tariffs) if self.tariffs else None

    @property
    def _tariff_caveat(self) -> str:
        if self.tariff_model == self.chosen:
            return ""
        return (
            f"These tables are not the model that predict uses by default, which is {self.chosen}. "
            f"To predict by them, give {option('use', self.tariff_model)}."
        )

    def pick(self, use: str | None) -> str:
        """The name of the model to use: the one asked for, in any letter case, or the chosen."""
        if use is None:
            return self.chosen
        name = use if use in self.models else use.strip().lower()
        hint = suggestion(name, self.models)
        require(name in self.models, f"The file holds no model {use!r}. {hint}")
        return name

    def threshold_of(self, name: str) -> float:
        """The probability at which that model predicts the positive one of two classes."""
        return self.thresholds.get(name, Threshold().value)

    def outcome_of(self, table: Table) -> Outcome:
        """A later table's target. A column that is empty throughout is not yet known."""
        outcome = self.task.read(table)
        if self.blanks_are_zero and not np.isnan(outcome.y).all():
            return replace(outcome, y=np.nan_to_num(outcome.y))
        return outcome

    def subject(self, name: str) -> Subject:
        return Subject.own(self.models[name], self.task)

    def _replaced(self, **changes: Any) -> Self:
        """A changed copy that keeps any later graph, which is no field of the file."""
        model = structs.replace(self, **changes)
        vars(model)["_later_graph"] = self.later_graph
        return model

    def with_intervals(self, intervals: dict[str, AnyIntervals]) -> Self:
        return self._replaced(intervals=intervals)

    def intervals_at(self, name: str, level: float) -> AnyIntervals:
        """One model's intervals, refused if it has none at that level."""
        require_level(self.task, level)
        asked = option("interval", level)
        require(
            self.intervals is not None,
            f"This model file is older than prediction intervals, so {asked} needs a refit.",
        )
        assert self.intervals is not None
        require(
            name in self.intervals or not self.revisions,
            f"A revised model has no {asked}: its prices are set by judgement, and the rows that "
            "revise read had trained it, so their errors would give too narrow a one. Take the "
            "interval from the model as it was fitted. Or give evaluate labelled rows that neither "
            f"has seen, with {option('recalibrate', 'intercept')}, which also moves the base rate.",
        )
        require(
            name in self.intervals,
            f"The model {name} has no calibration for {asked}: it was changed after its fit, or "
            "had too few held-out rows. Refit it, or give evaluate labelled rows that it has not "
            f"seen, with {option('recalibrate', 'intercept')}.",
        )
        highest = self.intervals[name].highest_level
        require(
            level <= highest,
            f"The model had too few held-out rows for {asked}: they support up to {highest:g}. "
            "Ask for less, or fit on more rows.",
        )
        return self.intervals[name]

    def interval_level(self, name: str, asked: float | None) -> float | None:
        """The level that was asked for, or else the usual one if the model has intervals at it."""
        if asked is not None:
            self.intervals_at(name, asked)
            return asked
        intervals = (self.intervals or {}).get(name)
        return USUAL_LEVEL if intervals and intervals.highest_level >= USUAL_LEVEL else None

    def noise_features(self, frame: pd.DataFrame, intervals: AnyIntervals) -> Array:
        """The rows' features, if those intervals read any."""
        if not intervals.reads_features:
            return np.empty((len(frame), 0))
        return self.baseline.encoder.values(frame)

    def with_priors(self, priors: Priors | None) -> Self:
        """The same models, for a population with other shares of the classes."""
        if not priors:
            return self
        self.task.require_option("priors")
        trained = self.task.class_shares(self.baseline.predictor.base)
        position = partial(self.task.class_index, role=option("priors"))
        stated = stated_priors(priors, trained, position)
        models = {name: each.with_priors(trained, stated) for name, each in self.models.items()}
        return self._replaced(models=models)

    def at_horizons(self, horizons: Sequence[str]) -> Self:
        """The same models, to be scored at other horizons if any are given. Not to be saved."""
        if not horizons:
            return self
        self.task.require_option("horizon")
        return self._replaced(task=self.task.at_horizons([each.strip() for each in horizons]))

    def on_network(self, edges: Edges) -> Self:
        """The same models, to be used on a grown or a new graph if one is given."""
        if self.network and edges.edges is not None:
            edges = self.network.read_alike(edges)
        graph = edges_graph(edges, self.id)
        if graph is None:
            return self
        require(self.network, f"{option('edges')} needs a model that was fitted with a network.")
        model = self._replaced()
        vars(model)["_later_graph"] = graph
        return model

    @property
    def later_graph(self) -> Graph | None:
        """The one that `on_network` was given."""
        return vars(self).get("_later_graph")

    def parts(self, table: Any, **reading: Any) -> Iterable[Table]:
        """A table a part at a time, but whole for a network, whose rows bear on each other."""
        return [read_table(table, **reading)] if self.network else table_parts(table, **reading)

    @property
    def controls(self) -> list[str]:
        """The columns that the chosen model was fitted with, but does not predict by."""
        fitted = self.models[self.chosen].members[0]
        parts = tables_by_peril(fitted.predictor).values()
        if not any(part.controls for part in parts):
            return []
        info = fitted.encoder.info
        used = {info[index].source for part in parts for term in part.terms() for index in term}
        controls = (table.axes[0].index for part in parts for table in part.controls)
        return sorted({info[index].source for index in controls} - used)

    def linear_predictor(self, frame: pd.DataFrame, name: str, jobs: int | None = None) -> Array:
        size = _ROWS_A_NARROW_BLOCK if frame.shape[1] < _WIDE_FROM else _ROWS_A_WIDE_BLOCK
        parts = [frame.iloc[rows] for rows in blocks(len(frame), size)]
        predict = self.models[name].linear_predictor
        return np.concatenate(parallel_map(predict, parts, jobs=jobs, spread=True))

    def ids_in(self, table: Table) -> pd.Series | None:
        """The id column as it was typed, under its name in training, if the table has one."""
        found = table.find(self.id) if self.id else None
        return table.cells[found].rename(self.id) if found else None

    @property
    def key_names(self) -> tuple[str, ...]:
        """The columns that `predict` passes on: the id, or all those of a premium's key."""
        if self.claims and len(self.claims.keys) > 1:
            return tuple(self.claims.keys)
        return (self.id,) if self.id else ()

    def keys_in(self, table: Table) -> list[pd.Series]:
        """Like `ids_in`, but all the columns of a premium's key."""
        found = {key: table.find(key) for key in self.key_names}
        return [table.cells[name].rename(key) for key, name in found.items() if name]
