"""Whether the labelled nodes are unlike those to predict, as in a snowball sample.

Nothing here reads the value of a label, only which nodes have one.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.stats import rankdata

from rowkin.data.networks.graphs import Graph
from rowkin.network.diffusion import neighbour_mean, positive_strength
from rowkin.network.nodes.context import Context
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# Two sets differ if they can be told apart with this AUC, and by so many of its standard errors.
# Neighbours' traits are not independent, so the usual two errors would be too few.
_LEAST_AUC = 0.65
_LEAST_ERRORS = 4.5
_FEWEST_NODES = 20
# More traits, or more nodes, would only add noise or time.
_MOST_ATTRIBUTES = 8
_MOST_NODES = 20_000
# Lighter rows make the regression's usual penalty ten times as strong, which steadies the odds.
_ROW_WEIGHT = 0.1
# A trait with less spread than this is constant but for rounding.
_LEAST_SPREAD = 1e-6

# Fewer regions would be more like the rest, but too few for an interval. A large table gets more,
# which lets it be split once.
_FEWEST_REGIONS = 30
_MOST_NODES_A_REGION = 100


@dataclass(frozen=True)
class Sampling:
    """How the `labelled` nodes lie among the `rest`, which are the unlabelled rows of the table.

    Attributes
    ----------
    is_clumped
        Whether labelled nodes lie closer to other labels than the rest do.
    """

    labelled: Array
    rest: Array
    is_clumped: bool

    @classmethod
    def if_biased(cls, context: Context, labelled: Array, rest: Array) -> Sampling | None:
        """None where the labelled nodes could pass for a random sample."""
        if min(len(labelled), len(rest)) < _FEWEST_NODES:
            return None
        near = closeness(context.graph, labelled)
        is_clumped = any(_is_clearly_higher(each[labelled], each[rest]) for each in near.T)
        if is_clumped or _can_be_told_apart(*(traits(context, each) for each in (labelled, rest))):
            return cls(labelled, rest, is_clumped)
        return None


def closeness(graph: Graph, labelled: Array) -> Array:
    """For each node, the labelled share of the others one step away, and of those two away."""
    is_labelled = np.zeros(len(graph))
    is_labelled[labelled] = 1
    one_step = neighbour_mean(graph, is_labelled[:, None])
    strength = positive_strength(graph)
    returning = graph.matrix.power(2) @ (1 / strength) / strength
    two_steps = neighbour_mean(graph, one_step)[:, 0] - returning * is_labelled
    # Rounding must not tell the labelled nodes from the others.
    return np.column_stack([one_step, two_steps]).round(5).clip(min=0)


def traits(context: Context, nodes: Array) -> Array:
    """Their log degree and leading attributes."""
    leading = list(context.layout.attributes.leading(_MOST_ATTRIBUTES).values())
    log_degree = np.log1p(context.graph.degree[nodes])
    return np.column_stack([log_degree, context.attributes[np.ix_(nodes, leading)]])


def log_odds_of_rest(labelled: Array, rest: Array, asked: Array) -> Array:
    """By logistic regression on two sets' rows of traits: that an `asked` row is of the second."""
    from sklearn.linear_model import LogisticRegression

    labelled, rest = (rows[:: len(rows) // _MOST_NODES + 1] for rows in (labelled, rest))
    rows = np.vstack([labelled, rest])
    centre, spread = rows.mean(axis=0), rows.std(axis=0)
    scale = np.where(spread > _LEAST_SPREAD, spread, 1)
    is_rest = np.arange(len(rows)) >= len(labelled)
    weights = np.full(len(rows), _ROW_WEIGHT)
    regression = LogisticRegression().fit((rows - centre) / scale, is_rest, sample_weight=weights)
    return np.asarray(regression.decision_function((asked - centre) / scale))


def regions(graph: Graph, labelled: Array, seed: int) -> Array:
    """A number for each labelled node, which it shares with those around the same random centre."""
    n_regions = min(max(_FEWEST_REGIONS, len(labelled) // _MOST_NODES_A_REGION), len(labelled))
    centres = generator(seed).choice(labelled, n_regions, replace=False)
    _, parent, centre = dijkstra(
        graph.matrix, indices=centres, unweighted=True, min_only=True, return_predecessors=True
    )
    _, component = connected_components(graph.matrix, directed=False)
    cell = np.where(centre >= 0, centre, len(graph) + component)[labelled]
    # A centre beside a hub takes most of a graph, so large cells are cut, between siblings.
    place = pd.Series(parent[labelled]).groupby(cell).rank(method="first").to_numpy(int) - 1
    piece = place // (2 * len(labelled) // n_regions)
    return np.unique(cell.astype(np.int64) * len(labelled) + piece, return_inverse=True)[1]


def _can_be_told_apart(labelled: Array, rest: Array) -> bool:
    """By a regression that learns from one half of each, and is tried on the other."""
    random = generator(0)
    rows = np.vstack([labelled, rest])
    is_rest = np.arange(len(rows)) >= len(labelled)
    half = np.concatenate([random.permutation(len(each)) % 2 for each in (labelled, rest)])
    log_odds = np.empty(len(rows))
    for is_tried in (half == 0, half == 1):
        learned = (rows[~is_tried & ~is_rest], rows[~is_tried & is_rest])
        log_odds[is_tried] = log_odds_of_rest(*learned, rows[is_tried])
    return _is_clearly_higher(log_odds[is_rest], log_odds[~is_rest])


def _is_clearly_higher(first: Array, second: Array) -> bool:
    """By the test of Mann and Whitney."""
    ranks = rankdata(np.concatenate([first, second]))
    auc = (ranks[: len(first)].mean() - (len(first) + 1) / 2) / len(second)
    error = np.sqrt((len(ranks) + 1) / (12 * len(first) * len(second)))
    return bool(auc >= max(_LEAST_AUC, 0.5 + _LEAST_ERRORS * error))
