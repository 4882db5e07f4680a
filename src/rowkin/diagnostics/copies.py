"""Which rows of a later table are copies of training rows.

One row cannot tell: a renewal with no claim, again, equals last year's row, and to leave out only
such rows would inflate the claims. So rows are first singled out without their targets, by their
id and inputs. Copies then repeat the training targets every time, and new experience only as
often as targets swapped between like rows do.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import pdtr, pdtrc

from rowkin.outcome import Outcome
from rowkin.persistence.fingerprints import (
    Fingerprints,
    HashSet,
    Tally,
    content_hashes,
    features_of,
    input_hashes,
    joined,
    numbered,
    twin_share,
    with_target,
)
from rowkin.prepare.encoding import Encoder
from rowkin.records import Array
from rowkin.runtime.seeding import generator
from rowkin.stats.ranking import equal_bins

# A table is copies if it has this share of the changed targets that chance would give, which
# leaves room for a few corrections.
_CORRECTED = 0.1
# With under half of them it is a mixture. Less than that may be risks that persist, unknown to
# the model, as they do in renewals.
_MIXED = 0.5
# Where chance would give so small a share of the matches, each match speaks for itself.
_BY_CHANCE = 0.1
# The twins of an honest table are only about as common as those within training.
_TWIN_MARGIN = 1.25
# A training table with no twins makes them rare, not impossible.
_UNSEEN_TWINS = 0.1
_SIGNIFICANCE = 0.005
_NEARLY_ALL = 0.9
# Targets are swapped within bins of like prediction, until about this many have been tried.
_MOST_RISK_BINS = 20
_ROWS_A_RISK_BIN = 10
_SWAPS = 10_000
_MOST_ROUNDS = 10
# Older files know only whole rows, so inputs are found by trying the commonest targets.
_TARGETS_TRIED = 10
# With this many profiles a row, a table all of twins is rather the same rows in two periods.
_VARIED = 0.4


@dataclass(frozen=True, kw_only=True)
class LaterRows:
    """`ids` are hashes. `risk` orders the rows that it is given by their prediction."""

    frame: pd.DataFrame
    outcome: Outcome
    ids: Array | None
    time: Array | None
    risk: Callable[[Array], Array]


class Overlap(NamedTuple):
    """Masks of the later rows.

    Attributes
    ----------
    is_copy
        The copies, and the rows that cannot be told from them.
    is_match
        Those with the inputs and the target of a training row, copies or not.
    """

    is_copy: Array
    is_match: Array


@dataclass(frozen=True, kw_only=True)
class _Suspects:
    """The `rows` whose key training had too.

    Attributes
    ----------
    n_pairs
        How many of them can each be paired with a training row of its own.
    matches, pairs
        Given a target for each of them: whether training had that key with that target, and
        whether it still has once each training row is used only once.
    """

    rows: Array
    keys: Array
    n_pairs: int
    matches: Callable[[Array], Array]
    pairs: Callable[[Array], Array]


def find_overlap(fingerprints: Fingerprints, encoder: Encoder, later: LaterRows) -> Overlap:
    """Copies are sought with their ids, and then without, since they may have been renumbered."""
    inputs = input_hashes(encoder, later.frame, later.outcome)
    if fingerprints.by_inputs is None:
        return _by_whole_rows(fingerprints, encoder, later, inputs)
    is_copy = np.zeros(len(inputs), bool)
    is_open = np.ones(len(inputs), bool)
    if later.time is not None and fingerprints.latest_time is not None:
        is_open = ~(later.time > fingerprints.latest_time)
    is_match = is_open & fingerprints.by_inputs.rows.holds(with_target(inputs, later.outcome.y))

    if fingerprints.by_id and later.ids is not None:
        suspects = _suspects(fingerprints.by_id, joined(inputs, later.ids), is_open)
        by_chance = _ids_met_by_chance(fingerprints, inputs[is_open], later.ids[is_open])
        if _exceeds(len(suspects.rows), by_chance):
            is_copy[_copies_among(suspects, later)] = True
            is_open[suspects.rows] = False

    tally = fingerprints.by_inputs
    suspects = _suspects(tally, inputs, is_open)
    n_open = int(is_open.sum())
    n_trained = len(tally.rows.steps)
    twins = n_open * (tally.twin_share + _UNSEEN_TWINS / n_trained)
    # Among few profiles every row has a twin, but only the training table has as many of each.
    n_paired = suspects.pairs(later.outcome.y[suspects.rows]).sum()
    is_training_table = n_paired == n_trained >= _NEARLY_ALL * n_open
    if is_training_table or _exceeds(len(suspects.rows), twins):
        is_copy[_copies_among(suspects, later)] = True
    return Overlap(is_copy, is_match)


def _suspects(tally: Tally, keys: Array, is_open: Array) -> _Suspects:
    rows = np.flatnonzero(is_open & tally.keys.holds(keys))
    own = keys[rows]
    return _Suspects(
        rows=rows,
        keys=own,
        n_pairs=int(tally.keys.holds(numbered(own)).sum()),
        matches=lambda y: tally.rows.holds(with_target(own, y)),
        pairs=lambda y: tally.rows.holds(numbered(with_target(own, y))),
    )


def _ids_met_by_chance(fingerprints: Fingerprints, inputs: Array, ids: Array) -> float:
    """How many rows would have a training row's id and inputs, were the ids dealt at random."""
    assert fingerprints.by_id
    keys = fingerprints.by_id.keys
    swaps = _swaps(np.zeros(len(ids)))
    return float(np.mean([keys.holds(joined(inputs, ids[other])).sum() for other in swaps]))


