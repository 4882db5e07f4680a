"""The search, size by size: MaNIACS (Preti, De Francisci Morales and Riondato, 2021).

Exact mining is the same search with every vertex in the sample and no error.
"""

import time
from dataclasses import dataclass, field
from itertools import compress
from math import ceil

import numpy as np

from rowkin.data.networks.labelled import LabelledGraph
from rowkin.mining.bounds import count_reaching
from rowkin.mining.candidates import Candidate, by_key, full_image, single_vertex
from rowkin.mining.extensions import LinkTypes, all_link_types, extensions, link_types_of
from rowkin.mining.matching import Matcher, StoppedError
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
    a shorter prefix. The flag is an array so that the kernels can see it change. Progress is
    announced by size, unless the search `is_quiet`.
    """

    labelled: LabelledGraph
    min_frequency: float
    min_support: int
    max_size: int
    is_induced: bool
    sampling: Sampling | None
    sample: Array
    jobs: int | None
    is_quiet: bool = False
    stop: Array = field(default_factory=lambda: np.zeros(1, np.uint8))
    found: list[list[Candidate]] = field(default_factory=list)
    levels: list[Level] = field(default_factory=list)

    @property
    def is_finished(self) -> bool:
        return len(self.found) == self.max_size or (bool(self.found) and not self.found[-1])

    def run(self) -> None:
        while not self.is_finished:
            self._search_level(len(self.found) + 1)

    def sample_for(self, size: int) -> Array:
        """The vertices to test for patterns of a size."""
        n_points = len(self.sample)
        if self.sampling:
            for _ in range(size - 1):
                n_points = int(self.sampling.alpha * n_points)
        return self.sample[:n_points]

    def match(self, candidates: list[Candidate], sample: Array, min_count: int) -> list[Candidate]:
        """Of some candidates of one size, those whose every image has `min_count` points."""
        if not candidates:
            return []
        matcher = Matcher.of(
            self.labelled, sample, is_induced=self.is_induced, stop=self.stop, jobs=self.jobs
        )
        stage = None if self.is_quiet else f"Patterns of {candidates[0].size} vertices"
        return matcher.frequent(candidates, min_count, stage=stage)

    def _search_level(self, size: int) -> None:
        started = time.perf_counter()
        sample = self.sample_for(size)
        n_points = len(sample)
        if size == 1:
            candidates = self._single_vertices(sample)
            n_generated = len(self.labelled.labels)
        else:
            candidates, n_generated = self._generate(n_points)
            candidates, error = self._prune(candidates, n_points, are_supersets=True)
            candidates = self.match(candidates, sample, self._min_count(error, n_points))
        patterns, error = self._prune(candidates, n_points, are_supersets=False)
        self.check_limits()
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
        self.check_limits(n_kept=len(labels), new_bytes=len(labels) * len(sample) // 8)
        return [single_vertex(self.labelled, sample, label) for label in labels]

    def _link_types(self) -> LinkTypes:
        if len(self.found) == 1:
            return all_link_types(self.found[0], self.labelled)
        return link_types_of(self.found[1])

    def _generate(self, n_points: int) -> tuple[list[Candidate], int]:
        """The extensions that their parents do not rule out, and how many there were in all."""
        parents = by_key(self.found[-1])
        everything = full_image(n_points)
        n_kept = n_generated = 0

        def admit(candidate: Candidate) -> bool:
            nonlocal n_kept, n_generated
            has_parents = candidate.bound_by_parents(parents, everything)
            # When sampling, the threshold is not known until the candidates have been counted.
            is_kept = has_parents and (bool(self.sampling) or candidate.support >= self.min_support)
            n_generated += 1
            n_kept += is_kept
            if n_generated % _CANDIDATES_BETWEEN_CHECKS == 0:
                new_bytes = n_kept * candidate.images.nbytes
                self.check_limits(n_kept=n_kept, new_bytes=new_bytes, n_generated=n_generated)
            return is_kept

        kept = extensions(self.found[-1], self._link_types(), admit)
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

    def check_limits(self, *, n_kept: int = 0, new_bytes: int = 0, n_generated: int = 0) -> None:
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
