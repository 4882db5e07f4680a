"""The sample of vertices that mining tests: how large it must be, and the error that it leaves."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, log2

from rowkin.errors import OptionError
from rowkin.mining.bounds import (
    empirical_vc_dimension,
    error_bound,
    sample_size_for,
    union_complexity,
)
from rowkin.mining.candidates import Candidate
from rowkin.options.mining import MAX_CANDIDATES, Bound, SubgraphOptions
from rowkin.records import Array

# Before the search the number of orbits is unknown, so the smallest useful sample rests on a guess.
# It enters only through its logarithm, and the search checks the true error at each size.
_GUESSED_ORBIT_GROWTH = 4
_MAX_GUESSED_ORBITS = 1_000


@dataclass(frozen=True)
class Sampling:
    """A sample of `size` vertices, which shrinks by `alpha` with each size of pattern."""

    size: int
    alpha: float
    delta: float
    bound: Bound

    def error(
        self, candidates: Sequence[Candidate], n_points: int, n_levels: int, *, are_supersets: bool
    ) -> float:
        """The bound on every orbit's frequency at one level. The levels share `delta` evenly."""
        complexity: float
        if self.bound == "vc":
            complexity = _vc_dimension(candidates, are_supersets=are_supersets)
        else:
            complexity = union_complexity(sum(len(each.representatives) for each in candidates))
        return error_bound(n_points, complexity, self.delta / n_levels)


def plan_sampling(
    options: SubgraphOptions, n_vertices: int, min_frequency: float
) -> Sampling | None:
    """None for exact mining, which a sample of the whole graph calls for."""
    if options.error is not None:
        # An error near the threshold would prune next to nothing.
        error = min(options.error, min_frequency / 2)
        size = _first_sample_size(options, error, _greatest_complexity(options))
    elif options.sample is not None:
        size = options.sample
    else:
        return None
    # As in MaNIACS, the VC bound keeps its error even when the sample is the whole graph.
    largest = n_vertices if options.bound == "vc" else n_vertices - 1
    if size > largest:
        return None
    needed = _first_sample_size(options, min_frequency, _guessed_complexity(options))
    if size < needed:
        advice = ", more than the graph has, so mine exactly" if needed >= n_vertices else ""
        raise OptionError(
            f"A sample of {size:,} is too small to prune anything at this threshold. It takes at "
            f"least {needed:,} vertices{advice}."
        )
    return Sampling(size=size, alpha=options.alpha, delta=options.delta, bound=options.bound)


def _first_sample_size(options: SubgraphOptions, error: float, complexity: float) -> int:
    """The sample that still gives this error once it has shrunk to the last level."""
    last_size = sample_size_for(error, complexity, options.delta / options.n_levels)
    shrinkage = options.alpha ** (options.n_levels - 1)
    # Each level rounds its sample down, which can lose one more vertex.
    return ceil((last_size + options.n_levels) / shrinkage)


def _greatest_complexity(options: SubgraphOptions) -> float:
    """That of as many orbits as the search allows. Q sets shatter at most log2(Q) points."""
    n_orbits = MAX_CANDIDATES * options.n_levels
    return log2(n_orbits) if options.bound == "vc" else union_complexity(n_orbits)


def _guessed_complexity(options: SubgraphOptions) -> float:
    if options.bound == "vc":
        return options.n_levels
    return union_complexity(min(_GUESSED_ORBIT_GROWTH**options.n_levels, _MAX_GUESSED_ORBITS))


def _vc_dimension(candidates: Sequence[Candidate], *, are_supersets: bool) -> int:
    """An image holds vertices of one label, and so does any set that the images shatter."""
    images_by_label: dict[int, list[Array]] = defaultdict(list)
    for candidate in candidates:
        for vertex in candidate.representatives:
            label = int(candidate.form[vertex, vertex])
            images_by_label[label].append(candidate.images[vertex])
    dimensions = [
        empirical_vc_dimension(images, are_supersets=are_supersets)
        for images in images_by_label.values()
    ]
    return max(dimensions, default=0)
