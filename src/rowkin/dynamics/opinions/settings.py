"""The options of the opinion model. The docstrings are also the command's help."""

from collections.abc import Mapping, Sequence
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
Logged = Literal["effective", "all"]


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
_ACTIONS_PER_ACTOR = 15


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
        Both of a pair move, and at once, as in Deffuant's model.
    logged
        Which meetings are logged: those that had an effect, or all.
    actors
        How many actors, unless a network or first opinions are given.
    steps
        How many steps of time.
    attempts
        How many pairs meet in a step. By default three for each actor.
    kinds
        How many kinds of action.
    actions
        How many actions each actor takes in a step. By default 15, or none if there are waves.
    width
        How far from its position an action still appeals.
    waves
        How many times the actors are surveyed, evenly from the start to the end.
    noise
        The standard deviation of an answer about the opinion.
    levels
        How many points the survey's scale has, from 1 upwards. By default it is -1 to 1, unbroken.
    gaps
        The share of answers that are missing.
    """

    scenario: Scenario = "balanced"
    acceptance: float | None = None
    contrast: float | None = None
    attraction: float = 0.1
    repulsion: float = 0.1
    mutual: bool = False
    logged: Logged = "effective"
    actors: int = 30
    steps: int = 10
    attempts: int | None = None
    kinds: int = 20
    actions: int | None = None
    width: float = 0.1
    waves: int = 0
    noise: float = 0.1
    levels: int | None = None
    gaps: float = 0.0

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
            waves=(0, self.steps + 1),
            noise=(0, 2),
            levels=(2, MAX_TRACE_ROWS),
            gaps=(0, 1),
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

    @property
    def actions_per_actor(self) -> int:
        default = 0 if self.waves else _ACTIONS_PER_ACTOR
        return default if self.actions is None else self.actions

    def _rows_per_step(self) -> int:
        """The size of the largest array that a step needs."""
        sizes = [self.actors * ATTEMPTS_PER_ACTOR, self.attempts or 0]
        if self.actions_per_actor:
            sizes.append(self.actors * max(self.actions_per_actor, self.kinds))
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
    survey
        Measured opinions, with the columns time, actor and opinion. Answers may be missing.
    scale
        The survey's lowest and highest answer, or all its labels from the lowest. By default as
        the answers show.
    edges
        A network along which actors meet. By default any two may.
    directed
        Whether an edge's first node influences its second, and not the reverse.
    logged
        Which meetings the log holds: those that had an effect, or all. By default the likelier.
    mutual
        Whether both parties to a meeting move. By default the likelier.
    influenced
        The column of the one who moves. By default target, unless the log clearly runs the other
        way, as reply logs often do.
    steps
        How many equal steps to cut the times into. By default each shared time is a step.
    anchors
        Actions with their positions from -1 to 1, to set which end is which.
    method
        Fit the whole trajectory at once, or by the published online EM.
    truth
        The true opinions, as simulate writes them, to compare with.
    scores
        Outside scores to test against distance: time, score, and source and target or actor and
        action.
    """

    actions: Any = None
    survey: Any = None
    scale: Sequence[Any] | None = None
    edges: Any = None
    directed: bool | None = None
    logged: Logged | None = None
    mutual: bool | None = None
    influenced: str | None = None
    steps: int | None = None
    anchors: Mapping[Any, float] | None = None
    method: Method = "trajectory"
    truth: Any = None
    scores: Any = None

    def __post_init__(self) -> None:
        check_choices(self)
        has_survey = self.survey is not None
        require(has_survey or self.scale is None, f"{option('scale')} needs {option('survey')}.")
        require(
            not (has_survey and self.anchors),
            f"A survey sets which end is which. Leave out {option('anchors')}.",
        )
        require(
            self.logged != "all" or has_survey or self.actions is not None,
            "A log of every meeting does not show what the meetings did. Give "
            f"{option('actions')} or {option('survey')}.",
        )
        require(
            self.method != "em" or not (has_survey or self.mutual or self.logged == "all"),
            f"{option('method', 'em')} fits no survey, no mutual moves and no log of every "
            "meeting. Leave it out.",
        )


class OpinionKeywords(SweepKeywords, total=False):
    """The options of `simulate("opinions")`."""

    scenario: Scenario
    acceptance: float | None
    contrast: float | None
    attraction: float
    repulsion: float
    mutual: bool
    logged: Logged
    actors: int
    steps: int | None
    attempts: int | None
    kinds: int
    actions: int | None
    width: float
    waves: int
    noise: float
    levels: int | None
    gaps: float
    edges: Any
    directed: bool | None
    initial: Any


class OpinionFitKeywords(SearchKeywords, ReadingKeywords, total=False):
    """The options of `learn("opinions")`."""

    actions: Any
    survey: Any
    scale: Sequence[Any] | None
    edges: Any
    directed: bool | None
    logged: Logged | None
    mutual: bool | None
    influenced: str | None
    steps: int | None
    anchors: Mapping[Any, float] | None
    method: Method
    truth: Any
    scores: Any
