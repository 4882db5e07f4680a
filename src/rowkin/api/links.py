"""Which links are missing, and how far to trust the answer."""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

from rowkin.api.link_tables import link_tables
from rowkin.data.networks.graphs import Graph
from rowkin.findings import Finding, counted, worst_first
from rowkin.network.links.evaluation import LinkEvaluation, evaluate_links, rewired_scores
from rowkin.network.links.features import FEATURE_GROUPS
from rowkin.network.links.inputs import Method, check_size, read_inputs
from rowkin.network.links.model import LinkModel
from rowkin.network.links.result import Links
from rowkin.network.links.training import fit_link_model
from rowkin.options.network import EdgeReading, GraphKeywords, LinkSweep
from rowkin.options.public import public
from rowkin.options.reading import Reading
from rowkin.runtime.parallel import single_threaded
from rowkin.runtime.progress import announce

_DEFAULT_TOP = 10
# Training takes only a sample of a larger graph's edges, so a refit on all of them would add time
# and no examples. The tested model then serves, with features of the whole graph.
_MOST_EDGES_FOR_REFIT = 100_000
# Most graphs lose a few leaves to hiding, which is no news.
_NOTABLE_UNTESTED_SHARE = 0.1


@public(Reading, EdgeReading, aliases={"edge_weight": "weight"})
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
    reasons: bool | None = None,
    measures: str | Sequence[str] = FEATURE_GROUPS,
    classifier: Any = "boosted",
    negatives: float = 2.0,
    test_negatives: float = 1.0,
    sweep: LinkSweep | None = None,
    values: Sequence[Any] = (),
    seed: int = 0,
    jobs: int | None = None,
    **reading: Unpack[GraphKeywords],
) -> Links:
    """Learn which pairs of nodes are likely links, or will interact next, and test that.

    Parameters
    ----------
    edges
        Anything that `read_graph` opens.
    pairs
        Pairs of ids to score, as an array, a frame or a file.
    top
        How many links to list for each node. By default 10, unless pairs are given.
    nodes, id
        A table of node attributes, and its column of ids. For those that a graph file holds,
        name that file again.
    weight, time
        The edges' columns of weights and of times, by name or by number from 1. With `time`, the
        model predicts what comes next, repeats included. `edge_weight` also names `weight`.
    two_mode
        Whether the two columns hold different kinds of node. By default, if no id is in both.
    reasons
        Whether to explain each score. By default, in a table of up to 200,000 rows.
    measures
        What the model sees: the measures of `similarity`, "structure", "spectral", "attributes",
        "direction" and "history".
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
        The tables `top`, `pairs` and `reasons`, and the `scores` of the test beside those of
        single `measures` and of the graph `rewired`.

    Notes
    -----
    A classifier learns to tell edges from non-edges by the measures of each pair. An edge would
    give itself away in those, so each training edge is described by a graph that lacks it. A log is
    cut at several times, and the events after each cut are described by those before it.

    Before that, a tenth of the edges are set aside as the test. `auc` is the probability that one
    of them outranks a random non-edge. `recall_at_k` is the mean, over nodes that lost an edge, of
    (hidden edges in the node's list) / (its hidden edges). `mrr` is the mean of 1 / (a hidden
    edge's rank among 100 other targets of its source). Only nodes that still have an edge take
    part, since one that has none must own a hidden edge.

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
    if top is None and pairs is None:
        top = _DEFAULT_TOP

    announce("Reading the graph")
    graph, attributes, pair_ids = read_inputs(
        edges,
        pairs=pairs,
        nodes=nodes,
        id=id,
        options={"weight": weight, "time": time, "two_mode": two_mode},
        reading=reading,
    )
    check_size(graph, top)
    variants = method.variants(swept_option, values, graph)
    settings = method.settings(graph, attributes, seed, jobs)
    swept_settings = {
        label: variant.settings(graph, attributes, seed, jobs)
        for label, variant in variants.items()
    }

    k = top or _DEFAULT_TOP
    with single_threaded():
        evaluation = evaluate_links(graph, settings, k=k, with_baselines=True)
        rewired = rewired_scores(graph, settings)
        swept = {
            label: evaluate_links(graph, variant, k=k).scores
            for label, variant in swept_settings.items()
        }
        model = evaluation.model
        # The latest events are the most like those to come, so a log is always refitted.
        if graph.n_links <= _MOST_EDGES_FOR_REFIT or graph.log is not None:
            model = fit_link_model(graph, settings, for_ranking=top is not None)
        tables = link_tables(model, graph, settings, pairs=pair_ids, top=top, reasons=reasons)
    findings = [*graph.findings, *_findings(graph, evaluation, model), *tables.findings]
    return Links(
        pairs=tables.pairs,
        top=tables.top,
        reasons=tables.reasons,
        scores=evaluation.scores,
        measures=evaluation.baselines,
        sign_rules=evaluation.sign_baselines,
        rewired=rewired,
        sweep=swept_option,
        swept=swept,
        k=k,
        hidden=evaluation.n_hidden,
        tested=evaluation.n_fair,
        has_repeats=settings.do_links_recur,
        graph=graph,
        findings=worst_first(findings),
        seed=seed,
    )


def _findings(graph: Graph, evaluation: LinkEvaluation, model: LinkModel) -> Iterator[Finding]:
    n_untested = evaluation.n_hidden - evaluation.n_fair
    if n_untested > _NOTABLE_UNTESTED_SHARE * evaluation.n_hidden:
        message = (
            f"The test leaves out {n_untested:,} of {counted(evaluation.n_hidden, 'hidden edge')}, "
            "which have an end with no other edge. Its scores say nothing of such links."
        )
        yield Finding("untested_links", message, "medium")
    if not evaluation.is_trained_forward and graph.log is not None:
        message = "The times are too coarse to train forward, so events were hidden at random."
        yield Finding("coarse_times", message, "medium")
    if graph.signs is not None and model.signs is None:
        message = "Nearly all edges have the same sign, so there is no p_positive to learn."
        yield Finding("one_sign", message, "medium")
