"""Find, from the training rows, how each feature enters a neural net."""

import numpy as np

from rowkin.predictors.neural import EmbeddedInput, NetworkInputs, RankedInput
from rowkin.prepare.features import Features
from rowkin.prepare.rounding import order_statistics
from rowkin.records import Array

# From here on, the rows support finer ramps, and one held-out set that all members share.
LARGE_TABLE = 20_000
# Sixty-four quantiles follow a rank much more closely than the ramps can use.
_N_KNOTS = 65
# Later levels share one embedding, since every step updates the whole table.
_MOST_LEVELS = 4_000
# Ages, powers and bonus levels have fewer distinct values than this. Amounts have more.
_MOST_EMBEDDED_VALUES = 256
# On fewer rows, a value's own embedding would learn their noise.
_ROWS_AN_EMBEDDING = 30
# Many numbers get fewer ramps each, which bounds the size of the first layer.
_MOST_RAMPS = 160


def learn_inputs(features: Features) -> NetworkInputs:
    """Ranks for numbers. Embeddings for categories, common whole numbers and missing values."""
    ranked: list[RankedInput] = []
    embedded: list[EmbeddedInput] = []
    for index, feature in enumerate(features.info):
        if feature.is_set_aside:
            continue
        start = embedded[-1].start + embedded[-1].size if embedded else 0
        if feature.levels is not None:
            n_levels = min(len(feature.levels), _MOST_LEVELS)
            embedded.append(EmbeddedInput(index, start, values=np.zeros(0), levels=n_levels))
            continue
        column = features.values[:, index]
        is_missing = np.isnan(column)
        known = np.zeros(1) if is_missing.all() else column[~is_missing]
        values, counts = np.unique(known, return_counts=True)
        ranked.append(RankedInput(index, knots=_quantile_knots(values, counts)))
        if _may_jump(values, counts):
            common = values[counts >= _ROWS_AN_EMBEDDING]
            embedded.append(EmbeddedInput(index, start, values=common))
        elif is_missing.any():
            embedded.append(EmbeddedInput(index, start, values=np.zeros(0)))
    return NetworkInputs(
        ranked=tuple(ranked),
        embedded=tuple(embedded),
        pieces=_ramps_a_number(len(features), len(ranked)),
    )


def _quantile_knots(values: Array, counts: Array) -> Array:
    last_ranks = np.cumsum(counts) - 1
    positions = np.searchsorted(last_ranks + 1, np.linspace(0, counts.sum(), _N_KNOTS))
    return np.unique(order_statistics(np.repeat(values, counts), last_ranks[positions]))


def _may_jump(values: Array, counts: Array) -> bool:
    """A tariff's own steps, such as a bonus level, can jump from one whole number to the next."""
    # A ramp already tells two values apart.
    is_short = 2 < len(values) <= _MOST_EMBEDDED_VALUES
    has_enough_rows = counts.sum() >= _ROWS_AN_EMBEDDING * len(values)
    return bool(is_short and has_enough_rows and (values == np.round(values)).all())


def _ramps_a_number(n_rows: int, n_numbers: int) -> int:
    most = 8 if n_rows > LARGE_TABLE else 4
    return int(np.clip(_MOST_RAMPS // max(n_numbers, 1), 1, most))
