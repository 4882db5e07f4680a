"""Settle by likelihood which kind of log this is: what is logged, and who moves.

Most kinds differ only in values that are held, so trying one needs no new compilation.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from rowkin.dynamics.opinions.log import OpinionLog
from rowkin.dynamics.opinions.model import NO_BACKFIRE
from rowkin.dynamics.opinions.search import STARTING_IMMEDIACY
from rowkin.dynamics.opinions.settings import OpinionFitOptions
from rowkin.dynamics.optimiser import Optimiser, Optimum, Schedule, best_first

type Mover = Literal["target", "source", "both"]
type Question = Literal["mover", "logs_all", "is_sequential"]

# In nats. Under this, one kind may lead another by chance, or by a fit that fell a little short.
CLEAR_LEAD = 10.0
# Meetings in turn have one parameter more.
_SEQUENTIAL_HANDICAP = 2.0
# Thresholds that are closer than this leave out no meeting to speak of, so the log has them all.
_MIN_GAP = 0.1
# So many restarts choose the kind, and the others are spent on the winner alone.
_SCOUTS = 2
# The first starts differ most. If so many of them end equally high, the others would too.
_UNANIMOUS_RESTARTS = 4
_SAME_HEIGHT = 5.0
# A rival starts from the best fit, but its thresholds and rates may have far to go.
_RIVAL_RATE = 0.01
_RIVAL_PROGRESS = 0.25


class LogKind(NamedTuple):
    """`mover` is the role, in the log as it was read, of the one who moves."""

    mover: Mover
    logs_all: bool
    is_sequential: bool = False

    def of(self, log: OpinionLog) -> OpinionLog:
        oriented = log.swapped() if self.mover == "source" else log
        return replace(
            oriented,
            mutual=self.mover == "both",
            logs_all=self.logs_all,
            is_sequential=self.is_sequential,
        )


class Rival(NamedTuple):
    """The best fit with another answer to a question, and by how many nats it trails.

    A fit of effective meetings that leaves none out trails by infinity.
    """

    optimum: Optimum
    deficit: float


class Settled(NamedTuple):
    """`peaks` are the restarts on `log`, best first. Only open questions have a rival."""

    log: OpinionLog
    peaks: list[Optimum]
    rivals: dict[Question, Rival]


@dataclass(frozen=True, kw_only=True)
class Fitting:
    """How to fit a log of any kind: its problem, and the restarts on that.

    With `may_stop_early`, the number of restarts is only the most to try.
    """

    problem: Callable[[OpinionLog], Optimiser]
    search: Callable[[OpinionLog, range], list[Optimum]]
    n_restarts: Callable[[OpinionLog], int]
    may_stop_early: bool
    rounds: int

    def search_further(self, log: OpinionLog, scouts: list[Optimum]) -> list[Optimum]:
        """The restarts after the scouts."""
        n_restarts = self.n_restarts(log)
        n_first = min(_UNANIMOUS_RESTARTS, n_restarts)
        found = self.search(log, range(len(scouts), n_first))
        heights = [peak.log_likelihood for peak in (*scouts, *found)]
        if self.may_stop_early and max(heights) - min(heights) < _SAME_HEIGHT:
            return found
        return found + self.search(log, range(n_first, n_restarts))


def settle_kind(log: OpinionLog, options: OpinionFitOptions, fitting: Fitting) -> Settled:
    """Scout one kind, and try its rivals from the peak. A winner is scouted in its turn."""
    contest = _Contest(log, options, fitting)
    kind = LogKind("both" if options.mutual else "target", options.logged == "all")
    # Only opinions that are seen to move can tell the kinds apart.
    if not log.has_readings or options.method == "em":
        log = kind.of(log)
        return Settled(log, fitting.search(log, range(fitting.n_restarts(log))), {})

    scouts = range(min(_SCOUTS, fitting.n_restarts(log)))
    scouted: dict[LogKind, list[Optimum]] = {}
    while kind not in scouted:
        scouted[kind] = fitting.search(kind.of(log), scouts)
        contest.enter(kind, scouted[kind][0])
        contest.challenge(kind)
        kind = contest.leader

    log = kind.of(log)
    others = fitting.search_further(log, scouted[kind])
    # The contest's best is the first scout taken further, or else better than that.
    peaks = best_first([contest.best[kind], *scouted[kind][1:], *others])
    contest.enter(kind, peaks[0])
    return Settled(log, peaks, contest.rivals(kind))


@dataclass(frozen=True)
class _Contest:
    """`best` has the best fit so far under each kind that was tried."""

    log: OpinionLog
    options: OpinionFitOptions
    fitting: Fitting
    best: dict[LogKind, Optimum] = field(default_factory=dict)

    @property
    def leader(self) -> LogKind:
        return max(self.best, key=lambda kind: self._score(kind) - _handicap(kind))

    def enter(self, kind: LogKind, optimum: Optimum) -> None:
        self.best[kind] = best_first([optimum, self.best.get(kind, optimum)])[0]

    def challenge(self, scouted: LogKind) -> None:
        """Change one open answer at a time, from whichever kind then leads."""
        if self._is_gapless(scouted):
            self._try(scouted._replace(logs_all=True), scouted)
        else:
            # A rival must not win just by having had more rounds.
            self._try(scouted, scouted)
        if self.options.mutual is None:
            is_mutual = self.leader.mover == "both"
            self._try_changing(mover="target" if is_mutual else "both", is_sequential=False)
            # Both seem to move, too, if the log runs the other way.
            if self.leader.mover == "both" and self._may_swap:
                self._try_changing(mover="source", is_sequential=False)
        if self.leader.mover == "both" and not self.leader.is_sequential:
            self._try_changing(is_sequential=True)
        if self.options.logged is None:
            self._try_changing(logs_all=not self.leader.logs_all)

    def rivals(self, winner: LogKind) -> dict[Question, Rival]:
        rivals = {}
        questions: tuple[Question, ...] = ("mover", "logs_all", "is_sequential")
        for question in questions:
            answer = getattr(winner, question)
            if others := [kind for kind in self.best if getattr(kind, question) != answer]:
                closest = max(others, key=self._score)
                deficit = self._score(winner) - self._score(closest)
                rivals[question] = Rival(self.best[closest], deficit)
        return rivals

    @property
    def _may_swap(self) -> bool:
        """With a directed network, the edges have said who influences whom."""
        ties = self.log.ties
        return self.options.influenced is None and not (ties and ties.is_directed)

    def _try_changing(self, **answers: Any) -> None:
        self._try(self.leader._replace(**answers), self.leader)

    def _try(self, kind: LogKind, origin: LogKind) -> None:
        start = dict(self.best[origin].values)
        if kind.is_sequential != origin.is_sequential:
            start["immediacy"] = STARTING_IMMEDIACY if kind.is_sequential else 0
        if self._is_gapless(origin):
            # Such a fit has learned only the midpoint of its thresholds.
            acceptance = (start["acceptance"] + start["contrast"]) / 2
            start |= {"acceptance": acceptance, "contrast": (acceptance + NO_BACKFIRE) / 2}
        schedule = Schedule(self.fitting.rounds // 2, _RIVAL_RATE, _RIVAL_PROGRESS)
        self.enter(kind, self.fitting.problem(kind.of(self.log)).maximise(start, schedule))

    def _is_gapless(self, kind: LogKind) -> bool:
        values = self.best[kind].values
        gap = values["contrast"] - values["acceptance"]
        return self.options.logged is None and not kind.logs_all and bool(gap < _MIN_GAP)

    def _score(self, kind: LogKind) -> float:
        return -math.inf if self._is_gapless(kind) else self.best[kind].log_likelihood


def _handicap(kind: LogKind) -> float:
    """The target alone moves, and at the step's end, unless the log says otherwise."""
    return CLEAR_LEAD * (kind.mover != "target") + _SEQUENTIAL_HANDICAP * kind.is_sequential
