"""The search, size by size: MaNIACS (Preti, De Francisci Morales and Riondato, 2021).

Exact mining is the same search with every vertex in the sample and no error.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from math import ceil

import numpy as np

import rowkin.mining.bounds as bounds
from rowkin.data.labelled import LabelledGraph
from rowkin.mining.candidates import Candidate, Joins, extensions, joins_of
from rowkin.mining.matching import Host, find_images
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map

MOST_SIZE = 12
MOST_CANDIDATES = 50_000
MOST_IMAGE_BYTES = 2**30
_MOST_TRIED = 2_000_000


class StoppedError(Exception):
    """The search cannot go on. The message says why, and what to do."""


@dataclass(frozen=True)
class Sampling:
    """A sample of `size` vertices, which shrinks by `alpha` with each size of pattern."""

    size: int
    alpha: float
    delta: float
    bound: str


@dataclass(frozen=True)
class Level:
    size: int
    candidates: int
    pruned: int
    patterns: int
    sample: int
    error: float
    seconds: float


def host_of(labelled: LabelledGraph, sample: Array, is_induced: bool, stop: Array) -> Host:
    graph, slot = labelled.graph, np.full(len(labelled.graph), -1, np.int32)
    slot[sample] = np.arange(len(sample))
    kinds = np.zeros(0, np.uint8) if graph.values is None else graph.values.astype(np.uint8)
    return Host(graph.indptr, graph.indices, kinds, labelled.starts, sample, slot, stop, is_induced)


def label_images(labelled: LabelledGraph, sample: Array, labels: Iterable[int]) -> Array:
    return np.array(
        [
            np.packbits((sample >= labelled.starts[each]) & (sample < labelled.starts[each + 1]))
            for each in labels
        ]
    )


def matched(
    host: Host, candidates: Sequence[Candidate], least: int, jobs: int | None, stage: str | None
) -> list[Candidate]:
    """Find the images; return the candidates whose every image reaches `least`."""

    def match(part: Sequence[Candidate]) -> list[Candidate]:
        near = np.zeros(len(host.slot), np.uint16)
        for each in part:
            each.example = np.full(len(each.form), -1)
        return [
            each
            for each in part
            if find_images(host, each.form, each.orbits, each.images, least, near, each.example)
        ]

    def poll() -> None:
        if host.stop[0]:
            raise StoppedError

    parts = [candidates[part] for part in blocks(len(candidates), len(candidates) // 100 + 1)]
    found = parallel_map(match, parts, jobs=jobs, stage=stage, spread=True, poll=poll)
    return [each for part in found for each in part]


@dataclass
class Search:
    """`run` adds each finished size to `found` and `levels`. Setting `stop[0]` ends it."""

    labelled: LabelledGraph
    frequency: float
    support: int
    max_size: int
    is_induced: bool
    sampling: Sampling | None
    sample: Array
    jobs: int | None
    stop: Array = field(default_factory=lambda: np.zeros(1, np.uint8))
    found: list[list[Candidate]] = field(default_factory=list)
    levels: list[Level] = field(default_factory=list)

    def _error(
        self, live: Sequence[Candidate], points: int, *, are_supersets: bool = False
    ) -> float:
        if not self.sampling:
            return 0.0
        complexity = bounds.of_count(sum(len(each.firsts) for each in live))
        if self.sampling.bound == "vc":
            # An image holds vertices of one label, so each label has its own dimension.
            by_label: dict[int, list[Array]] = {}
            for each in live:
                for first in each.firsts:
                    by_label.setdefault(int(each.form[first, first]), []).append(each.images[first])
            complexity = max(
                (
                    bounds.empirical_dimension(sets, are_supersets=are_supersets)
                    for sets in by_label.values()
                ),
                default=0,
            )
        return bounds.error_of(points, complexity, self.sampling.delta / self.max_size)

    def _least(self, error: float, points: int) -> int:
        return (
            max(ceil((self.frequency - error) * points - 1e-9), 0)
            if self.sampling
            else self.support
        )

    def _pruned(
        self, live: list[Candidate], points: int, *, are_supersets: bool
    ) -> tuple[list[Candidate], float]:
        """Fewer patterns give a smaller error, which may prune more."""
        supports = [each.sizes.min() for each in live]
        while True:
            error = self._error(live, points, are_supersets=are_supersets)
            if min(supports, default=np.inf) >= (least := self._least(error, points)):
                return live, error
            live, supports = (
                [each for each, own in zip(live, supports, strict=True) if own >= least],
                [own for own in supports if own >= least],
            )

    def _labels(self, sample: Array) -> list[Candidate]:
        counts = np.bincount(np.searchsorted(self.labelled.starts, sample, "right") - 1)
        # Exact counts are free, and a label that they rule out is in no frequent pattern.
        labels = np.flatnonzero(
            (counts > 0)
            & (
                np.diff(self.labelled.starts)[: len(counts)]
                >= (1 if self.sampling else self.support)
            )
        )
        self._check_room(len(labels), len(labels) * len(sample) // 8)
        candidates = [
            Candidate(np.array([[label]], np.int32), np.zeros(1, np.int64)) for label in labels
        ]
        for each, label, image in zip(
            candidates, labels, label_images(self.labelled, sample, labels), strict=True
        ):
            each.images, each.example = image[None], self.labelled.starts[label, None]
        return candidates

    def _check_room(self, count: int, size: int, tried: int = 0) -> None:
        if self.stop[0]:
            raise StoppedError
        if (
            count > MOST_CANDIDATES
            or tried > _MOST_TRIED
            or size + sum(each.images.nbytes for level in self.found for each in level)
            > MOST_IMAGE_BYTES
        ):
            raise StoppedError(
                f"The next size passes the limit of {MOST_CANDIDATES:,} candidates or "
                f"{MOST_IMAGE_BYTES >> 30} GB of images. Raise the threshold, lower --max-size, or "
                "sample."
            )

    def _grown(self, points: int, joins: Joins) -> tuple[list[Candidate], int]:
        parents, everyone = (
            {each.form.tobytes(): each for each in self.found[-1]},
            np.packbits(np.ones(points, bool)),
        )
        kept, tried = [], 0
        for tried, each in enumerate(extensions(parents, joins), 1):
            if each.narrow_by_vertices(parents, everyone) and (
                self.sampling or each.sizes.min() >= self.support
            ):
                kept.append(each)
            if tried % 256 == 0:
                self._check_room(len(kept), len(kept) * each.images.nbytes, tried)
        return kept, tried

    def _searched(self, candidates: list[Candidate], sample: Array, least: int) -> list[Candidate]:
        host, stage = (
            host_of(self.labelled, sample, self.is_induced, self.stop),
            f"Patterns of {len(self.found) + 1} vertices",
        )
        if self.is_induced:
            return matched(host, candidates, least, self.jobs, stage)
        live: dict[bytes, Candidate] = {}
        for _, group in groupby(
            sorted(candidates, key=lambda each: len(each.edges)), lambda each: len(each.edges)
        ):
            bounded = [each for each in group if each.narrow_by_edges(live)]
            live |= {
                each.form.tobytes(): each
                for each in matched(host, bounded, least, self.jobs, stage)
            }
        return list(live.values())

    def run(self) -> None:
        points = len(self.sample)
        joins: Joins = {}
        for size in range(1, self.max_size + 1):
            began, sample = time.perf_counter(), self.sample[:points]
            if size == 1:
                live, tried = self._labels(sample), len(self.labelled.labels)
                kinds = list(range(1, max(len(self.labelled.edge_labels), 1) + 1))
            else:
                live, tried = self._grown(points, joins)
                live, error = self._pruned(live, points, are_supersets=True)
                live = self._searched(live, sample, self._least(error, points))
            live, error = self._pruned(live, points, are_supersets=False)
            self._check_room(0, 0)
            if self.sampling and error >= self.frequency:
                raise StoppedError(
                    f"At {size} vertices the error, {error:.3g}, passes the threshold, so nothing "
                    "can be pruned. Take a sample of over "
                    f"{ceil(len(self.sample) * (error / self.frequency) ** 2):,}."
                )
            self.found.append(live)
            self.levels.append(
                Level(
                    size,
                    tried,
                    tried - len(live),
                    len(live),
                    points,
                    error,
                    time.perf_counter() - began,
                )
            )
            if not live:
                return
            if size == 1:
                joins = dict.fromkeys(
                    labels := [int(each.form[0, 0]) for each in live], dict.fromkeys(labels, kinds)
                )
            elif size == 2:
                joins = joins_of(live)
            points = int(self.sampling.alpha * points) if self.sampling else points
