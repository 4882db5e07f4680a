"""The saved model: everything needed to predict, and no training row."""

import os
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from rowkin.data.edges import edges_graph
from rowkin.data.files import Table, read_table, table_parts
from rowkin.data.output import replacing
from rowkin.data.schema import Column, Schema
from rowkin.errors import DataError, OptionError, require, suggestion
from rowkin.explanation.subject import Subject
from rowkin.families import Classes, Poisson, ZeroInflated
from rowkin.findings import Finding
from rowkin.network.kept import KeptNetwork
from rowkin.options.network import Edges
from rowkin.options.reading import share_header
from rowkin.persistence.archive import damaged, read_archive, write_archive
from rowkin.persistence.fingerprints import HashSet, content_hashes, id_hashes
from rowkin.persistence.validation import try_out
from rowkin.predictors.fitted import Fitted
from rowkin.predictors.tables import Tables
from rowkin.predictors.tariff import Tariff
from rowkin.prepare.encoding import Encoder
from rowkin.prepare.priors import Priors, stated_priors
from rowkin.problem.problem import Problem
from rowkin.problem.target import Target
from rowkin.records import Array, Record
from rowkin.runtime.parallel import blocks, clustered, parallel_map, single_threaded


class SavedModel(Record, frozen=True, dict=True):
    """Every model that a study fitted, with what it learned about the columns.

    `thresholds` holds, for each model of two classes, the probability at which it predicts the
    positive one. `background` holds made-up rows of features, to explain against.
    """

    target: Target
    schema: Schema
    encoder: Encoder
    models: dict[str, Fitted]
    chosen: str
    thresholds: dict[str, float]
    background: Array
    seen_rows: HashSet
    seen_ids: HashSet | None = None
    exposure: Column | None = None
    id: str | None = None
    weight: str | None = None
    network: KeptNetwork | None = None

    @classmethod
    def of(
        cls,
        problem: Problem,
        encoder: Encoder,
        models: dict[str, Fitted],
        chosen: str,
        thresholds: dict[str, float],
    ) -> "SavedModel":
        spec, outcome = problem.spec, problem.outcome
        side: Any = problem.side
        with single_threaded():
            background = encoder.background(problem.frame)
        unused = set(problem.schema.names) - {coder.column for coder in encoder.coders}
        return cls(
            problem.target,
            problem.schema.without(() if encoder.donors or side else unused),
            encoder,
            models,
            chosen,
            thresholds,
            background,
            HashSet.of(content_hashes(encoder, problem.frame, outcome.y, outcome.exposure)),
            HashSet.of(id_hashes(problem.cells(spec.id))) if spec.id else None,
            problem.exposure,
            spec.id,
            spec.weight,
            KeptNetwork.of(side.context, side.nodes, outcome) if side else None,
        )

    def __repr__(self) -> str:
        return f"<rowkin model of {self.target.name!r}: {self.chosen}, of {', '.join(self.models)}>"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model. An earlier file stays as it was until the new one is complete."""
        with replacing(path) as scratch:
            write_archive(self, scratch)

    @property
    def tariff(self) -> Tariff | None:
        """The rating tables, if `tables` is among the models."""
        predictor = self.models["tables"].predictor if "tables" in self.models else None
        if not isinstance(predictor, Tables):
            return None
        return Tariff(predictor, self.encoder.info, self.target.family, self.target.classes)

    def with_priors(self, priors: Priors | None) -> "SavedModel":
        """The same models, for a population with other shares of the classes."""
        family = self.target.family
        if not priors:
            return self
        if not isinstance(family, Classes):
            raise OptionError("Priors need a model of classes.")
        trained = family.probabilities(self.models["baseline"].predictor.base[None])[0]
        stated = stated_priors(priors, trained, lambda name: self.target.position(name, "--prior"))
        model = structs.replace(
            self,
            models={name: each.with_priors(trained, stated) for name, each in self.models.items()},
        )
        vars(model).update(vars(self))
        return model

    def subject(self, name: str) -> Subject:
        return Subject.own(
            self.encoder,
            self.models[name],
            self.target.family,
            self.background,
            self.target.classes,
        )

    def explain(self, table: Any, **options: Any) -> Any:
        """See `rowkin.explain`."""
        return import_module("rowkin.api.explain").explain(self, table, **options)

    def pick(self, use: str | None) -> str:
        name = self.chosen if use is None else use.strip().lower()
        name = use if use in self.models else name
        require(
            name in self.models, f"The file holds no model {use!r}. {suggestion(name, self.models)}"
        )
        return name

    def parts(self, table: Any, **reading: Any) -> Iterable[Table]:
        """A table a part at a time, but whole for a network, whose rows bear on each other."""
        return [read_table(table, **reading)] if self.network else table_parts(table, **reading)

    @clustered
    def predict(
        self,
        table: Any,
        *,
        use: str | None = None,
        rate: bool = False,
        counts: int | None = None,
        priors: Priors | None = None,
        edges: Any = None,
        jobs: int | None = None,
        cluster: Any = None,
        **reading: Any,
    ) -> pd.DataFrame:
        """Predict each row, in order. `rowkin.predict` describes the options and the result."""
        name, family = self.pick(use), self.target.family
        require(not rate or self.exposure, "--rate needs a model that was fitted with an exposure.")
        require(counts is None or isinstance(family, Poisson), "--counts needs a model of counts.")
        require(counts is None or 1 <= counts <= 100, "--counts must be from 1 to 100.")
        reading, header = share_header(reading, edges)
        table = read_table(table, **reading)
        model = self.on_network(edges, header=header)
        frame, exposure, findings = model.read(table, needs_exposure=not rate)
        linear_predictor = self.with_priors(priors).linear_predictor(frame, name, jobs)
        if isinstance(family, Classes):
            chances = family.probabilities(linear_predictor)
            columns = {
                "prediction": self.target.labels[
                    family.decide(linear_predictor, self.thresholds[name])
                ]
            }
            columns |= {
                f"p_{each}": p for each, p in zip(self.target.classes, chances.T, strict=True)
            }
        else:
            rates = family.inverse_link(linear_predictor)[:, 0]
            columns = {"prediction": rates * exposure} | ({"rate": rates} if rate else {})
        if counts and isinstance(family, Poisson):
            names = [*(f"p_{count}" for count in range(counts)), f"p_{counts}_or_more"]
            columns |= dict(
                zip(names, family.chances(linear_predictor, exposure, counts).T, strict=True)
            )
            if isinstance(family, ZeroInflated):
                columns["inflation"] = family.parts(linear_predictor)[0]
        result = self.with_ids(pd.DataFrame(columns, index=table.index), table)
        result.attrs["findings"] = _Findings(findings)
        return result

    def on_network(self, edges: Any = None, **options: Any) -> "SavedModel":
        """The same models, to be used on a grown or a new graph. `Edges` describes the options."""
        graph = edges_graph(Edges(edges=edges, **options))
        if graph is None:
            return self
        require(self.network, "--edges needs a model that was fitted with a network.")
        model = structs.replace(self)
        vars(model)["later"] = graph
        return model

    def read(
        self, table: Table, *, needs_exposure: bool = True
    ) -> tuple[pd.DataFrame, Array, list[Finding]]:
        """The typed inputs, the exposure (NaN where empty and not needed), and any fallbacks."""
        if self.network:
            own = {
                coder.column
                for coder in (
                    *self.network.layout.attributes.encoder.coders,
                    *self.network.layout.attributes.topics,
                )
            }
            own |= {column.name for column in self.schema.columns if column.kind == "text"}
            frame, exposure, changes = self._own_columns(
                table, self.schema.without(set(self.schema.names) - own), needs_exposure
            )
            with single_threaded():
                added, findings = self.network.columns(
                    table.cells[table.column(self.id, "the node id")],
                    frame,
                    vars(self).get("later"),
                )
            frame = frame.join(added)
            findings += [each for each in self.encoder.fallbacks(frame) if each.columns[0] in own]
            return frame, exposure, changes + findings
        frame, exposure, changes = self._own_columns(table, self.schema, needs_exposure)
        return frame, exposure, changes + self.encoder.fallbacks(frame)

    def _own_columns(
        self, table: Table, schema: Schema, needs_exposure: bool
    ) -> tuple[pd.DataFrame, Array, list[Finding]]:
        if self.exposure is None:
            frame, changes = schema.read_later(table)
            return frame, np.ones(len(table)), changes
        name, remedy = self.exposure.name, "or ask for rates with --rate."
        if table.find(name):
            exposure = Schema((self.exposure,)).apply(table)[name].to_numpy()
        elif needs_exposure:
            raise DataError(f"The table has no exposure column {name!r}. Add it, {remedy}")
        else:
            exposure = np.full(len(table), np.nan)
        if (bad := (exposure < 0) | (np.isnan(exposure) & needs_exposure)).any():
            value = "is empty" if np.isnan(exposure[bad][0]) else f"is {exposure[bad][0]:g}"
            raise DataError(
                f"The exposure {name!r} {value} in row {table.cells.index[bad][0]}. "
                f"Give it a number, zero or more, {remedy}"
            )
        frame, changes = schema.without([name]).read_later(table)
        if name in schema.names:
            frame[name] = np.nan_to_num(exposure, nan=1.0)
        return frame, exposure, changes

    def linear_predictor(self, frame: pd.DataFrame, name: str, jobs: int | None = None) -> Array:
        encoder, fitted = self.encoder, self.models[name]
        parts = [
            frame.iloc[rows]
            for rows in blocks(len(frame), 32_768 if frame.shape[1] < 64 else 4_096)
        ]
        return np.concatenate(
            parallel_map(
                lambda part: fitted.linear_predictor(encoder.values(part)),
                parts,
                jobs=jobs,
                spread=True,
            )
        )

    def with_ids(self, result: pd.DataFrame, table: Table) -> pd.DataFrame:
        """Put the id column first, as it was typed, if the table has one."""
        if self.id and (found := table.find(self.id)):
            result.insert(
                0, f"{self.id} (id)" if self.id in result else self.id, table.cells[found].array
            )
        return result


class _Findings(tuple[Finding, ...]):
    """pandas deep-copies a frame's `attrs` at every operation, and these may list many rows."""

    def __deepcopy__(self, memo: object) -> "_Findings":
        return self


def load(path: str | os.PathLike[str]) -> SavedModel:
    """Open a model file. It holds no code, so none runs."""
    model = read_archive(Path(path).expanduser(), SavedModel)
    # Types are checked in reading. Shapes and positions that do not fit show only in use.
    try:
        with np.errstate(all="ignore"):
            try_out(model)
    except (ValueError, LookupError, TypeError, ArithmeticError, MemoryError) as error:
        raise damaged(Path(path), error) from error
    return model


def is_saved(model: Any) -> bool:
    return isinstance(
        getattr(model, "model", model), str | os.PathLike | SavedModel
    ) and not hasattr(model, "fit")


def as_saved(model: Any) -> SavedModel:
    """A saved model from a path, a study or itself."""
    require(is_saved(model), "The model must be a path, a study or a loaded model.")
    return load(model) if isinstance(model, str | os.PathLike) else getattr(model, "model", model)
