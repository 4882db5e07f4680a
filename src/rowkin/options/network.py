"""The options of a network that links the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from rowkin.errors import require
from rowkin.options.public import options_of
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.options.validation import check_choices

Repeats = Literal["sum", "mean", "max"]
Pooling = Literal["count", "sum", "mean", "max", "mode"]
Updates = Literal["synchronous", "random"]
# The last is spelled both as a keyword and as a flag is.
LinkSweep = Literal["measures", "classifier", "negatives", "test_negatives", "test-negatives"]


@dataclass(frozen=True, kw_only=True)
class EdgeReading:
    """What the rows of an edge list mean.

    Parameters
    ----------
    directed
        Whether an edge runs from its first node to its second. By default as the source says, and
        for an edge list no, unless it has some pairs both ways and others not.
    sign
        The edges' column of signs, by name or number: positive and negative numbers, + and -, or 1
        and 0.
    repeats
        How to merge the weights of an edge that is given several times: "sum", the default, "mean"
        or "max". Without weights, "sum" weighs each edge by its number of rows.
    ends
        The two columns of node ids, by name or number, separated by a comma.
    """

    directed: bool | None = None
    sign: str | None = None
    repeats: Repeats | None = None
    ends: str | None = None

    def __post_init__(self) -> None:
        check_choices(self)
        require(self.directed in (None, True, False), "directed must be True or False.")


class EdgeReadingKeywords(TypedDict, total=False):
    """`EdgeReading`, as the keywords of a function."""

    directed: bool | None
    sign: str | int | None
    repeats: Repeats | None
    ends: str | Sequence[str | int] | None


class GraphKeywords(EdgeReadingKeywords, ReadingKeywords, total=False):
    """The options that every command has for reading a graph."""


def take_edge_reading(options: Any) -> dict[str, Any]:
    """Remove the `EdgeReading` from a call's options, which leaves those that suit a table too."""
    return {name: options.pop(name) for name in options_of(EdgeReading, options)}


@dataclass(frozen=True, kw_only=True)
class Edges(EdgeReading):
    """The network that links the rows.

    Parameters
    ----------
    edges
        An edge list, whose ids are those of the id column.
    edge_weight
        Its column of weights, by name or number.
    edge_time
        Its column of times, which is then not taken for one of the ends.
    two_mode
        Whether its two columns hold different kinds of node, which may be numbered alike. By
        default, if they have names such as user and item.
    """

    edges: Any = None
    edge_weight: str | None = None
    edge_time: str | None = None
    two_mode: bool | None = None
    header: bool | None = None


def table_and_edges(options: Mapping[str, Any]) -> tuple[dict[str, Any], Edges]:
    """Of a call's options, those for reading its table, and its edge list.

    `header` speaks of the edge list if there is one.

    >>> reading, edges = table_and_edges({"header": False, "skip": 2, "edges": "edges.csv"})
    >>> reading, edges.header
    ({'skip': 2}, False)
    """
    reading = options_of(Reading, options)
    edges = Edges(**options_of(Edges, options))
    if edges.edges is not None:
        reading.pop("header", None)
    return reading, edges


class EdgeKeywords(EdgeReadingKeywords, total=False):
    """`Edges`, as the keywords of a function."""

    edges: Any
    edge_weight: str | None
    edge_time: str | None
    two_mode: bool | None


@dataclass(frozen=True, kw_only=True)
class Iteration:
    """How iterative classification goes.

    Parameters
    ----------
    pooling
        What the local classifier sees of each class among a node's neighbours: their count, the
        sum of their weights, their share ("mean"), whether there is any ("max"), or whether it is
        the commonest ("mode").
    updates
        Whether all nodes change at once, or one by one in a fresh random order each round.
    rounds
        The most rounds.
    """

    pooling: Pooling = "mean"
    updates: Updates = "synchronous"
    rounds: int = 20

    def __post_init__(self) -> None:
        check_choices(self)
        require(self.rounds >= 1, "rounds must be at least 1.")
