"""Frequent subgraphs of one large labelled graph, under minimum-image support."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from fractions import Fraction
from math import ceil, log2
from typing import Any

import numpy as np

import rowkin.mining.bounds as bounds
from rowkin.data.labelled import LabelledGraph, read_labelled_graph
from rowkin.errors import require
from rowkin.findings import Finding, worst_first
from rowkin.mining.candidates import Candidate
from rowkin.mining.levels import (
    MOST_CANDIDATES,
    MOST_SIZE,
    Level,
    Sampling,
    Search,
    StoppedError,
    host_of,
    label_images,
    matched,
)
from rowkin.mining.patterns import Mining, Pattern
from rowkin.options.mining import Bound
from rowkin.records import Array
from rowkin.runtime.parallel import clustered
from rowkin.runtime.progress import announce
from rowkin.runtime.seeding import generator


@clustered
def mine(
    graph: Any,
    *,
    min_support: int | None = None,
    min_frequency: float | None = None,
    max_size: int | None = None,
    non_induced: bool = False,
    sample: int | None = None,
    error: float | None = None,
    delta: float = 0.1,
    alpha: float = 0.9,
    bound: Bound = "proved",
    shuffles: int = 0,
    images: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    cluster: Any = None,
    **reading: Any,
) -> Mining:
    """Find every connected pattern whose minimum-image support reaches a threshold.

    Parameters
    ----------
    graph
        An .lg file, or anything that `read_graph` opens.
    min_support, min_frequency
        The threshold, as a number of vertices or as a share of all.
    max_size
        The most vertices in a pattern; by default the limit, 12.
    non_induced
        Whether an occurrence may have edges that the pattern lacks.
    sample, error
        Test only so many vertices, or as many as that error needs. With probability 1 - `delta`
        no frequent pattern is then missed, and each one's frequency is within its error.
    alpha
        The share of the sample that goes on to each next size.
    bound
        "proved", or "vc", which rests on an unproved constant.
    shuffles
        How many shuffles of the labels to compare each support with.
    images
        Whether `rowkin.write` writes each orbit's image.
    time_limit
        The seconds after which to stop and keep the finished sizes, as Ctrl-C does.
    cluster
        The address of a Dask scheduler, or a `Client`, to spread the work over.
    **reading
        `nodes`, `id` and `label` give a table of vertex labels; `label` alone names an attribute
        in a networkx graph. `edge_label` names a column of edge labels, or is True for the third.
        The rest are the options of `read_table`.

    Examples
    --------
    >>> square = mine([(1, 2), (2, 3), (3, 4), (4, 1)], min_support=4)
    >>> [(len(each.labels), len(each.edges)) for each in square.patterns]
    [(1, 0), (2, 1), (3, 2), (4, 4)]
    """
    require(
        (min_support is None) != (min_frequency is None),
        "Give one of --min-support and --min-frequency.",
    )
    require(min_support is None or min_support >= 1, "min_support must be at least 1.")
    require(
        min_frequency is None or 0 < min_frequency <= 1,
        "min_frequency must be above 0 and at most 1.",
    )
    require(
        max_size is None or 1 <= max_size <= MOST_SIZE, f"max_size must be from 1 to {MOST_SIZE}."
    )
    require(
        sample is None or (error is None and sample >= 1),
        "Give a sample of at least 1, or an error, but not both.",
    )
    require(
        0 < alpha <= 1 and shuffles >= 0 and (time_limit is None or time_limit > 0),
        "alpha must be above 0 and at most 1, shuffles 0 or more, and time_limit above 0.",
    )
    bounds.check_guarantee(error, delta, bound)
    announce("Reading the graph")
    labelled, size = read_labelled_graph(graph, **reading), max_size or MOST_SIZE
    count = len(labelled.graph)
    support = min_support or ceil(Fraction(str(min_frequency)) * count)
    frequency = min_frequency or support / count
    sampling = _sampling(count, frequency, size, error, Sampling(sample or 0, alpha, delta, bound))
    drawn = (
        generator(seed).choice(count, sampling.size, replace=False)
        if sampling
        else np.arange(count)
    )
    search = Search(labelled, frequency, support, size, not non_induced, sampling, drawn, jobs)
    stopped = _run(search, time_limit)
    if not stopped and max_size is None and search.found[-1]:
        stopped = f"Patterns go on past the limit of {MOST_SIZE} vertices."
    found = [
        each
        for level in search.found
        for each in sorted(level, key=lambda each: (-int(each.sizes.min()), each.form.tobytes()))
    ]
    patterns = [_pattern(each, labelled, search.levels[len(each.form) - 1]) for each in found]
    if shuffles and found and not search.stop[0]:
        means = np.mean(
            [_shuffled_supports(search, found, seed, number) for number in range(shuffles)], 0
        )
        patterns = [
            replace(each, shuffled=float(mean)) for each, mean in zip(patterns, means, strict=True)
        ]
    findings = (
        [
            Finding(
                "incomplete",
                f"{stopped} Patterns of up to {len(search.levels)} vertices are complete.",
                "high",
            )
        ]
        if stopped
        else []
    )
    return Mining(
        tuple(patterns),
        tuple(search.levels),
        not stopped,
        worst_first([*findings, *labelled.graph.findings]),
        search,
        seed,
        images,
        found,
    )


def _sampling(
    count: int, frequency: float, sizes: int, error: float | None, asked: Sampling
) -> Sampling | None:
    """None for exact mining, which a sample of the whole graph calls for."""
    shrinking, share = asked.alpha ** (sizes - 1), asked.delta / sizes
    if error is not None:
        most = (
            bounds.of_count(MOST_CANDIDATES * sizes)
            if asked.bound == "proved"
            else log2(MOST_CANDIDATES * sizes)
        )
        asked = replace(
            asked,
            size=ceil(
                (bounds.size_for(min(error, frequency / 2), most, share) + sizes) / shrinking
            ),
        )
    if not asked.size or asked.size > count - (asked.bound == "proved"):
        return None
    needed = ceil(
        (
            bounds.size_for(
                frequency,
                bounds.of_count(4**sizes if sizes < 5 else 1_000)
                if asked.bound == "proved"
                else sizes,
                share,
            )
            + sizes
        )
        / shrinking
    )
    require(
        asked.size >= needed,
        f"A sample of {asked.size:,} is too small to prune anything at this threshold. It takes at "
        f"least {needed:,} "
        f"vertices{', more than the graph has, so mine exactly' * (needed >= count)}.",
    )
    return asked


def _run(search: Search, time_limit: float | None) -> str | None:
    """Search on another thread, so that this one can hear the clock and Ctrl-C."""
    with ThreadPoolExecutor(1) as pool:
        try:
            pool.submit(copy_context().run, search.run).result(time_limit)
        except StoppedError as error:
            return str(error)
        except (TimeoutError, KeyboardInterrupt) as error:
            search.stop[0] = 1
            return (
                "The time limit was reached."
                if isinstance(error, TimeoutError)
                else "The search was interrupted."
            )
    return None


def _pattern(found: Candidate, labelled: LabelledGraph, level: Level) -> Pattern:
    sizes, edges, count = found.sizes / level.sample, found.edges.tolist(), len(labelled.graph)
    return Pattern(
        labels=tuple(labelled.labels[each] for each in found.form.diagonal()),
        edges=tuple(map(tuple, edges)),
        edge_labels=tuple(
            labelled.edge_labels[found.form[a, b] - 1] for a, b in edges if labelled.edge_labels
        ),
        support=round(sizes.min() * count),
        frequency=float(sizes.min()),
        error=level.error,
        orbits=tuple(
            tuple(np.flatnonzero(found.orbits == first).tolist()) for first in found.firsts
        ),
        image_sizes=tuple(round(each * count) for each in sizes),
        example=tuple(labelled.graph.ids[each] for each in found.example.tolist()),
    )


def _shuffled_supports(search: Search, found: Sequence[Candidate], seed: int, number: int) -> Array:
    labelled, copies = search.labelled, [Candidate(each.form, each.orbits) for each in found]
    codes = generator(seed, 1, number).permutation(
        np.repeat(np.arange(len(labelled.labels)), np.diff(labelled.starts))
    )
    shuffled = LabelledGraph.of(labelled.graph, codes, labelled.labels, labelled.edge_labels)
    known: dict[bytes, Candidate] = {}
    host, everyone = (
        host_of(shuffled, search.sample, search.is_induced, search.stop),
        np.packbits(np.ones(len(search.sample), bool)),
    )
    for size in range(1, len(found[-1].form) + 1):
        level = [each for each in copies if len(each.form) == size]
        for each in level:
            if size == 1:
                each.images = label_images(shuffled, search.sample, each.form[0])
            else:
                each.narrow_by_vertices(known, everyone)
        stage = f"Shuffle {number + 1}"
        known |= {each.form.tobytes(): each for each in matched(host, level, 0, search.jobs, stage)}
    return np.array([known[each.form.tobytes()].sizes.min() for each in found]) * (
        len(codes) / len(search.sample)
    )
