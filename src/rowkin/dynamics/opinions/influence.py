"""Do actors move towards those whom they met, more than towards the like whom they did not?

The like are the same partners at other steps, as in a case-crossover study. So whatever two actors
share for good, be it a community or a broadcaster, is on both sides of the comparison. Movement is
what the rivals of influence leave unexplained in the readings.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from scipy.special import expit, stdtrit

from rowkin.dynamics.opinions.readings import Readings
from rowkin.dynamics.opinions.rivals import (
    fit_rivals,
    smoothed_opinions,
    surprise_variance,
    surprises,
)
from rowkin.records import Array
from rowkin.stats.intervals import UNKNOWN, Estimate

# With one interval between readings, a meeting has no other to be compared with.
_MIN_READINGS = 3
# Pairs drift in and out of touch, so a meeting is compared only with steps that are near it.
_MAX_COMPARED_STEPS = 12
# The chance of meeting is taken to be level within a band of distance this wide.
_BAND_WIDTH = 0.1
_N_BANDS = 21
# Rounds of iterative proportional fitting, and the count that it adds to each cell.
_TIMING_ROUNDS = 20
_PRIOR_COUNT = 0.5
# The thresholds are blurred by about the error of a smoothed distance.
_RULE_STEEPNESS = 20
# The report shows the moves up to so many readings before and after a meeting.
_MAX_LAG = 3
# Meetings are scored so many at a time, to bound the memory.
_CHUNK = 50_000
# If all pairs meet at every step, the expected excess is 0 but for rounding.
_MIN_CONTRAST = 1e-3


class Rule(NamedTuple):
    """The fitted influence. Partners attract below `near`, and repel beyond `far`."""

    near: float
    far: float
    attraction: float
    repulsion: float

    def pull(self, own: Array, partner: Array) -> Array:
        """How far one meeting moves an opinion."""
        gap = partner - own
        distance = np.abs(gap)
        # Where the two thresholds have crossed, attraction comes first, as in the model.
        far = max(self.far, self.near)
        attracting = self.attraction * expit(_RULE_STEEPNESS * (self.near - distance))
        repelling = self.repulsion * expit(_RULE_STEEPNESS * (distance - far))
        return np.clip(own + (attracting - repelling) * gap, -1, 1) - own


class Meetings(NamedTuple):
    """The target is the one who moves. Where both do, a meeting is listed once for each."""

    step: Array
    source: Array
    target: Array
    weight: Array

    def take(self, rows: Array | slice) -> Meetings:
        return Meetings(*(column[rows] for column in self))


@dataclass(frozen=True, kw_only=True)
class InfluenceTest:
    """Influence against the explanations that need none.

    Attributes
    ----------
    found
        Whether the whole interval of `share` is above 0.
    share
        How far actors move with their partners at the step of a meeting, beyond what they do at
        other steps, as a share of what the fitted rates imply. It is 0 with no influence.
    obstacle
        Why no test could be made, if so.
    is_read_every_step
        If not, opinions between the readings are guessed, which lowers the share.
    rivals
        Each rival's penalised log likelihood of the readings, less that of fixed opinions.
    lags
        The same share for the moves made `lag` steps after the meeting, with its interval.
    """

    found: bool = False
    share: Estimate = UNKNOWN
    obstacle: str | None = None
    is_read_every_step: bool = False
    rivals: dict[str, float] = field(default_factory=dict)
    lags: pd.DataFrame | None = None


def assess_influence(
    meetings: Meetings, readings: Readings, rule: Rule, *, is_read_at_start: bool = False
) -> InfluenceTest:
    """With `is_read_at_start`, a reading comes before its step's meetings and not among them."""
    times = readings.times
    if len(times) < _MIN_READINGS:
        return InfluenceTest(obstacle="opinions are seen at fewer than three times")
    rivals, rival = fit_rivals(readings)
    opinions = np.clip(smoothed_opinions(readings, rival), -1, 1)
    # Partners chosen after the reading would otherwise reveal a move that had already begun.
    opinions = (opinions[:-1] + opinions[1:]) / 2 if is_read_at_start else opinions[:-1]
    implied = readings._replace(opinions=_implied_course(meetings, opinions, rule))
    moves = _Moves(seen=surprises(readings, rival), implied=surprises(implied, rival))
    size = np.abs(moves.implied * np.diff(implied.opinions, axis=0)).sum()
    if not size > 0:
        return InfluenceTest(rivals=rivals)

    excess, by_source = _excess_pulls(meetings, _strata(times), opinions, moves, rule)
    if not np.sum(excess * moves.implied) > _MIN_CONTRAST * size:
        obstacle = "who meets whom changes too little from one reading of opinions to the next"
        return InfluenceTest(rivals=rivals, obstacle=obstacle)
    variance = surprise_variance(excess, readings, rival)
    share = _share([_by_target(excess, moves), by_source], variance)
    lags = _lag_table(excess, moves, variance, times, share)
    return InfluenceTest(
        found=bool(share.low > 0),
        share=share,
        is_read_every_step=bool(np.median(np.diff(times)) == 1),
        rivals=rivals,
        lags=lags,
    )


