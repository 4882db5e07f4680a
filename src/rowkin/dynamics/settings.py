"""The settings of each simulator. Their docstrings are the command's help."""

from dataclasses import dataclass
from typing import Literal

from rowkin.errors import require
from rowkin.options.validation import check_choices

SCENARIOS = {
    "balanced": (0.6, 1.2),
    "high_contrast": (0.4, 0.6),
    "high_acceptance": (1.2, 1.6),
    "non_commitment": (0.2, 1.6),
}
MOST_CELLS = 50_000_000
ACTION_STEEPNESS = 8.0


def _check(settings: object, cells: float, **ranges: tuple[float, float]) -> None:
    check_choices(settings)
    for name, (low, high) in ranges.items():
        value = getattr(settings, name)
        require(
            value is None or low <= value <= high,
            f"{name} must be from {low:,.10g} to {high:,.10g}, not {value}.",
        )
    require(
        cells <= MOST_CELLS,
        f"That trace would have over {MOST_CELLS:,} rows. Ask for fewer steps or agents.",
    )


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

    scenario: Literal["balanced", "high_contrast", "high_acceptance", "non_commitment"] = "balanced"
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
        cells, many = (
            self.steps
            * max(
                self.actors * max(self.actions, self.kinds * (self.actions > 0), 3),
                self.attempts or 0,
            ),
            (1, MOST_CELLS),
        )
        _check(
            self,
            cells,
            acceptance=(0, 2),
            contrast=(0, 2),
            attraction=(0, 1),
            repulsion=(0, 1),
            width=(0, 2),
            actors=(2, MOST_CELLS),
            steps=many,
            attempts=many,
            kinds=many,
            actions=(0, MOST_CELLS),
        )
        require(
            self.thresholds[0] <= self.thresholds[1],
            f"acceptance cannot be above contrast, as in {self.thresholds}.",
        )

    @property
    def thresholds(self) -> tuple[float, float]:
        low, high = SCENARIOS[self.scenario]
        return (
            low if self.acceptance is None else self.acceptance,
            high if self.contrast is None else self.contrast,
        )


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
        _check(self, 0, radius=(1, 10))

    @property
    def highest(self) -> int:
        return 1 if self.rule == "share" else (2 * self.radius + 1) ** 2 - 1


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
        _check(
            self,
            self.size**2 * self.steps,
            radius=(1, 10),
            threshold=(0, self.highest),
            size=(2 * self.radius + 1, 5_000),
            density=(0, 1),
            minority=(0, 1),
            steps=(1, MOST_CELLS),
        )


@dataclass(frozen=True, kw_only=True)
class Market:
    """The housing market of Monti, Pangallo, De Francisci Morales and Bonchi (2023).

    Parameters
    ----------
    incomes
        The income of each class.
    shares
        Each class's share of the would-be buyers.
    homes
        The homes in each location.
    buyers
        The would-be buyers in a step.
    selling
        The share of the homes that come up for sale in a step.
    appeal
        The weight of a location's attractiveness against its price.
    cut
        The most that an asking price falls in a step.
    bargaining
        The weight of the buyers' income in the new price.
    """

    incomes: tuple[float, ...] = (10, 50, 90)
    shares: tuple[float, ...] = (0.5, 0.4, 0.1)
    homes: int = 1_000
    buyers: int = 500
    selling: float = 0.1
    appeal: float = 0.5
    cut: float = 1 / 16
    bargaining: float = 0.1

    def __post_init__(self) -> None:
        _check(
            self,
            0,
            homes=(1, 1e9),
            buyers=(1, 1e9),
            selling=(0.001, 1),
            appeal=(0, 0.99),
            cut=(0, 1),
            bargaining=(0, 1),
        )
        require(
            len(self.incomes) == len(self.shares) > 1
            and min(*self.incomes, *self.shares) > 0
            and abs(sum(self.shares) - 1) < 1e-6,
            "Give each class an income and a share above 0, with shares that add up to 1.",
        )


@dataclass(frozen=True, kw_only=True)
class HousingSettings(Market):
    """A market to simulate.

    Parameters
    ----------
    locations
        How many locations.
    steps
        How many steps of time.
    """

    locations: int = 5
    steps: int = 25

    def __post_init__(self) -> None:
        super().__post_init__()
        _check(self, self.locations * self.steps, locations=(2, 1_000), steps=(1, 10_000))
