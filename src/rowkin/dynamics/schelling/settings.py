"""The options of Schelling's model. The docstrings are also the command's help."""

from dataclasses import dataclass
from typing import Literal, TypedDict

from rowkin.dynamics.settings import (
    MAX_TRACE_ROWS,
    SearchKeywords,
    SweepKeywords,
    check_ranges,
    check_trace_size,
)
from rowkin.options.reading import ReadingKeywords
from rowkin.options.validation import check_choices


@dataclass(frozen=True, kw_only=True)
class Neighbourhood:
    """Who counts as a neighbour on Schelling's grid, and how.

    Parameters
    ----------
    rule
        Whether the threshold is a share of the occupied neighbouring cells, or a count.
    radius
        How many cells away a neighbour may be.
    wrap
        Whether the grid's edges join up.
    alone
        How an agent with no neighbours feels, under the share rule.
    """

    rule: Literal["share", "count"] = "share"
    radius: int = 1
    wrap: bool = False
    alone: Literal["content", "moves"] = "moves"

    def __post_init__(self) -> None:
        check_choices(self)
        check_ranges(self, radius=(1, 10))

    @property
    def diameter(self) -> int:
        return 2 * self.radius + 1

    @property
    def max_likeness(self) -> int:
        """The likeness of an agent who is surrounded by its own type."""
        return 1 if self.rule == "share" else self.diameter**2 - 1


@dataclass(frozen=True, kw_only=True)
class SchellingSettings(Neighbourhood):
    """Two types of agent, who move to a random empty cell unless enough neighbours are like them.

    Parameters
    ----------
    threshold
        The least share, or count, of like neighbours that contents an agent.
    size
        The cells along a side of the grid.
    density
        The chance that a cell is occupied.
    minority
        The chance that an agent is of the second type.
    steps
        How many steps of time.
    judged
        Whether contentment is judged once a step, or at each agent's turn to move.
    full
        Whether, with no empty cell, an agent stays or swaps with another that wants to move.
    """

    threshold: float = 0.4
    size: int = 50
    density: float = 0.8
    minority: float = 0.5
    steps: int = 20
    judged: Literal["step", "turn"] = "step"
    full: Literal["stay", "swap"] = "stay"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_ranges(
            self,
            threshold=(0, self.max_likeness),
            # On a smaller wrapped grid, a neighbour would be counted twice.
            size=(self.diameter, 5_000),
            density=(0, 1),
            minority=(0, 1),
            steps=(1, MAX_TRACE_ROWS),
        )
        check_trace_size(self.size**2 * self.steps)


class _NeighbourhoodKeywords(TypedDict, total=False):
    rule: Literal["share", "count"]
    radius: int
    wrap: bool
    alone: Literal["content", "moves"]


class SchellingKeywords(SweepKeywords, _NeighbourhoodKeywords, total=False):
    """The options of `simulate("schelling")`."""

    threshold: float
    size: int
    density: float
    minority: float
    steps: int | None
    judged: Literal["step", "turn"]
    full: Literal["stay", "swap"]


class SchellingFitKeywords(SearchKeywords, _NeighbourhoodKeywords, ReadingKeywords, total=False):
    """The options of `learn("schelling")`."""