def _exceeds(count: int, honest_count: float) -> bool:
    return count > 0 and pdtrc(count - 1, _TWIN_MARGIN * honest_count) < _SIGNIFICANCE


def _swaps(bin: Array) -> Iterator[Array]:
    """Some rounds of a random other row, mostly of the same bin, for each row."""
    random = generator(0)
    for _ in range(int(np.clip(_SWAPS // max(len(bin), 1), 1, _MOST_ROUNDS))):
        order = np.lexsort((random.random(len(bin)), bin))
        other = np.empty(len(bin), np.intp)
        other[order] = np.roll(order, 1)
        yield other


def _copies_among(suspects: _Suspects, later: LaterRows) -> Array:
    """The rows to leave out, from how often their targets differ from those of training."""
    rows = suspects.rows
    y = later.outcome.y[rows]
    is_match = suspects.matches(y)
    if not is_match.any():
        return rows[:0]

    def paired_by_chance(bin: Array) -> float:
        return float(np.mean([suspects.pairs(y[other]).sum() for other in _swaps(bin)]))

    is_paired = suspects.pairs(y)
    n_changed = suspects.n_pairs - is_paired.sum()
    n_bins = int(np.clip(len(rows) // _ROWS_A_RISK_BIN, 1, _MOST_RISK_BINS))
    among_like_risks = paired_by_chance(equal_bins(later.risk(rows), np.ones(len(rows)), n_bins))
    if is_match.all() or among_like_risks <= _BY_CHANCE * is_paired.sum():
        return rows[is_match]
    # A model that has learned its training rows by heart would make copies look like chance.
    among_all = paired_by_chance(np.zeros(len(rows)))
    if n_changed <= _CORRECTED * (suspects.n_pairs - among_all):
        # A training row has one copy. A second row with its key is a renewal, even if alike.
        is_corrected = ~np.isin(suspects.keys, suspects.keys[is_match])
        return rows[is_paired | is_corrected]
    expected_changes = suspects.n_pairs - among_like_risks
    is_too_few = pdtr(n_changed, expected_changes) < _SIGNIFICANCE
    if is_too_few and n_changed <= _MIXED * expected_changes:
        # No row can be told from a copy, and choosing by the target would bias the score.
        return rows
    return rows[:0]


def _by_whole_rows(
    fingerprints: Fingerprints, encoder: Encoder, later: LaterRows, inputs: Array
) -> Overlap:
    """From an older file, which holds the ids and the whole rows apart, and counts neither."""
    trained = fingerprints.rows
    assert trained
    features = list(features_of(encoder, later.frame))
    y = later.outcome.y

    def holds(targets: Array) -> Array:
        return trained.holds(content_hashes(features, targets, later.outcome.exposure))

    is_match = holds(y)
    is_suspect = is_match.copy()
    for target in pd.Series(y).value_counts().index[:_TARGETS_TRIED]:
        is_suspect |= holds(np.full(len(y), target))
    keys = inputs
    is_distinct = np.ones(len(y), bool)
    if fingerprints.ids and later.ids is not None:
        is_suspect &= fingerprints.ids.holds(later.ids)
        keys = joined(inputs, later.ids)
        is_distinct = ~pd.Series(keys).duplicated().to_numpy()

    is_copy = np.zeros(len(y), bool)
    # The later table's own twins stand in for those of training.
    twins = len(y) * twin_share(inputs[is_distinct])
    if len(np.unique(inputs)) >= _VARIED * len(y):
        twins = min(twins, len(y) / 2)
    is_nearly_all = np.mean(is_match & is_suspect) >= _NEARLY_ALL
    if is_nearly_all or _exceeds(int(is_suspect.sum()), twins):
        rows = np.flatnonzero(is_suspect)
        own = [feature[rows] for feature in features]
        suspects = _uncounted_suspects(trained, own, later.outcome.exposure[rows], rows, keys[rows])
        is_copy[_copies_among(suspects, later)] = True
    return Overlap(is_copy, is_match)


def _uncounted_suspects(
    trained: HashSet, features: list[Array], exposure: Array, rows: Array, keys: Array
) -> _Suspects:
    """Training is taken to have had each key once."""

    def matches(y: Array) -> Array:
        return trained.holds(content_hashes(features, y, exposure))

    def pairs(y: Array) -> Array:
        is_match = matches(y)
        is_first = ~pd.Series(joined(keys, is_match.astype(np.uint64))).duplicated().to_numpy()
        return is_match & is_first

    return _Suspects(rows=rows, keys=keys, n_pairs=len(set(keys)), matches=matches, pairs=pairs)
