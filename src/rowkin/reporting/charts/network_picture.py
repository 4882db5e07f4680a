"""A network drawn as nodes and links: all of it, or one node for each community."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from rowkin.data.networks.graphs import Graph
from rowkin.findings import counted
from rowkin.records import Array
from rowkin.reporting.charts.axes import shortened
from rowkin.reporting.charts.style import INK, SMALL_FONT, StyledFigure, styled
from rowkin.reporting.page import COLOURS, GREY, ORANGE, Chart

# More than these make a hairball, and a heavy page.
_MOST_NODES = 400
_MOST_LINKS = 3_000
_MOST_COMMUNITIES = 16
# Beside the largest community, one with a smaller share of its nodes would be a speck.
_LEAST_RELATIVE_SIZE = 0.01
# The ring of communities, in inches, leaves room for the largest circle and its label.
_RING = np.array([3.7, 2.3])
# In inches: the width of the page. The drawing keeps clear of its sides, for the labels' sake.
_SIZE = (9.6, 6.0)
_HALF_EXTENT = np.array([4.1, 2.5])
_POINTS_AN_INCH = 72
# Labels go to the greatest nodes first, each only where it covers no other.
_MOST_LABELS = 40
_LABEL_CHARACTERS = 20
_CHARACTER_WIDTH = 0.07
_LABEL_HEIGHT = 0.16
# Black is left for the text.
_COMMUNITY_COLOURS = tuple(colour for colour in COLOURS if colour != "#000000")
_LAYOUT_STEPS = 100
# A connected part with this share of the nodes gets all the page but a strip at the right.
# The strip and the gap before it are in inches.
_MAIN_PART_SHARE = 0.75
_STRIP_WIDTH = 0.9
_STRIP_GAP = 0.4
_NODES_THAT_FILL_THE_STRIP = 40


def network_chart(graph: Graph, by_node: pd.DataFrame) -> Chart:
    """`by_node` has each node's `id`, `pagerank` and `community`, in the graph's order."""
    n_linked = int(np.count_nonzero(graph.degree))
    if n_linked > _MOST_NODES or graph.n_links > _MOST_LINKS:
        return _communities_chart(graph, by_node)
    caption = "A node's area is its PageRank, and its colour its community."
    if graph.side is not None:
        caption += f" Circles are of {graph.kinds[0]!r}, and squares of {graph.kinds[1]!r}."
    if graph.weights is not None:
        caption += " A thicker line is a heavier edge."
    if graph.signs is not None:
        caption += " Negative edges are orange."
    if n_linked < len(graph):
        caption += f" Not drawn: {counted(len(graph) - n_linked, 'node')} with no edge."
    return Chart("Nodes and edges", _draw_nodes(graph, by_node), caption, wide=True)


@styled
def _draw_nodes(graph: Graph, by_node: pd.DataFrame) -> Figure:
    source, target, entries = graph.links()
    weights, _, signs = graph.out_links.data.take(entries)
    is_positive = np.ones(len(source), bool) if signs is None else signs > 0
    shown = np.flatnonzero(graph.degree)
    points = np.zeros((len(graph), 2))
    points[shown] = _layout(shown, source[is_positive], target[is_positive])
    pagerank = by_node["pagerank"].to_numpy()
    # In square points. The more nodes there are, the smaller each must be.
    areas = np.maximum(pagerank / pagerank.max() * min(500, 4_000 / len(shown) ** 0.5), 8)

    axes = _canvas()
    widths = 0.6 if weights is None else 0.3 + 2.2 * weights / weights.max()
    segments = np.stack([points[source], points[target]], axis=1)
    colours = np.where(is_positive, GREY, ORANGE)
    axes.add_collection(
        LineCollection(list(segments), colors=colours, linewidths=widths, alpha=0.6)
    )
    if graph.is_directed:
        _add_arrowheads(axes, segments, _radius(areas[target]), colours)
    community = by_node["community"].to_numpy()
    side = np.zeros(len(graph), bool) if graph.side is None else graph.side
    for marker, nodes in (("o", shown[~side[shown]]), ("s", shown[side[shown]])):
        _add_nodes(axes, points[nodes], areas[nodes], community[nodes], marker)
    _add_labels(axes, points[shown], areas[shown], by_node["id"].to_numpy()[shown])
    _add_legend(axes, community[shown])
    return axes.figure


def _communities_chart(graph: Graph, by_node: pd.DataFrame) -> Chart:
    linked = by_node[graph.degree > 0]
    sizes = linked["community"].value_counts().sort_index().head(_MOST_COMMUNITIES)
    sizes = sizes[sizes >= _LEAST_RELATIVE_SIZE * sizes.max()]
    leaders = linked.loc[linked.groupby("community")["pagerank"].idxmax()].set_index("community")
    labels = [f"{number}: {leaders['id'][number]}" for number in sizes.index]
    position = sizes.index.get_indexer(by_node["community"])
    first, second, entries = graph.edges()
    is_shown = (position[first] >= 0) & (position[second] >= 0)
    weights = np.ones(len(first)) if graph.weights is None else graph.weights[entries]
    if graph.signs is not None:
        is_shown &= graph.signs[entries] > 0
    between = Graph.of_pairs(
        pd.Index(labels), position[first[is_shown]], position[second[is_shown]], weights[is_shown]
    )
    caption = (
        "The network is too large to draw, so each circle is a community, named by its number and "
        "its node of highest PageRank. Its area is its number of nodes, and a thicker line stands "
        f"for more edges. Those drawn hold {sizes.sum() / len(graph):.0%} of the nodes."
    )
    return Chart("The communities", _draw_communities(between, sizes), caption, wide=True)


@styled
def _draw_communities(between: Graph, sizes: pd.Series) -> Figure:
    first, second, entries = between.edges()
    weights = between.matrix.data[entries]
    shares = weights / weights.max(initial=0) if len(weights) else weights
    angles = np.pi - np.linspace(0, 2 * np.pi, len(between), endpoint=False)
    points = _RING * np.column_stack([np.cos(angles), np.sin(angles)])
    areas = np.maximum(1_400 * sizes.to_numpy() / sizes.max(), 12)
    axes = _canvas()
    segments = list(np.stack([points[first], points[second]], axis=1))
    axes.add_collection(
        LineCollection(segments, colors=GREY, linewidths=0.2 + 7 * shares, alpha=0.45)
    )
    _add_nodes(axes, points, areas, sizes.index.to_numpy(), "o")
    _add_labels(axes, points, areas, between.ids.to_numpy())
    return axes.figure


def _layout(nodes: Array, first: Array, second: Array) -> Array:
    """The places of the nodes, in inches from the centre."""
    import networkx as nx

    network = nx.empty_graph(nodes.tolist())
    network.add_edges_from(zip(first.tolist(), second.tolist(), strict=True))
    for start, end, attributes in network.edges(data=True):
        # Equal springs would crush a dense core, and leave most of the page to its fringe.
        attributes["weight"] = 1 / min(network.degree[start], network.degree[end])
    is_main = np.isin(nodes, list(max(nx.connected_components(network), key=len)))
    if is_main.all() or is_main.mean() < _MAIN_PART_SHARE:
        return _fitted(_by_springs(network, nodes), _HALF_EXTENT)

    # Among the main part's nodes, the small parts would drift far out and shrink it.
    half_width, half_height = _HALF_EXTENT
    main_extent = np.array([half_width - (_STRIP_WIDTH + _STRIP_GAP) / 2, half_height])
    others = _fitted(
        _by_springs(network, nodes[~is_main]), np.array([half_height, _STRIP_WIDTH / 2])
    )
    others *= min(1, np.sqrt(len(others) / _NODES_THAT_FILL_THE_STRIP))
    points = np.empty((len(nodes), 2))
    points[is_main] = _fitted(_by_springs(network, nodes[is_main]), main_extent)
    points[is_main, 0] -= half_width - main_extent[0]
    points[~is_main] = others[:, ::-1] + (half_width - _STRIP_WIDTH / 2, 0)
    return points


def _by_springs(network: Any, nodes: Array) -> Array:
    """Fruchterman and Reingold's places for some whole parts of a network."""
    import networkx as nx

    # A subgraph would take its order from a set, and the places follow the order.
    part = nx.empty_graph(nodes.tolist())
    part.add_edges_from(network.edges(part, data=True))
    # By energy, since gravity then keeps separate parts near, which plain forces drive apart.
    places = nx.spring_layout(part, iterations=_LAYOUT_STEPS, seed=0, method="energy")
    return np.array([places[node] for node in part], float)


