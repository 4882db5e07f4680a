"""The nodes that two ends share, where each end may use another list: its targets, say."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rowkin.data.networks.adjacency import Adjacency
from rowkin.network.links import neighbour_kernels
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map

# Each call of the kernel makes a buffer as long as the graph, so a block must repay that.
_FEWEST_PAIRS_PER_BLOCK = 65_536


@dataclass(frozen=True)
class Neighbourhoods:
    """Several `lists` of the neighbours of the same nodes. A shared node counts by its `degree`."""

    lists: Sequence[Adjacency]
    degree: Array
    jobs: int | None

    def shared(
        self,
        of_first: Adjacency,
        first: Array,
        of_second: Adjacency,
        second: Array,
        *,
        only_count: bool = False,
    ) -> Array:
        """A row for each pair: the count, and then Adamic-Adar and resource allocation."""
        stack = self._stack
        first_rows = self._rows(of_first, first)
        second_rows = self._rows(of_second, second)
        grouped = neighbour_kernels.group_by_hub(first_rows, second_rows, stack.degree)
        sums = np.zeros((len(first), 1 if only_count else 3))
        node_weights = None if only_count else self._node_weight_columns

        def fill(block: slice) -> None:
            hubs, others, rows = (column[block] for column in grouped)
            inputs = (stack.indptr, stack.indices, hubs, others, rows)
            if node_weights is None:
                neighbour_kernels.count_common_neighbours(*inputs, len(self.degree), sums.ravel())
            else:
                neighbour_kernels.sum_over_common_neighbours(*inputs, node_weights, sums)

        block_size = max(len(self.degree), _FEWEST_PAIRS_PER_BLOCK)
        parallel_map(fill, blocks(len(first), block_size), jobs=self.jobs)
        return sums

    @cached_property
    def node_weights(self) -> dict[str, Array]:
        """What a common neighbour adds. The floors keep that finite for a node of low degree."""
        return {
            "adamic_adar": 1 / np.log(np.maximum(self.degree, 2)),
            "resource_allocation": 1 / np.maximum(self.degree, 1),
        }

    @cached_property
    def _node_weight_columns(self) -> Array:
        return np.column_stack(list(self.node_weights.values()))

    @cached_property
    def _distinct(self) -> list[Adjacency]:
        return list(dict.fromkeys(self.lists))

    @cached_property
    def _stack(self) -> Adjacency:
        return self.lists[0] if len(self._distinct) == 1 else stacked(self._distinct)

    def _rows(self, own: Adjacency, nodes: Array) -> Array:
        place = self._distinct.index(own)
        return nodes + place * len(own) if place else nodes


def stacked(lists: Sequence[Adjacency]) -> Adjacency:
    """The rows of each in turn."""
    degree = np.concatenate([each.degree for each in lists])
    return Adjacency(
        indptr=np.append(0, np.cumsum(degree)),
        indices=np.concatenate([each.indices for each in lists]),
    )