class _Moves(NamedTuple):
    """Surprises, or sums of them: those seen, and those that the fitted rule implies."""

    seen: Array
    implied: Array


def _implied_course(meetings: Meetings, opinions: Array, rule: Rule) -> Array:
    """How far the rule has moved each actor by each time."""
    step, source, target, weight = meetings
    pulls = weight * rule.pull(opinions[step, target], opinions[step, source])
    moves = np.zeros((len(opinions) + 1, opinions.shape[1]))
    np.add.at(moves, (step + 1, target), pulls)
    moves[1:] = np.clip(opinions + moves[1:], -1, 1) - opinions
    return moves.cumsum(axis=0)


def _strata(times: Array) -> list[Array]:
    """The sets of steps that are compared with each other.

    Where the readings are many steps apart, a set takes only every so many steps.
    """
    n_blocks = math.ceil((len(times) - 1) / _MAX_COMPARED_STEPS)
    edges = times[np.linspace(0, len(times) - 1, n_blocks + 1).round().astype(int)]
    strata = []
    for start, stop in pairwise(edges):
        stride = math.ceil((stop - start) / _MAX_COMPARED_STEPS)
        strata += [np.arange(start + offset, stop, stride) for offset in range(stride)]
    return strata


def _excess_pulls(
    meetings: Meetings, strata: list[Array], opinions: Array, moves: _Moves, rule: Rule
) -> tuple[Array, _Moves]:
    """By step and actor, the pull of the partners met, less that of those who might have been.

    Also its products with the moves, summed for each source.
    """
    n_actors = opinions.shape[1]
    excess = np.zeros(opinions.shape)
    by_source = _Moves(np.zeros(n_actors), np.zeros(n_actors))
    for steps in strata:
        by_actor = np.ascontiguousarray(opinions[steps].T)
        moves_by_actor = [np.ascontiguousarray(array[steps].T) for array in moves]
        for chunk, unexpected in _unexpected_timing(meetings, steps, by_actor):
            pulls = rule.pull(by_actor[chunk.target], by_actor[chunk.source])
            pulls *= chunk.weight[:, None] * unexpected
            for step, at_step in zip(steps, pulls.T, strict=True):
                excess[step] += np.bincount(chunk.target, at_step, n_actors)
            for totals, moved in zip(by_source, moves_by_actor, strict=True):
                products = np.einsum("ms,ms->m", pulls, moved[chunk.target])
                totals += np.bincount(chunk.source, products, n_actors)
    return excess, by_source


