"""The support that patterns would have by chance, in shuffled graphs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from rowkin.mining.candidates import Candidate, by_key, full_image, single_vertex
from rowkin.mining.levels import Search
from rowkin.mining.matching import StoppedError
from rowkin.mining.nulls import Null, null_of, shuffler
from rowkin.mining.significance import FEWEST_SHUFFLES, adjusted_p_values
from rowkin.records import Array
from rowkin.runtime.progress import announce


@dataclass(frozen=True, kw_only=True)
class Shuffles:
    """For each pattern, its mean support in `count` shuffled graphs, and its p-value if tested."""

    null: Null
    count: int
    means: Array
    p_values: Array | None


def compare_with_shuffles(
    search: Search, patterns: Sequence[Candidate], *, count: int, seed: int
) -> Shuffles:
    """Compare all a search's patterns, and test them if enough shuffles can be mined."""
    shuffled = shuffler(search.labelled, seed)
    search = replace(search, is_quiet=True)

    def shuffled_searches(stage: str) -> Iterator[Search]:
        for number in range(count):
            announce(stage, number, count)
            yield replace(search, labelled=shuffled(number), found=[], levels=[])

    family, is_frequent = list(patterns), None
    if count >= FEWEST_SHUFFLES and search.is_finished:
        try:
            family, is_frequent = _frequent_in_any(patterns, shuffled_searches("Mining shuffles"))
        except StoppedError:
            # A shuffle that passes the limits costs only the test.
            if search.stop[0]:
                raise
    searches = shuffled_searches("Finding supports in the shuffles")
    supports = np.array([_supports(each, family) for each in searches])
    own = slice(len(patterns))
    p_values = None
    if is_frequent is not None:
        all_supports = np.vstack([_supports(search, family), supports])
        p_values = adjusted_p_values(all_supports, is_frequent)[own]
    n_tested = np.array([search.levels[each.size - 1].sample for each in patterns])
    means = supports[:, own].mean(axis=0) * (len(search.labelled.graph) / n_tested)
    return Shuffles(null=null_of(search.labelled), count=count, means=means, p_values=p_values)


def _frequent_in_any(
    patterns: Sequence[Candidate], searches: Iterable[Search]
) -> tuple[list[Candidate], Array]:
    """These patterns, then those that only other searches find; and which ones each search has."""
    family = by_key(patterns)
    found_keys = [set(family)]
    for search in searches:
        search.run()
        found = by_key(chain.from_iterable(search.found))
        found_keys.append(set(found))
        family |= {key: each.unmatched() for key, each in found.items() if key not in family}
        n_bits = sum(each.size for each in family.values()) * len(search.sample)
        search.check_limits(n_kept=len(family), new_bytes=n_bits // 8)
    return list(family.values()), np.array([[key in keys for key in family] for keys in found_keys])


def _supports(search: Search, patterns: Sequence[Candidate]) -> list[int]:
    """Match patterns with no threshold, so that each gets its support. They include all parents."""
    supports: dict[bytes, int] = {}
    matched: list[Candidate] = []
    for size in range(1, max(each.size for each in patterns) + 1):
        sample = search.sample_for(size)
        parents = by_key(matched)
        matched = [each.unmatched() for each in patterns if each.size == size]
        if size == 1:
            matched = [single_vertex(search.labelled, sample, each.form[0, 0]) for each in matched]
        else:
            everything = full_image(len(sample))
            for each in matched:
                each.bound_by_parents(parents, everything)
            matched = search.match(matched, sample, min_count=0)
        supports |= {each.key: each.support for each in matched}
    return [supports[each.key] for each in patterns]
