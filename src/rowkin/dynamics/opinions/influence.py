"""Do actors move towards those whom they met, more than towards the like whom they did not?

The like are the same partners at other steps, as in a case-crossover study. So whatever two actors
share for good, be it a community or a broadcaster, is on both sides of the comparison. Movement is
what the rivals of influence leave unexplained in the readings.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from numba import njit
from scipy.special import expit

from rowkin.dynamics.opinions.readings import Readings
from rowkin.dynamics.opinions.rivals import fit_rivals, smoothed_opinions, surprises
from rowkin.records import Array
from rowkin.stats.intervals import UNKNOWN, Estimate, estimate, ratio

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
# The shifts of the meetings' dates that the report shows.
_LAGS = range(-3, 4)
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
        attracting = self.attraction * expit(_RULE_STEEPNESS * (self.near - distance))
        repelling = self.repulsion * expit(_RULE_STEEPNESS * (distance - self.far))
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
    rivals
        Each rival's penalised log likelihood of the readings, less that of fixed opinions.
    lags
        The share if every meeting is dated `lag` steps later than it was, with its interval.
    """

    found: bool = False
    share: Estimate = UNKNOWN
    obstacle: str | None = None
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
    moves = _Moves(opinions, surprises(readings, rival), surprises(implied, rival))

    strata, stride = _strata(times)
    # By role, actor and lag. The last column is what the fitted rates imply with no lag.
    totals = np.zeros((2, opinions.shape[1], len(_LAGS) + 1))
    for steps in strata:
        for chunk, excess in _excesses(meetings, steps, moves, rule):
            np.add.at(totals[0], chunk.target, excess)
            np.add.at(totals[1], chunk.source, excess)

    size = np.abs(moves.implied * np.diff(implied.opinions, axis=0)).sum()
    if not size > 0:
        return InfluenceTest(rivals=rivals)
    if not totals[0, :, -1].sum() > _MIN_CONTRAST * size:
        obstacle = "who meets whom hardly changes between the times at which opinions are seen"
        return InfluenceTest(rivals=rivals, obstacle=obstacle)
    shares = {lag: _share(totals[:, :, index], totals[:, :, -1]) for index, lag in enumerate(_LAGS)}
    lags = pd.DataFrame([{"lag": lag * stride, **vars(share)} for lag, share in shares.items()])
    lags = lags[np.abs(_LAGS) < max(map(len, strata))].reset_index(drop=True)
    return InfluenceTest(found=bool(shares[0].low > 0), share=shares[0], rivals=rivals, lags=lags)


class _Moves(NamedTuple):
    """By step and actor: the opinions, the surprises seen, and those that the rule implies."""

    opinions: Array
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


def _strata(times: Array) -> tuple[list[Array], int]:
    """The sets of steps that are compared with each other, and the stride within a set.

    Where the readings are many steps apart, a set takes only every so many steps.
    """
    n_blocks = -(-(len(times) - 1) // _MAX_COMPARED_STEPS)
    edges = times[np.linspace(0, len(times) - 1, n_blocks + 1).round().astype(int)]
    stride = -(-int(np.diff(edges).max()) // _MAX_COMPARED_STEPS)
    strata = [
        np.arange(start + offset, stop, stride)
        for start, stop in pairwise(edges)
        for offset in range(stride)
    ]
    return [steps for steps in strata if len(steps)], stride


def _excesses(
    meetings: Meetings, steps: Array, moves: _Moves, rule: Rule
) -> Iterator[tuple[Meetings, Array]]:
    """Each meeting's agreement of pull and move, less its mean over the pair's other chances."""
    meetings = meetings.take(np.isin(meetings.step, steps))
    slots = np.searchsorted(steps, meetings.step)
    opinions, seen, implied = (np.ascontiguousarray(array[steps].T) for array in moves)
    bands = np.empty((len(slots), len(steps)), np.int8)
    for slot, at_step in enumerate(opinions.T):
        bands[:, slot] = np.abs(at_step[meetings.source] - at_step[meetings.target]) / _BAND_WIDTH
    by_band, by_slot = _fit_timing(bands, slots, meetings.weight)

    for start in range(0, len(slots), _CHUNK):
        rows = slice(start, start + _CHUNK)
        chunk = meetings.take(rows)
        chances = by_band[bands[rows]] * by_slot
        chances /= chances.sum(axis=1, keepdims=True)
        pulls = chunk.weight[:, None] * rule.pull(opinions[chunk.target], opinions[chunk.source])
        lagged = _excess(pulls * seen[chunk.target], chances, slots[rows, None] + np.array(_LAGS))
        expected = _excess(pulls * implied[chunk.target], chances, slots[rows, None])
        yield chunk, np.hstack([lagged, expected])


def _excess(agreement: Array, chances: Array, slots: Array) -> Array:
    """At each meeting's `slots`, and 0 at one that is out of range."""
    centred = agreement - np.einsum("ms,ms->m", agreement, chances)[:, None]
    inside = np.clip(slots, 0, agreement.shape[1] - 1)
    return np.take_along_axis(centred, inside, axis=1) * (inside == slots)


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


def _share(seen: Array, implied: Array) -> Estimate:
    """Meetings with a target in common are not independent, nor those with a source in common.

    The arrays have each actor's totals in each role. Of the two intervals, the wider counts.
    """
    actors = [np.arange(seen.shape[1])]
    by_role = [estimate([ratio(*pair)], actors) for pair in zip(seen, implied, strict=True)]
    return max(by_role, key=lambda share: share.high - share.low)