def _unexpected_timing(
    meetings: Meetings, steps: Array, opinions: Array
) -> Iterator[tuple[Meetings, Array]]:
    """The meetings of these steps, with 1 at the step of each, less its chance at every step.

    `opinions` is by actor, and then by these steps.
    """
    meetings = meetings.take(np.isin(meetings.step, steps))
    slots = np.searchsorted(steps, meetings.step)
    bands = np.empty((len(slots), len(steps)), np.int8)
    for slot, at_step in enumerate(opinions.T):
        bands[:, slot] = np.abs(at_step[meetings.source] - at_step[meetings.target]) / _BAND_WIDTH
    by_band, by_slot = _fit_timing(bands, slots, meetings.weight)
    for start in range(0, len(slots), _CHUNK):
        rows = slice(start, start + _CHUNK)
        chances = by_band[bands[rows]] * by_slot
        chances /= chances.sum(axis=1, keepdims=True)
        yield meetings.take(rows), np.eye(len(steps))[slots[rows]] - chances


@njit(cache=True, nogil=True)
def _fit_timing(bands: Array, slots: Array, weights: Array) -> tuple[Array, Array]:
    """When a given pair meets: in proportion to a factor of their distance, times one of the step.

    It is a conditional logit. Without it, a pair that drifts apart would seem to have been drawn
    together by having met early.
    """
    n_meetings, n_slots = bands.shape
    by_band, by_slot = np.ones(_N_BANDS), np.ones(n_slots)
    for turn in range(2 * _TIMING_ROUNDS):
        is_band_turn = turn % 2 == 1
        factors = by_band if is_band_turn else by_slot
        observed = np.full(len(factors), _PRIOR_COUNT)
        expected = np.full(len(factors), _PRIOR_COUNT)
        for meeting in range(n_meetings):
            total = 0.0
            for slot in range(n_slots):
                total += by_band[bands[meeting, slot]] * by_slot[slot]
            scale = weights[meeting] / total
            for slot in range(n_slots):
                band = bands[meeting, slot]
                cell = np.int64(band) if is_band_turn else slot
                expected[cell] += scale * by_band[band] * by_slot[slot]
                if slot == slots[meeting]:
                    observed[cell] += weights[meeting]
        for cell in range(len(factors)):
            factors[cell] *= observed[cell] / expected[cell]
    return by_band, by_slot


def _by_target(excess: Array, moves: _Moves, lag: int = 0) -> _Moves:
    """Each actor's excess pull, times its moves. Those seen are taken `lag` steps later."""
    steps = np.arange(max(-lag, 0), len(excess) - max(lag, 0))
    seen = np.sum(excess[steps] * moves.seen[steps + lag], axis=0)
    return _Moves(seen, np.sum(excess * moves.implied, axis=0))


def _share(clusterings: Sequence[_Moves], model_variance: float) -> Estimate:
    """The ratio of seen to implied, with the largest of several variances.

    The rival's variance is steady where a few actors hold all the evidence. Those from clusters of
    meetings, with a target or a source in common, hold where the rival is wrong.
    """
    seen, implied = (float(totals.sum()) for totals in clusterings[0])
    share = seen / implied
    variances = [np.sum((each.seen - share * each.implied) ** 2) for each in clusterings]
    n_clusters = max(int(np.count_nonzero(clusterings[0].seen)), 2)
    variance = max(model_variance, max(variances) * n_clusters / (n_clusters - 1))
    reach = float(stdtrit(n_clusters - 1, 0.975) * np.sqrt(variance)) / implied
    return Estimate(share, share - reach, share + reach)


def _lag_table(
    excess: Array, moves: _Moves, variance: float, times: Array, share: Estimate
) -> pd.DataFrame:
    """Lags are in whole intervals between readings, since no finer timing can be seen."""
    interval = int(np.median(np.diff(times)))
    n_lags = min(_MAX_LAG, len(times) - 2, (len(excess) - 1) // interval)
    rows = []
    for lag in range(-n_lags * interval, n_lags * interval + 1, interval):
        lagged = _share([_by_target(excess, moves, lag)], variance) if lag else share
        rows.append({"lag": lag, **vars(lagged)})
    return pd.DataFrame(rows)