def _fitted(points: Array, half_extent: Array) -> Array:
    """Centred and stretched to a box, with the longer axis of the points along its first side."""
    points = points - points.mean(axis=0)
    points = points @ np.linalg.eigh(points.T @ points).eigenvectors[:, ::-1]
    points -= (points.max(axis=0) + points.min(axis=0)) / 2
    reach = np.abs(points).max(axis=0)
    # A chain is not stretched sideways, and a lone node stays where it is.
    return points * half_extent / np.maximum(reach, reach[0] / 3 or 1)


def _canvas() -> Any:
    """Axes with no frame, whose unit is an inch."""
    axes = StyledFigure(_SIZE).add_axes((0, 0, 1, 1))
    width, height = _SIZE
    axes.set(xlim=(-width / 2, width / 2), ylim=(-height / 2, height / 2))
    axes.set_axis_off()
    return axes


def _radius(areas: Array) -> Array:
    return np.sqrt(areas) / 2 / _POINTS_AN_INCH


def _colour(community: int) -> str:
    return _COMMUNITY_COLOURS[community - 1] if community <= len(_COMMUNITY_COLOURS) else GREY


def _add_nodes(axes: Any, points: Array, areas: Array, community: Array, marker: str) -> None:
    colours = [_colour(each) for each in community]
    axes.scatter(*points.T, areas, colours, marker=marker, edgecolors="white", lw=0.6, zorder=3)


