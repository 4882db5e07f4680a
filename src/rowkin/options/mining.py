"""The options of the mining commands, and the checks that they make of themselves."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from numbers import Integral
from typing import Any, Literal

from rowkin.errors import OptionError, require
from rowkin.options.network import GraphKeywords
from rowkin.options.reading import Reading
from rowkin.options.validation import changed, check_choices
from rowkin.spelling import option

Bound = Literal["proved", "vc"]

# The defaults of MaNIACS.
DEFAULT_DELTA = 0.1
DEFAULT_ALPHA = 0.9

# The kernels keep a bit for each vertex of a pattern in 16 bits, and the number of patterns grows
# faster than exponentially with their size.
MAX_PATTERN_SIZE = 12
# At one size. Each candidate takes a search of the graph, and memory for its images.
MAX_CANDIDATES = 50_000

# The sample grows with the inverse square of the error, and here it passes a hundred million.
_MIN_ERROR = 1e-4


@dataclass(frozen=True, kw_only=True)
class Guarantee:
    """With probability 1 - `delta`, by `bound`, every estimate is within `error`."""

    error: float | None = None
    delta: float = DEFAULT_DELTA
    bound: Bound = "proved"

    def __post_init__(self) -> None:
        check_choices(self)
        require(
            self.error is None or _MIN_ERROR <= self.error < 1,
            f"{option('error')} must be at least {_MIN_ERROR} and below 1, not {self.error}.",
        )
        require(0 < self.delta < 1, f"{option('delta')} must be between 0 and 1, not {self.delta}.")


@dataclass(frozen=True, kw_only=True)
class Threshold:
    """What is frequent: a count, or a share of the whole."""

    min_support: int | None
    min_frequency: float | None

    def __post_init__(self) -> None:
        require(
            (self.min_support is None) != (self.min_frequency is None),
            f"Give one of {option('min_support')} and {option('min_frequency')}.",
        )
        require_positive("min_support", self.min_support)
        _require_share("min_frequency", self.min_frequency)

    def support_among(self, total: int) -> int:
        if self.min_support is not None:
            return self.min_support
        # The share is taken as it was typed: in floating point, 0.07 * 100 is above 7.
        return ceil(Fraction(str(self.min_frequency)) * total)


@dataclass(frozen=True, kw_only=True)
class SubgraphOptions(Guarantee):
    """How far `mine` searches, and from what sample."""

    max_size: int | None = None
    sample: int | None = None
    alpha: float = DEFAULT_ALPHA
    shuffles: int = 0
    time_limit: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self.max_size is None or 1 <= self.max_size <= MAX_PATTERN_SIZE,
            f"{option('max_size')} must be from 1 to {MAX_PATTERN_SIZE}, not {self.max_size}.",
        )
        require_positive("sample", self.sample)
        _require_share("alpha", self.alpha)
        require(self.shuffles >= 0, f"{option('shuffles')} cannot be negative.")
        require(
            self.time_limit is None or self.time_limit > 0,
            f"{option('time_limit')} must be above 0, not {self.time_limit}.",
        )
        either = f"{option('sample')} or {option('error')}"
        require(self.sample is None or self.error is None, f"Give {either}, not both.")
        if self.sample is None and self.error is None:
            unused = [name for name in changed(self) if name in ("alpha", "delta", "bound")]
            refuse_unused(unused, f"without {either}")

    @property
    def n_levels(self) -> int:
        return self.max_size or MAX_PATTERN_SIZE


@dataclass(frozen=True, kw_only=True)
class MotifOptions:
    """Which shapes `motifs` counts, and what it compares them with.

    Parameters
    ----------
    size
        The number of nodes in a shape: 3 or 4.
    shuffles
        How many rewirings to compare with, or 0 only to count. By default 1,000, falling to 100 for
        a large graph.
    exact
        Never sample. By default, shapes of four nodes are sampled only in a large, dense graph.
    sample
        Estimate the shapes of four nodes from so many random paths.
    two_mode
        Whether the two columns hold different kinds of node. By default, if no id is in both,
        or if they have names such as user and item.
    seed
        The seed of the rewirings and of the samples.
    jobs
        How many cores to use; all by default. It never changes a result.
    """

    size: int = 3
    shuffles: int | None = None
    exact: bool = False
    sample: int | None = None
    two_mode: bool | None = None
    seed: int = 0
    jobs: int | None = None

    def check(self) -> None:
        for name in present(size=self.size, shuffles=self.shuffles, sample=self.sample):
            value = getattr(self, name)
            require(isinstance(value, Integral), f"{option(name)} must be a whole number.")
        require(
            self.size in (3, 4),
            f"{option('size')} must be 3 or 4, not {self.size}. For larger patterns, use mine.",
        )
        require(
            self.shuffles is None or self.shuffles == 0 or self.shuffles > 1,
            f"{option('shuffles')} must be at least 2, or 0 only to count, not {self.shuffles}.",
        )
        require_positive("sample", self.sample)
        if self.exact:
            refuse_unused(present(sample=self.sample), f"with {option('exact', True)}")
        if self.size == 3:
            refuse_unused(present(sample=self.sample), "for three nodes, which are always exact")


class MotifKeywords(GraphKeywords, total=False):
    """`MotifOptions`, with those for reading a graph, as the keywords of a function."""

    size: int
    shuffles: int | None
    exact: bool
    sample: int | None
    two_mode: bool | None
    seed: int
    jobs: int | None


def require_positive(name: str, count: int | None) -> None:
    require(count is None or count >= 1, f"{option(name)} must be at least 1, not {count}.")


def _require_share(name: str, share: float | None) -> None:
    require(
        share is None or 0 < share <= 1,
        f"{option(name)} must be above 0 and at most 1, not {share}.",
    )


def changed_reading(reading: Mapping[str, Any]) -> list[str]:
    return list(changed(Reading(**reading)))


def present(**options: object) -> list[str]:
    """The names of the options that are not None."""
    return [name for name, value in options.items() if value is not None]


def refuse_unused(names: Iterable[str], circumstance: str) -> None:
    """Refuse options that would do nothing, since whoever gave them expects an effect."""
    spelled = [option(name) for name in names]
    if spelled:
        raise OptionError(f"Leave out {' and '.join(spelled)}, of no use {circumstance}.")
