"""A stack of similarity measures, learned by hiding edges from the graph that describes them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rowkin.data.graphs import Graph
from rowkin.errors import DataError
from rowkin.families import Classes
from rowkin.models.base import Model
from rowkin.models.catalogue import model_named
from rowkin.network.measures import Measurer
from rowkin.network.pair_features import PairFeatures, ends_of, non_edges
from rowkin.outcome import Outcome
from rowkin.prepare.features import Features
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map
from rowkin.runtime.seeding import generator
from rowkin.tasks import Classification

CLASSIFIERS = ("boosted", "glm", "forest", "tables", "neural", "bayes")
_FOLDS = 10
_ENOUGH_EDGES = 30_000
_CANDIDATE_PAIRS = 1_500_000
_TRAINING_CANDIDATES = 900_000
Scorer = Callable[[Array], Array]


@dataclass(frozen=True)
class Recipe:
    """`negatives` is the number of non-edges for each edge in training."""

    inputs: Sequence[str]
    classifier: Any
    negatives: float
    length: int
    attributes: Array | None
    seed: int
    jobs: int | None

    def features(self, graph: Graph, jobs: int | None) -> PairFeatures:
        return PairFeatures(Measurer(graph, self.length, jobs), self.inputs, self.attributes)


def candidate_count(graph: Graph, k: int) -> int:
    return int(max(np.clip(_CANDIDATE_PAIRS // len(graph), 20, 160), 2 * k))


def _candidates(features: PairFeatures, sources: Array, count: int) -> tuple[Array, Array]:
    """Each source's candidates, and which of those places are filled."""
    nodes = features.measurer.best(sources, count, "candidates")[1]
    return nodes, nodes >= 0


@dataclass(frozen=True)
class LinkModel:
    """`anywhere` tells edges from pairs drawn at random; `nearby` tells them from near misses."""

    anywhere: Scorer
    nearby: Scorer
    negatives: Array

    @classmethod
    def learn(cls, graph: Graph, recipe: Recipe, *, ranking: bool) -> "LinkModel":
        """Each fold hides a tenth of the edges, and describes them by the rest of the graph."""
        random, keys = generator(recipe.seed, 1), graph.keys
        fold = random.permutation(len(keys)) % _FOLDS
        count = int(np.clip(np.ceil(_ENOUGH_EDGES * _FOLDS / len(keys)), 1, _FOLDS))
        negatives = non_edges(
            graph,
            int(recipe.negatives * min(len(keys) * count / _FOLDS, 2 * _ENOUGH_EDGES)) + count,
            random,
        )
        if len(negatives) < _FOLDS:
            raise DataError(
                "Nearly every pair of nodes is linked, so there is no missing link to learn from."
            )

        def examples(number: int) -> list[tuple[Features, Array]]:
            random, features = (
                generator(recipe.seed, 2, number),
                recipe.features(
                    graph.edge_subgraph(fold != number), recipe.jobs if count == 1 else 1
                ),
            )
            hidden = random.permutation(keys[fold == number])
            pairs = np.append(hidden[: 2 * _ENOUGH_EDGES], negatives[number::count])
            found = [
                (
                    features(*ends_of(pairs)),
                    np.arange(len(pairs)) < len(pairs) - len(negatives[number::count]),
                )
            ]
            if ranking:
                size = candidate_count(graph, 1)
                sources = random.permutation(np.unique(ends_of(hidden)))[
                    : _TRAINING_CANDIDATES // size // count * 2
                ]
                nodes, filled = _candidates(features, sources, size)
                first, second = sources[np.nonzero(filled)[0]], nodes[filled]
                is_edge = graph.has_edges(first, second)
                kept = is_edge | (random.random(len(first)) < 8 * (is_edge.mean() + 1e-3))
                found.append((features(first[kept], second[kept]), is_edge[kept]))
            return found

        sets = zip(
            *parallel_map(
                examples, range(count), jobs=recipe.jobs, stage="Describing hidden edges"
            ),
            strict=True,
        )
        scorers = parallel_map(
            lambda parts: _fit(parts, recipe), sets, jobs=recipe.jobs, stage="Learning"
        )
        return cls(
            scorers[0] or (lambda values: np.zeros(len(values))),
            scorers[-1] or scorers[0] or (lambda values: np.zeros(len(values))),
            negatives,
        )

    def score(
        self, features: PairFeatures, first: Array, second: Array, *, nearby: bool = False
    ) -> Array:
        """The chance of being an edge, at the share of edges that training saw."""
        side, scores = features.measurer.graph.side, []
        if not nearby:
            first, second = np.minimum(first, second), np.maximum(first, second)
        for part in blocks(len(first), 500_000):
            values = features(first[part], second[part]).values
            scores += parallel_map(
                self.nearby if nearby else self.anywhere,
                [values[rows] for rows in blocks(len(values), 16_384)],
                jobs=features.measurer.jobs,
            )
        return np.concatenate(scores) * (1 if side is None else side[first] != side[second])

    def best(self, features: PairFeatures, sources: Array, k: int) -> tuple[Array, Array]:
        """Each source's `k` best scores and non-neighbours, among those of a short walk."""
        nodes, filled = _candidates(features, sources, candidate_count(features.measurer.graph, k))
        scores = np.full(nodes.shape, -1.0)
        scores[filled] = self.score(
            features, sources[np.nonzero(filled)[0]], nodes[filled], nearby=True
        )
        order = np.argsort(-scores, 1, kind="stable")[:, :k]
        return np.take_along_axis(scores, order, 1), np.take_along_axis(nodes, order, 1)


def _fit(parts: Sequence[tuple[Features, Array]], recipe: Recipe) -> Scorer | None:
    """None if the examples are all of one kind."""
    features = Features(np.vstack([each.values for each, _ in parts]), parts[0][0].info)
    y, model = np.concatenate([y for _, y in parts]).astype(float), recipe.classifier
    if min(y.sum(), (1 - y).sum()) < 3:
        return None
    if isinstance(model, str):
        quick = (
            {"rounds": 160, "patience": None, "learning_rate": 0.06, "column_share": 0.4, "l2": 5.0}
            if model == "boosted"
            else {}
        )
        model = replace(model_named(model), **quick)  # type: ignore[arg-type]
    if not isinstance(model, Model):
        from sklearn.base import clone

        foreign = clone(model).fit(features.values, y)
        return lambda values: foreign.predict_proba(values)[:, 1]
    learned = replace(model, random_state=recipe.seed, n_jobs=1).learn(
        Features(features.values.astype(float), features.info),
        Outcome.of(y),
        Classification.of([0, 1]),
    )
    return lambda values: Classes().inverse_link(
        learned.predictor.linear_predictor(values.astype(float))
    )[:, 0]
