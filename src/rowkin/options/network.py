"""The options of a network that links the rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from rowkin.errors import require
from rowkin.options.public import options_of
from rowkin.options.reading import Reading
from rowkin.options.validation import check_choices

Pooling = Literal["count", "sum", "mean", "max", "mode"]
Updates = Literal["synchronous", "random"]
# The last is spelled both as a keyword and as a flag is.
LinkSweep = Literal["measures", "classifier", "negatives", "test_negatives", "test-negatives"]


@dataclass(frozen=True, kw_only=True)
class Edges:
    """The network that links the rows.

    Parameters
    ----------
    edges
        An edge list, whose ids are those of the id column.
    edge_weight
        Its column of weights, by name or number.
    """

    edges: Any = None
    edge_weight: str | None = None
    header: bool | None = None


def table_and_edges(options: Mapping[str, Any]) -> tuple[dict[str, Any], Edges]:
    """Of a call's options, those for reading its table, and its edge list.

    `header` speaks of the edge list if there is one.

    >>> table_and_edges({"header": False, "skip": 2, "edges": "edges.csv"})
    ({'skip': 2}, Edges(edges='edges.csv', edge_weight=None, header=False))
    """
    reading = options_of(Reading, options)
    edges = Edges(**options_of(Edges, options))
    if edges.edges is not None:
        reading.pop("header", None)
    return reading, edges


class EdgeKeywords(TypedDict, total=False):
    """`Edges`, as the keywords of a function."""

    edges: Any
    edge_weight: str | None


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
