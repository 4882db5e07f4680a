"""The simple rules that a link model must beat."""

from rowkin.network.links.features import PairFeatures
from rowkin.network.links.measures import MEASURES, Measures, Rankings
from rowkin.network.links.model import rank_candidates
from rowkin.records import Array


def baseline_scores(features: PairFeatures, first: Array, second: Array) -> dict[str, Array]:
    """Each single measure, and the rules that suit a graph with direction or repeats."""
    scores = _plain_measures(features).score(first, second, MEASURES)
    if features.graph.is_directed:
        scores["shared_targets"] = features.direction.shared_targets(first, second)
        scores["reciprocity"] = features.graph.has_links(second, first).astype(float)
    if features.do_links_recur:
        scores |= features.history.rules(first, second)
    return scores


def baseline_lists(features: PairFeatures, sources: Array, k: int) -> dict[str, Rankings]:
    """With direction or repeats, each rule orders the model's candidates, and else all nodes."""
    if not (features.graph.is_directed or features.do_links_recur):
        measures = _plain_measures(features)
        return {name: measures.top(sources, k, name) for name in MEASURES}
    return rank_candidates(
        features, sources, k, lambda first, second: baseline_scores(features, first, second)
    )


def _plain_measures(features: PairFeatures) -> Measures:
    """As `similarity` gives them: they follow direction, and know nothing of time."""
    return Measures(features.graph, features.walk_length, features.jobs)
