"""Read a later table as a saved model's first one was read."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rowkin.data.files import Table
from rowkin.data.frames import with_columns
from rowkin.data.schema import Schema
from rowkin.errors import DataError
from rowkin.findings import Finding
from rowkin.persistence.saved import SavedModel
from rowkin.records import Array
from rowkin.runtime.parallel import single_threaded
from rowkin.spelling import option


class Inputs(NamedTuple):
    """A later table as the models take it. An exposure that is not needed is NaN where unusable."""

    frame: pd.DataFrame
    exposure: Array
    findings: list[Finding]


def read_inputs(
    model: SavedModel, table: Table, *, needs_exposure: bool = True, refuses_negative: bool = False
) -> Inputs:
    """Type a later table as the first was, and count the cells that training never saw.

    Where an exposure may be empty, `refuses_negative` still stops at one below zero. A caller that
    leaves impossible rows out on request judges those itself.
    """
    exposure = _exposure(model, table, is_needed=needs_exposure, refuses_negative=refuses_negative)
    schema = _table_schema(model)
    rest = schema.without([model.exposure.name] if model.exposure else [])
    # A row with no time is predicted as at the end of training, and a finding says so.
    absent = [model.time] if model.time and not table.find(model.time) else []
    controls = [name for name in model.controls if not table.find(name)]
    table = replace(table, cells=with_columns(table.cells, dict.fromkeys(controls, "")))
    frame, changes = rest.without(absent).read_later(table)
    frame = frame.assign(**dict.fromkeys(absent, np.nan))
    if model.exposure and model.exposure.name in schema.names:
        # As an input, an exposure that is not given is that of the rate: one unit.
        frame[model.exposure.name] = np.nan_to_num(exposure, nan=1.0)
    findings = [*table.findings, *changes]
    if model.network:
        ids = table.cells[table.column(model.id, "the node id")]
        with single_threaded():
            added, notes = model.network.columns(ids, frame, model.later_graph)
        frame = frame.join(added)
        findings += notes
    fallbacks = model.baseline.encoder.fallbacks(frame)
    findings += [each for each in fallbacks if each.columns[0] in schema.names]
    findings = [each for each in findings if set(each.columns).isdisjoint(controls)]
    findings += [_absent_control(name, model.chosen) for name in controls]
    return Inputs(frame, exposure, findings)


def _absent_control(name: str, chosen: str) -> Finding:
    message = (
        f"The table has no {name!r}. It is only a control of {chosen}, which does not "
        "need it; any other model takes it as empty."
    )
    return Finding("absent_control", message, columns=(name,))


def _table_schema(model: SavedModel) -> Schema:
    """The inputs that come from the table, and not from a network."""
    if not model.network:
        return model.schema
    attributes = model.network.layout.attributes
    own = {coder.column for coder in (*attributes.encoder.coders, *attributes.topics)}
    own |= {column.name for column in model.schema.columns if column.kind == "text"}
    return model.schema.without(set(model.schema.names) - own)


def _exposure(model: SavedModel, table: Table, *, is_needed: bool, refuses_negative: bool) -> Array:
    if model.exposure is None:
        return np.ones(len(table))
    name = model.exposure.name
    remedy = f"or ask for rates with {option('rate', True)}."
    if not table.find(name):
        if is_needed:
            raise DataError(f"The table has no exposure column {name!r}. Add it, {remedy}")
        return np.full(len(table), np.nan)
    exposure = Schema((model.exposure,)).apply(table)[name].to_numpy()
    rows = table.cells.index
    if (is_needed or refuses_negative) and (is_negative := exposure < 0).any():
        raise DataError(
            f"The exposure {name!r} is {exposure[is_negative][0]:g} in row {rows[is_negative][0]}. "
            f"Give it a number, zero or more{'' if is_needed else ', or leave it empty'}."
        )
    if is_needed and (is_empty := np.isnan(exposure)).any():
        raise DataError(
            f"The exposure {name!r} is empty in row {rows[is_empty][0]}. "
            f"Give it a number, zero or more, {remedy}"
        )
    return np.where(exposure < 0, np.nan, exposure)
