"""The search, size by size: MaNIACS (Preti, De Francisci Morales and Riondato, 2021).

Exact mining is the same search with every vertex in the sample and no error.
"""

import time
from dataclasses import dataclass, field
from itertools import compress, groupby
from math import ceil

import numpy as np

from rowkin.data.labelled import LabelledGraph
from rowkin.mining.bounds import count_reaching
from rowkin.mining.candidates import (
    Candidate,
    EdgeTypes,
    all_edge_types,
    by_key,
    edge_types_of,
    extensions,
    full_image,
    single_vertex,
)
from rowkin.mining.matching import StoppedError, match_candidates
from rowkin.mining.query import host_of
from rowkin.mining.sampling import Sampling
from rowkin.options.mining import MAX_CANDIDATES
from rowkin.records import Array
from rowkin.spelling import option

# Every level's images are kept for the result, and they must fit in a laptop's memory.
_MAX_IMAGE_GIGABYTES = 1
# Candidates that are dropped at once take no memory, but Python takes time to make each one.
_MAX_GENERATED = 2_000_000
# Checking the limits adds up all the images so far, which is too slow to do for each candidate.
_CANDIDATES_BETWEEN_CHECKS = 256


@dataclass(frozen=True)
class Level:
    """The search for patterns of `size` vertices, which tested `sample` vertices of the graph."""

    size: int
    candidates: int
    pruned: int
    patterns: int
    sample: int
    error: float
    seconds: float


