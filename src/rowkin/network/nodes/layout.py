"""The names of the columns that a network adds."""

from collections.abc import Iterable
from enum import StrEnum

from rowkin.network.attributes import Attributes
from rowkin.options.network import Iteration
from rowkin.records import Record
from rowkin.tasks import StoredTask


class Source(StrEnum):
    """Where a column comes from. The values end the columns' names, and are in model files."""

    NEIGHBOURS = "among neighbours"
    IN_LINKS = "among in-links"
    OUT_LINKS = "among out-links"
    TWO_STEPS = "two steps away"
    FURTHER = "further off"
    FURTHER_UNLIKE = "further off, like or unlike"
    NEAREST_BY_LINKS = "in nodes with the same neighbours"
    NEAREST_BY_IN_LINKS = "in nodes with the same in-links"
    NEAREST_BY_OUT_LINKS = "in nodes with the same out-links"
    FROM_LINKS = "from which neighbours it has"
    FROM_IN_LINKS = "from which in-links it has"
    FROM_OUT_LINKS = "from which out-links it has"
    IMPLIED = "implied by neighbours' attributes"
    SIMILAR = "in similar neighbourhoods"
    FROM_TEXT = "from its own text"
    FROM_NEARBY = "from attributes nearby"
    FROM_CLUSTERS = "from clusters of attributes nearby"
    FROM_CLOSE_CLUSTERS = "from clusters of attributes close by"


# These regress labels on attributes, so they would learn something even with no edge at all.
ATTRIBUTE_SOURCES = (
    Source.SIMILAR,
    Source.FROM_TEXT,
    Source.FROM_NEARBY,
    Source.FROM_CLUSTERS,
    Source.FROM_CLOSE_CLUSTERS,
)


class Layout(Record, frozen=True, kw_only=True):
    """Which network columns there are.

    Attributes
    ----------
    pooled
        How many of the leading attributes are averaged over neighbours.
    iterations
        Those of the models of iterative classification that take part.
    is_sparse
        Whether most nodes have no label within a step or two. Those columns are then left out.
    sources
        Those of the label columns. Format 1 names none, and has up to four.
    vote_precision
        That of the prior which holds the sources' weights in a vote near equal. The default is
        format 1's.
    """

    task: StoredTask
    attributes: Attributes
    pooled: int
    iterations: tuple[Iteration, ...]
    seed: int
    is_sparse: bool = False
    sources: tuple[Source, ...] = ()
    vote_precision: float = 0.3

    @property
    def vote_columns(self) -> list[list[str]]:
        """For each of the `iterations`, a column for each output."""
        columns = []
        for number in range(1, len(self.iterations) + 1):
            vote = "collective vote" if number == 1 else f"collective vote {number}"
            columns.append([f"{vote} for {output}" for output in self.task.output_names])
        return columns

    @property
    def label_sources(self) -> tuple[Source, ...]:
        near = () if self.is_sparse else (Source.NEIGHBOURS, Source.TWO_STEPS)
        return self.sources or (*near, Source.FURTHER, Source.SIMILAR)

    def columns_of(self, sources: Iterable[Source]) -> list[str]:
        outputs = self.task.output_names
        return [f"{output} {source}" for source in sources for output in outputs]
