"""The support that patterns would have by chance: in the same graph, with its labels shuffled."""

from collections.abc import Sequence

import numpy as np

from rowkin.data.labelled import LabelledGraph
from rowkin.mining.candidates import Candidate, by_key, full_image, single_vertex
from rowkin.mining.levels import Search
from rowkin.mining.matching import match_candidates
from rowkin.mining.query import host_of
from rowkin.records import Array
from rowkin.runtime.seeding import generator

# Keeps the shuffles apart from the stream that draws the sample.
_SHUFFLE_STREAM = 1


def mean_shuffled_supports(
    search: Search, patterns: Sequence[Candidate], *, n_shuffles: int, seed: int
) -> Array:
    """For each of a search's patterns, which must be in order of size."""
    supports = []
    for number in range(n_shuffles):
        shuffled = _shuffle_labels(search.labelled, generator(seed, _SHUFFLE_STREAM, number))
        supports.append(_supports_in(shuffled, search, patterns, stage=f"Shuffle {number + 1}"))
    return np.mean(supports, axis=0)


def _shuffle_labels(labelled: LabelledGraph, random: np.random.Generator) -> LabelledGraph:
    codes = np.repeat(np.arange(len(labelled.labels)), np.diff(labelled.starts))
    return LabelledGraph.of(
        labelled.graph, random.permutation(codes), labelled.labels, labelled.edge_labels
    )


def _supports_in(
    shuffled: LabelledGraph, search: Search, patterns: Sequence[Candidate], *, stage: str
) -> Array:
    """Match the patterns again, with no threshold, so that each one gets its support."""
    sample = search.sample
    host = host_of(shuffled, sample, is_induced=search.is_induced, stop=search.stop)
    everything = full_image(len(sample))
    labels = [pattern.form[0, 0] for pattern in patterns if pattern.size == 1]
    matched = by_key(single_vertex(shuffled, sample, label) for label in labels)
    for size in range(2, patterns[-1].size + 1):
        copies = [Candidate(each.form, each.orbits) for each in patterns if each.size == size]
        for copy in copies:
            copy.bound_by_parents(matched, everything)
        matched |= by_key(match_candidates(host, copies, 0, jobs=search.jobs, stage=stage))
    sample_supports = np.array([matched[pattern.key].support for pattern in patterns])
    return sample_supports * (len(shuffled.graph) / len(sample))