@dataclass(kw_only=True)
class Search:
    """`run` adds each finished size to `found` and `levels`. Setting `stop[0]` ends it.

    `sample` has the vertices to test. When sampling, they are in random order and each level tests
    a shorter prefix. The flag is an array so that the kernels can see it change.
    """

    labelled: LabelledGraph
    min_frequency: float
    min_support: int
    max_size: int
    is_induced: bool
    sampling: Sampling | None
    sample: Array
    jobs: int | None
    stop: Array = field(default_factory=lambda: np.zeros(1, np.uint8))
    found: list[list[Candidate]] = field(default_factory=list)
    levels: list[Level] = field(default_factory=list)

    def run(self) -> None:
        sample = self.sample
        for size in range(1, self.max_size + 1):
            self._search_level(size, sample)
            if not self.found[-1]:
                return
            if self.sampling:
                sample = sample[: int(self.sampling.alpha * len(sample))]

    def _search_level(self, size: int, sample: Array) -> None:
        started = time.perf_counter()
        n_points = len(sample)
        if size == 1:
            candidates = self._single_vertices(sample)
            n_generated = len(self.labelled.labels)
        else:
            candidates, n_generated = self._generate(n_points)
            candidates, error = self._prune(candidates, n_points, are_supersets=True)
            candidates = self._match(candidates, sample, self._min_count(error, n_points))
        patterns, error = self._prune(candidates, n_points, are_supersets=False)
        self._check_limits()
        self._check_error(size, error)
        level = Level(
            size=size,
            candidates=n_generated,
            pruned=n_generated - len(patterns),
            patterns=len(patterns),
            sample=n_points,
            error=error,
            seconds=time.perf_counter() - started,
        )
        self.found.append(patterns)
        self.levels.append(level)

    def _single_vertices(self, sample: Array) -> list[Candidate]:
        starts = self.labelled.starts
        sample_labels = np.searchsorted(starts, sample, "right") - 1
        is_candidate = np.bincount(sample_labels, minlength=len(starts) - 1) > 0
        if not self.sampling:
            # A rare label is in no frequent pattern, so it need not take up an image.
            is_candidate &= np.diff(starts) >= self.min_support
        labels = np.flatnonzero(is_candidate).tolist()
        self._check_limits(n_kept=len(labels), new_bytes=len(labels) * len(sample) // 8)
        return [single_vertex(self.labelled, sample, label) for label in labels]

    def _edge_types(self) -> EdgeTypes:
        if len(self.found) == 1:
            return all_edge_types(self.found[0], len(self.labelled.edge_labels))
        return edge_types_of(self.found[1])

    def _generate(self, n_points: int) -> tuple[list[Candidate], int]:
        """The extensions that their parents do not rule out, and how many there were in all."""
        parents = by_key(self.found[-1])
        everything = full_image(n_points)
        kept = []
        n_generated = 0
        for candidate in extensions(parents.values(), self._edge_types()):
            n_generated += 1
            has_parents = candidate.bound_by_parents(parents, everything)
            # When sampling, the threshold is not known until the candidates have been counted.
            if has_parents and (self.sampling or candidate.support >= self.min_support):
                kept.append(candidate)
            if n_generated % _CANDIDATES_BETWEEN_CHECKS == 0:
                new_bytes = len(kept) * candidate.images.nbytes
                self._check_limits(n_kept=len(kept), new_bytes=new_bytes, n_generated=n_generated)
        return kept, n_generated

    def _prune(
        self, candidates: list[Candidate], n_points: int, *, are_supersets: bool
    ) -> tuple[list[Candidate], float]:
        """The candidates that may be frequent, and their error.

        Fewer candidates give a smaller error, which may prune more, so this repeats.
        """
        supports = np.array([candidate.support for candidate in candidates])
        error = 0.0
        while True:
            if self.sampling:
                error = self.sampling.error(
                    candidates, n_points, self.max_size, are_supersets=are_supersets
                )
            survives = supports >= self._min_count(error, n_points)
            if survives.all():
                return candidates, error
            candidates = list(compress(candidates, survives))
            supports = supports[survives]

    def _min_count(self, error: float, n_points: int) -> int:
        """The support within the sample that a frequent pattern is sure to reach."""
        if not self.sampling:
            return self.min_support
        return max(count_reaching((self.min_frequency - error) * n_points), 0)

    def _match(self, candidates: list[Candidate], sample: Array, min_count: int) -> list[Candidate]:
        host = host_of(self.labelled, sample, is_induced=self.is_induced, stop=self.stop)
        stage = f"Patterns of {len(self.found) + 1} vertices"
        if self.is_induced:
            return match_candidates(host, candidates, min_count, jobs=self.jobs, stage=stage)
        # The sparser patterns go first, since they bound those with more edges.
        survivors: dict[bytes, Candidate] = {}
        for _, group in groupby(sorted(candidates, key=_count_edges), _count_edges):
            bounded = [candidate for candidate in group if candidate.bound_by_siblings(survivors)]
            frequent = match_candidates(host, bounded, min_count, jobs=self.jobs, stage=stage)
            survivors |= by_key(frequent)
        return list(survivors.values())

    def _check_limits(self, *, n_kept: int = 0, new_bytes: int = 0, n_generated: int = 0) -> None:
        if self.stop[0]:
            raise StoppedError
        held_bytes = sum(pattern.images.nbytes for level in self.found for pattern in level)
        are_too_many = n_kept > MAX_CANDIDATES or n_generated > _MAX_GENERATED
        are_too_large = held_bytes + new_bytes > _MAX_IMAGE_GIGABYTES * 2**30
        if are_too_many or are_too_large:
            raise StoppedError(
                f"The next size passes the limit of {MAX_CANDIDATES:,} candidates or "
                f"{_MAX_IMAGE_GIGABYTES} GB of images. Raise the threshold, lower "
                f"{option('max_size')}, or sample."
            )

    def _check_error(self, size: int, error: float) -> None:
        if self.sampling and error >= self.min_frequency:
            # The error falls with the square root of the sample.
            needed = ceil(len(self.sample) * (error / self.min_frequency) ** 2)
            raise StoppedError(
                f"At {size} vertices the error, {error:.3g}, passes the threshold, so nothing "
                f"can be pruned. Take a sample of over {needed:,}."
            )


def _count_edges(candidate: Candidate) -> int:
    return len(candidate.edges)
