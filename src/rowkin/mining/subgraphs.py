"""Frequent subgraphs of one large labelled graph, under minimum-image support."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from rowkin.data.networks.edge_list import findings_without_weights
from rowkin.data.networks.labelled import LabelledGraph, read_labelled_graph
from rowkin.findings import Finding, worst_first
from rowkin.mining.candidates import Candidate
from rowkin.mining.levels import Search
from rowkin.mining.matching import StoppedError
from rowkin.mining.patterns import Mining, Pattern, pattern_of
from rowkin.mining.sampling import plan_sampling
from rowkin.mining.shuffles import Shuffles, compare_with_shuffles
from rowkin.mining.significance import FEWEST_SHUFFLES
from rowkin.options.mining import (
    DEFAULT_ALPHA,
    DEFAULT_DELTA,
    MAX_PATTERN_SIZE,
    Bound,
    SubgraphOptions,
    Threshold,
)
from rowkin.options.network import EdgeReading, GraphKeywords
from rowkin.options.public import public
from rowkin.options.reading import Reading
from rowkin.records import Array
from rowkin.runtime.parallel import clustered
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import generator
from rowkin.spelling import option


@public(Reading, EdgeReading)
@clustered
def mine(
    graph: Any,
    *,
    min_support: int | None = None,
    min_frequency: float | None = None,
    max_size: int | None = None,
    non_induced: bool = False,
    nodes: Any = None,
    id: str | None = None,
    label: str | None = None,
    edge_label: str | bool | None = None,
    two_mode: bool | None = None,
    sample: int | None = None,
    error: float | None = None,
    delta: float = DEFAULT_DELTA,
    alpha: float = DEFAULT_ALPHA,
    bound: Bound = "proved",
    shuffles: int = 0,
    images: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: Any = None,
    **reading: Unpack[GraphKeywords],
) -> Mining:
    """Find every connected pattern whose minimum-image support reaches a threshold.

    Parameters
    ----------
    graph
        An .lg file, anything that `read_graph` opens, or the result of `read_labelled_graph`.
    min_support, min_frequency
        The threshold, as a number of vertices or as a share of all. Give one of them.
    max_size
        The most vertices in a pattern; by default the limit, 12.
    non_induced
        Whether an occurrence may have edges that the pattern lacks.
    nodes, id, label
        A table of the vertices, its column of ids, and its column of labels. `label` alone names an
        attribute that the source gives its nodes.
    edge_label
        The edge list's column of edge labels, or True for the third, or for those of an .lg file.
    two_mode
        Whether the edge list's two columns hold different kinds of node, which may be numbered
        alike. By default, if they have names such as user and item.
    sample, error
        Test only so many vertices, or as many as that error in frequency needs. By default all are
        tested, and the supports are exact.
    delta
        When sampling, the probability that the guarantee fails.
    alpha
        When sampling, the share of the sample that goes on to each next size.
    bound
        When sampling, "proved", or "vc", which rests on an unproved constant.
    shuffles
        How many random graphs to compare each support with: with the labels shuffled, or rewired
        if there are none. From 19, each pattern gets a p-value.
    images
        Whether `rowkin.write` writes each orbit's image.
    time_limit
        The seconds after which to stop and keep the finished sizes, as Ctrl-C does.
    seed
        The seed of the sample and of the shuffles.
    jobs
        How many cores to use; all by default. It never changes a result.
    cluster
        The address of a Dask scheduler, or a `Client`, to spread the work over.

    Returns
    -------
    Mining
        The `patterns`, also as a `table`, and the search at each size in `levels`.

    Notes
    -----
    The image of a pattern's vertex is the set of the graph's vertices that play it in some
    occurrence. The support is the size of the smallest image [1]_, and the frequency is its share
    of all vertices. In a directed graph, patterns are directed too.

    Sampling follows MaNIACS [2]_. With s vertices tested at a size, Q orbits alive at it, and K
    sizes in all, the error is ``sqrt((ln(2 Q) + ln(K / delta)) / (2 s))``. The bound "vc" puts the
    empirical VC dimension in place of ``ln(2 Q)``. With probability 1 - `delta` no frequent pattern
    is missed, and each one's frequency is within its error.

    References
    ----------
    .. [1] Bringmann and Nijssen (2008). What is frequent in a single graph? PAKDD.
    .. [2] Preti, De Francisci Morales and Riondato (2021). MaNIACS: approximate mining of frequent
       subgraph patterns through sampling. KDD.

    Examples
    --------
    >>> square = mine([(1, 2), (2, 3), (3, 4), (4, 1)], min_support=4)
    >>> [(len(each.labels), len(each.edges)) for each in square.patterns]
    [(1, 0), (2, 1), (3, 2), (4, 4)]
    """
    threshold = Threshold(min_support=min_support, min_frequency=min_frequency)
    options = SubgraphOptions(
        max_size=max_size,
        sample=sample,
        error=error,
        delta=delta,
        alpha=alpha,
        bound=bound,
        shuffles=shuffles,
        time_limit=time_limit,
    )
    announce("Reading the graph")
    labelled = read_labelled_graph(
        graph, nodes=nodes, id=id, label=label, edge_label=edge_label, two_mode=two_mode, **reading
    )
    search = _plan_search(
        labelled, threshold, options, is_induced=not non_induced, seed=seed, jobs=jobs
    )
    return _mine(search, options, seed=seed, with_images=images)


def _mine(search: Search, options: SubgraphOptions, *, seed: int, with_images: bool) -> Mining:
    deadline = None if options.time_limit is None else time.monotonic() + options.time_limit
    stops = []
    if reason := _search(search, options, deadline):
        stops.append(f"{reason} Patterns of up to {len(search.levels)} vertices are complete.")
    found = [candidate for level in search.found for candidate in sorted(level, key=_by_support)]
    shuffles = None
    if options.shuffles and found and not search.stop[0]:
        compare = partial(compare_with_shuffles, search, found, count=options.shuffles, seed=seed)
        try:
            shuffles = _run(compare, search.stop, deadline)
        except StoppedError as error:
            stops.append(f"{error} The shuffles were not finished, and are left out.")
    findings = [Finding("incomplete", message, "high") for message in stops]
    findings += [*_untested(shuffles), *findings_without_weights(search.labelled.graph)]
    return Mining(
        patterns=_patterns(search, found, shuffles),
        levels=tuple(search.levels),
        is_complete=not stops,
        findings=worst_first(findings),
        search=search,
        shuffles=shuffles,
        seed=seed,
        with_images=with_images,
        _candidates=found,
    )


def _plan_search(
    labelled: LabelledGraph,
    threshold: Threshold,
    options: SubgraphOptions,
    *,
    is_induced: bool,
    seed: int,
    jobs: int | None,
) -> Search:
    n_vertices = len(labelled.graph)
    min_support = threshold.support_among(n_vertices)
    min_frequency = threshold.min_frequency or min_support / n_vertices
    sampling = plan_sampling(options, n_vertices, min_frequency)
    if sampling:
        sample = generator(seed).choice(n_vertices, sampling.size, replace=False)
    else:
        sample = np.arange(n_vertices)
    return Search(
        labelled=labelled,
        min_frequency=min_frequency,
        min_support=min_support,
        max_size=options.n_levels,
        is_induced=is_induced,
        sampling=sampling,
        sample=sample,
        jobs=jobs,
    )


def _search(search: Search, options: SubgraphOptions, deadline: float | None) -> str | None:
    """Run the search, and say why it is incomplete if it is."""
    try:
        _run(search.run, search.stop, deadline)
    except StoppedError as error:
        return str(error)
    if options.max_size is None and search.found[-1]:
        return f"Patterns go on past the limit of {MAX_PATTERN_SIZE} vertices."
    return None


def _run[Result](work: Callable[[], Result], stop: Array, deadline: float | None) -> Result:
    """Work on another thread, because one inside a kernel hears neither the clock nor Ctrl-C."""
    seconds = None if deadline is None else deadline - time.monotonic()
    with ThreadPoolExecutor(1) as pool:
        try:
            # The context holds the listener for progress, and the cluster.
            return pool.submit(copy_context().run, work).result(seconds)
        except TimeoutError:
            stop[0] = 1
            raise StoppedError("The time limit was reached.") from None
        except KeyboardInterrupt:
            stop[0] = 1
            raise StoppedError("The search was interrupted.") from None


def _untested(shuffles: Shuffles | None) -> list[Finding]:
    if not shuffles or shuffles.count < FEWEST_SHUFFLES or shuffles.p_values is not None:
        return []
    message = (
        "There are no p-values: they need the graph and every shuffle to be mined to the end, and "
        f"that passes the limits. Raise the threshold, or lower {option('max_size')}."
    )
    return [Finding("untested", message, "medium")]


def _by_support(candidate: Candidate) -> tuple[int, bytes]:
    """The form breaks ties, so that the order does not depend on the way of the search."""
    return -candidate.support, candidate.key


def _patterns(
    search: Search, found: list[Candidate], shuffles: Shuffles | None
) -> tuple[Pattern, ...]:
    patterns = [pattern_of(each, search.labelled, search.levels[each.size - 1]) for each in found]
    if not shuffles:
        return tuple(patterns)
    p_values = [None] * len(found) if shuffles.p_values is None else shuffles.p_values.tolist()
    return tuple(
        replace(pattern, shuffled=mean, p=p)
        for pattern, mean, p in zip(patterns, shuffles.means.tolist(), p_values, strict=True)
    )
