"""Which links are missing, and how far to trust the answer."""

from collections.abc import Sequence
from typing import Any, Unpack

from rowkin.data.edges import if_edge_list, read_graph
from rowkin.findings import worst_first
from rowkin.network.links.evaluation import evaluate_links
from rowkin.network.links.features import FEATURE_GROUPS
from rowkin.network.links.inputs import Method, check_size, read_attributes, read_pairs
from rowkin.network.links.measures import MEASURES
from rowkin.network.links.model import fit_link_model
from rowkin.network.links.outputs import link_tables
from rowkin.network.links.result import Links
from rowkin.options.network import LinkSweep
from rowkin.options.public import public
from rowkin.options.reading import Reading, ReadingKeywords
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.progress import announce

_DEFAULT_TOP = 10
# Training takes only a sample of a larger graph's edges, so a refit on all of them would add time
# and no examples. The tested model then serves, with features of the whole graph.
_MOST_EDGES_FOR_REFIT = 100_000


@public(Reading, aliases={"edge_weight": "weight"})
def links(
    edges: Any,
    *,
    pairs: Any = None,
    top: int | None = None,
    nodes: Any = None,
    id: str | None = None,
    weight: str | int | None = None,
    time: str | int | None = None,
    two_mode: bool | None = None,
    measures: str | Sequence[str] = FEATURE_GROUPS,
    classifier: Any = "boosted",
    negatives: float = 2.0,
    test_negatives: float = 1.0,
    sweep: LinkSweep | None = None,
    values: Sequence[Any] = (),
    seed: int = 0,
    jobs: int | None = None,
    **reading: Unpack[ReadingKeywords],
) -> Links:
    """Learn which pairs of nodes are likely links, and test that on hidden edges.

    Parameters
    ----------
    edges
        Anything that `read_graph` opens.
    pairs
        Pairs of ids to score, as an array, a frame or a file.
    top
        How many new links to list for each node. By default 10, unless pairs are given.
    nodes, id
        A table of node attributes, and its column of ids.
    weight, time
        The edges' columns of weights and of times, by name or by number from 1. With `time`, the
        latest edges are the ones hidden. `edge_weight` is another name for `weight`.
    two_mode
        Whether the two columns hold different kinds of node. By default, if no id is in both.
    measures
        What the model sees: the measures of `similarity`, "structure", "spectral", "attributes".
    classifier
        "boosted", "glm", "forest", "tables", "neural", "bayes", or a scikit-learn classifier.
    negatives, test_negatives
        The non-edges for each edge, in training and in the test.
    sweep, values
        One of those four options, and the values to try; by default some usual ones.
    seed
        The seed of every random choice.
    jobs
        How many cores to use; all by default. It never changes a result.

    Returns
    -------
    Links
        The tables `top` and `pairs`, and the `scores` of the test beside those of single
        `measures`.

    Notes
    -----
    A classifier learns to tell edges from non-edges by the measures of each pair. An edge would
    give itself away in those, so each training edge is described by a graph that lacks it.

    Before that, a tenth of the edges are set aside as the test. `auc` is the probability that one
    of them outranks a random non-edge. `recall_at_k` is the mean, over nodes that lost an edge, of
    (hidden edges in the node's list) / (its hidden edges).

    References
    ----------
    Ghasemian and others (2020), Stacking models for nearly optimal link prediction in complex
    networks.

    Examples
    --------
    >>> cliques = [(a, b) for a in range(40) for b in range(a) if a // 8 == b // 8]
    >>> found = links(cliques[1:], pairs=[(0, 1), (0, 39)], classifier="bayes")
    >>> found.pairs["score"].round().tolist()
    [1.0, 0.0]
    """
    method = Method(
        measures=measures, classifier=classifier, negatives=negatives, test_negatives=test_negatives
    )
    swept_option = None if sweep is None else str(sweep).replace("-", "_")
    variants = method.variants(swept_option, values)
    if top is None and pairs is None:
        top = _DEFAULT_TOP

    announce("Reading the graph")
    # An option that serves the pairs or the nodes need not suit the graph's source too.
    header = reading.pop("header", None)
    file_options: dict[str, Any] = {"header": header}
    if pairs is not None:
        file_options = if_edge_list(edges, file_options)
    file_options |= reading if nodes is None else if_edge_list(edges, reading)
    graph = read_graph(edges, weight=weight, time=time, two_mode=two_mode, **file_options)
    check_size(graph, top)
    graph, attributes = read_attributes(graph, nodes, id, reading)
    pair_ids = None if pairs is None else read_pairs(pairs, header)
    settings = method.settings(graph, attributes, seed, jobs)
    swept_settings = {
        label: variant.settings(graph, attributes, seed, jobs)
        for label, variant in variants.items()
    }

    k = top or _DEFAULT_TOP
    with single_threaded():
        evaluation = evaluate_links(graph, settings, k, baselines=MEASURES)
        swept = {
            label: evaluate_links(graph, variant, k).scores
            for label, variant in swept_settings.items()
        }
        model = evaluation.model
        if graph.n_edges <= _MOST_EDGES_FOR_REFIT:
            model = fit_link_model(graph, settings, for_ranking=top is not None)
        tables = link_tables(model, graph, settings, pair_ids, top)
    return Links(
        pairs=tables.pairs,
        top=tables.top,
        scores=evaluation.scores,
        measures=evaluation.measure_scores,
        sweep=swept_option,
        swept=swept,
        k=k,
        hidden=len(evaluation.holdout.hidden),
        graph=graph,
        findings=worst_first([*graph.findings, *tables.findings]),
        seed=seed,
    )