def _add_arrowheads(axes: Any, segments: Array, target_radius: Array, colours: Array) -> None:
    """Each with its tip on the rim of its target."""
    offsets = segments[:, 1] - segments[:, 0]
    directions = offsets / np.maximum(np.linalg.norm(offsets, axis=1, keepdims=True), 1e-9)
    tips = segments[:, 1] - directions * target_radius[:, np.newaxis]
    # A head as long as its whole arrow, which is a twelfth of an inch.
    shape = {"scale": 12, "width": 0.012, "headwidth": 4.5, "headlength": 7, "headaxislength": 6}
    axes.quiver(*tips.T, *directions.T, color=colours, pivot="tip", units="inches", **shape)


def _add_labels(axes: Any, points: Array, areas: Array, names: Array) -> None:
    placed: list[tuple[float, float, float]] = []
    for node in np.argsort(-areas, kind="stable")[:_MOST_LABELS]:
        text = shortened(names[node], _LABEL_CHARACTERS)
        x, y = points[node] + (0, _radius(areas[node]) + 0.02)
        half = _CHARACTER_WIDTH * len(text) / 2
        x = np.clip(x, half - _SIZE[0] / 2, _SIZE[0] / 2 - half)
        if all(abs(x - a) > half + h or abs(y - b) > _LABEL_HEIGHT for a, b, h in placed):
            placed.append((x, y, half))
            backing = {"color": "white", "alpha": 0.7, "pad": 0.5, "linewidth": 0}
            axes.text(
                x, y, text, ha="center", va="bottom", size=SMALL_FONT, color=INK, bbox=backing
            )


def _add_legend(axes: Any, community: Array) -> None:
    numbers = np.unique(np.minimum(community, len(_COMMUNITY_COLOURS) + 1))
    handles = [Line2D([], [], marker="o", ms=7, ls="", color=_colour(each)) for each in numbers]
    names = [str(each) if each <= len(_COMMUNITY_COLOURS) else "others" for each in numbers]
    names[0] = f"community {names[0]}"
    axes.legend(
        handles, names, loc="lower center", ncols=len(names), handletextpad=0, borderaxespad=0
    )
