"""The names of the columns that a network adds."""

from rowkin.network.attributes import Attributes
from rowkin.options.network import Iteration
from rowkin.records import Record
from rowkin.tasks import StoredTask

NEAR_SOURCES = ("among neighbours", "two steps away")
FAR_SOURCES = ("further off", "in similar neighbourhoods")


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
    """

    task: StoredTask
    attributes: Attributes
    pooled: int
    iterations: tuple[Iteration, ...]
    seed: int
    is_sparse: bool = False

    @property
    def vote_columns(self) -> list[list[str]]:
        """For each of the `iterations`, a column for each output."""
        columns = []
        for number in range(1, len(self.iterations) + 1):
            vote = "collective vote" if number == 1 else f"collective vote {number}"
            columns.append([f"{vote} for {output}" for output in self.task.output_names])
        return columns

    @property
    def label_sources(self) -> tuple[str, ...]:
        """Where the labels are that a node's label columns average."""
        return FAR_SOURCES if self.is_sparse else (*NEAR_SOURCES, *FAR_SOURCES)

    @property
    def label_columns(self) -> list[str]:
        outputs = self.task.output_names
        return [f"{output} {source}" for source in self.label_sources for output in outputs]
