"""The options of the housing market. The docstrings are also the command's help."""

from dataclasses import dataclass
from typing import TypedDict

from rowkin.dynamics.settings import SearchKeywords, SweepKeywords, check_ranges
from rowkin.errors import require
from rowkin.options.reading import ReadingKeywords

# Shares that are typed in decimals add up to 1 only to rounding.
_SHARE_TOLERANCE = 1e-6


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

    # The defaults are those of the paper's experiments.
    incomes: tuple[float, ...] = (10, 50, 90)
    shares: tuple[float, ...] = (0.5, 0.4, 0.1)
    homes: int = 1_000
    buyers: int = 500
    selling: float = 0.1
    appeal: float = 0.5
    cut: float = 1 / 16
    bargaining: float = 0.1

    def __post_init__(self) -> None:
        check_ranges(
            self,
            homes=(1, 1e9),
            buyers=(1, 1e9),
            # The supply is a divisor.
            selling=(0.001, 1),
            # At 1 the price would count for nothing.
            appeal=(0, 0.99),
            cut=(0, 1),
            bargaining=(0, 1),
        )
        require(
            len(self.incomes) == len(self.shares) > 1
            and min(*self.incomes, *self.shares) > 0
            and abs(sum(self.shares) - 1) < _SHARE_TOLERANCE,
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
        check_ranges(self, locations=(2, 1_000), steps=(1, 10_000))


@dataclass(frozen=True, kw_only=True)
class HousingFitOptions:
    """What to learn of a market.

    Parameters
    ----------
    trace
        Which market, if a column named trace tells several apart.
    forecast
        How many steps to forecast.
    price_is_income
        Take each first price as the residents' mean income, as it is in simulated markets.
    """

    trace: str | None = None
    forecast: int = 5
    price_is_income: bool = False

    def __post_init__(self) -> None:
        check_ranges(self, forecast=(1, 1_000))


class _MarketKeywords(TypedDict, total=False):
    incomes: tuple[float, ...]
    shares: tuple[float, ...]
    homes: int
    buyers: int
    selling: float
    appeal: float
    cut: float
    bargaining: float


class HousingKeywords(SweepKeywords, _MarketKeywords, total=False):
    """The options of `simulate("housing")`."""

    locations: int
    steps: int | None


class HousingFitKeywords(SearchKeywords, _MarketKeywords, ReadingKeywords, total=False):
    """The options of `learn("housing")`."""

    trace: str | int | None
    forecast: int
    price_is_income: bool
