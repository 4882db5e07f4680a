"""The options of the opinion model. The docstrings are also the command's help."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from rowkin.dynamics.settings import (
    MAX_TRACE_ROWS,
    SearchKeywords,
    SweepKeywords,
    check_ranges,
    check_trace_size,
)
from rowkin.errors import require
from rowkin.options.reading import ReadingKeywords
from rowkin.options.validation import check_choices
from rowkin.spelling import option

Scenario = Literal["balanced", "high_contrast", "high_acceptance", "non_commitment"]
Method = Literal["trajectory", "em"]


class Thresholds(NamedTuple):
    acceptance: float
    contrast: float


# The scenarios, the steepness and the default sizes are those of the paper's experiments.
SCENARIOS = {
    "balanced": Thresholds(acceptance=0.6, contrast=1.2),
    "high_contrast": Thresholds(acceptance=0.4, contrast=0.6),
    "high_acceptance": Thresholds(acceptance=1.2, contrast=1.6),
    "non_commitment": Thresholds(acceptance=0.2, contrast=1.6),
}
ACTION_STEEPNESS = 8.0
ATTEMPTS_PER_ACTOR = 3


@dataclass(frozen=True, kw_only=True)
class OpinionSettings:
    """Bounded confidence with backfire, on opinions from -1 to 1.

    Parameters
    ----------
    scenario
        A named pair of thresholds.
    acceptance
        The distance under which the target moves towards the source, if not the scenario's.
    contrast
        The distance over which the target moves away, if not the scenario's. 2 means never.
    attraction
        The share of the distance that is closed.
    repulsion
        The share of the distance that is added.
    mutual
        Both of a pair move, and at once, as in Deffuant's model. learn does not fit this variant.
    actors
        How many actors, unless a network or first opinions are given.
    steps
        How many steps of time.
    attempts
        How many pairs meet in a step. By default three for each actor.
    kinds
        How many kinds of action.
    actions
        How many actions each actor takes in a step.
    width
        How far from its position an action still appeals.
    """

    scenario: Scenario = "balanced"
    acceptance: float | None = None
    contrast: float | None = None
    attraction: float = 0.1
    repulsion: float = 0.1
    mutual: bool = False
    actors: int = 30
    steps: int = 10
    attempts: int | None = None
    kinds: int = 20
    actions: int = 15
    width: float = 0.1

    def __post_init__(self) -> None:
        check_choices(self)
        check_ranges(
            self,
            acceptance=(0, 2),
            contrast=(0, 2),
            attraction=(0, 1),
            repulsion=(0, 1),
            width=(0, 2),
            actors=(2, MAX_TRACE_ROWS),
            steps=(1, MAX_TRACE_ROWS),
            attempts=(1, MAX_TRACE_ROWS),
            kinds=(1, MAX_TRACE_ROWS),
            actions=(0, MAX_TRACE_ROWS),
        )
        check_trace_size(self.steps * self._rows_per_step())
        acceptance, contrast = self.thresholds
        require(
            acceptance <= contrast,
            f"{option('acceptance', acceptance)} cannot be above {option('contrast', contrast)}.",
        )

    @property
    def thresholds(self) -> Thresholds:
        scenario = SCENARIOS[self.scenario]
        return Thresholds(
            acceptance=scenario.acceptance if self.acceptance is None else self.acceptance,
            contrast=scenario.contrast if self.contrast is None else self.contrast,
        )

    def _rows_per_step(self) -> int:
        """The size of the largest array that a step needs."""
        sizes = [self.actors * ATTEMPTS_PER_ACTOR, self.attempts or 0]
        if self.actions:
            sizes.append(self.actors * max(self.actions, self.kinds))
        return max(sizes)


@dataclass(frozen=True, kw_only=True)
class Population:
    """The actors of a simulation, where they are not drawn at random.

    Parameters
    ----------
    edges
        A network along which actors meet. By default any two may.
    directed
        Whether an edge's first node influences its second, and not the reverse. By default as the
        source says.
    initial
        The first opinions, as a sequence or by id.
    """

    edges: Any = None
    directed: bool | None = None
    initial: Any = None


@dataclass(frozen=True, kw_only=True)
class OpinionFitOptions:
    """What to learn opinions from, beside the interactions, and how.

    Parameters
    ----------
    actions
        A log with the columns time, actor, action and, if you like, count.
    influenced
        The column of the one who moves, if not target. Reply logs often run the other way.
    steps
        How many equal steps to cut the times into. By default each shared time is a step.
    anchors
        Actions with their positions from -1 to 1, to set which end is which. Also spelled `anchor`.
    method
        Fit the whole trajectory at once, or by the published online EM.
    truth
        The true opinions, as simulate writes them, to compare with.
    scores
        Outside scores to test against distance: time, score, and source and target or actor and
        action.
    """

    actions: Any = None
    influenced: str | None = None
    steps: int | None = None
    anchors: Mapping[Any, float] | None = None
    method: Method = "trajectory"
    truth: Any = None
    scores: Any = None

    def __post_init__(self) -> None:
        check_choices(self)


class OpinionKeywords(SweepKeywords, total=False):
    """The options of `simulate("opinions")`."""

    scenario: Scenario
    acceptance: float | None
    contrast: float | None
    attraction: float
    repulsion: float
    mutual: bool
    actors: int
    steps: int | None
    attempts: int | None
    kinds: int
    actions: int
    width: float
    edges: Any
    directed: bool | None
    initial: Any


class OpinionFitKeywords(SearchKeywords, ReadingKeywords, total=False):
    """The options of `learn("opinions")`."""

    actions: Any
    influenced: str | None
    steps: int | None
    anchors: Mapping[Any, float] | None
    method: Method
    truth: Any
    scores: Any
