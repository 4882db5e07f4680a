"""The predictors that place a row in a space of their own: kernels, neural nets and densities."""

from collections.abc import Callable

import numpy as np

from rowkin.arithmetic.algebra import (
    clip,
    equal,
    exp,
    join,
    log_sum_exp,
    lookup,
    maximum,
    minimum,
    row_sum,
    sigmoid,
    sqrt,
    take,
    total,
    where,
)
from rowkin.arithmetic.features import Continuous, Discrete, Feature, design_matrix
from rowkin.arithmetic.nodes import Band, Inexpressible, Interpolation, Lookup, Node
from rowkin.families import contrast
from rowkin.predictors.bayes import BayesRule, LinearBayes
from rowkin.predictors.densities import Kernels, Mixture
from rowkin.predictors.kernel import Coordinates, KernelMachine, NumberCoordinate
from rowkin.predictors.neural import EmbeddedInput, NeuralNetwork, RankedInput
from rowkin.prepare.normal_scores import NormalScores, NumberScore
from rowkin.records import Array

_ACTIVATIONS: dict[str, Callable[[Node], Node]] = {
    "relu": lambda x: maximum(x, 0),
    "elu": lambda x: maximum(x, 0) + (exp(minimum(x, 0)) - 1),
    "tanh": lambda x: 2 * sigmoid(2 * x) - 1,
    "silu": lambda x: x * sigmoid(x),
}


def _interpolated(feature: Continuous, knots: Array, heights: Array, if_gap: float = 0) -> Node:
    return where(feature.is_gap, if_gap, Interpolation(feature.number, knots, heights))


def _squared_distances(point: Node, others: Array) -> Node:
    return total([point @ (-2 * others.T), row_sum(point * point), np.sum(others**2, axis=1)])


def kernel_machine(machine: KernelMachine, features: list[Feature]) -> Node:
    point = join([_coordinates(each, features[each.index]) for each in machine.coordinates])
    distance = sqrt(maximum(_squared_distances(point, machine.points), 0))
    return machine.base + ((1 + distance) * exp(-distance)) @ machine.coefficients


def _coordinates(coordinates: Coordinates, feature: Feature) -> Node:
    if isinstance(feature, Discrete):
        return feature.tabulated(coordinates.of)
    if isinstance(coordinates, NumberCoordinate):
        return _interpolated(feature, coordinates.knots, coordinates.places)
    if coordinates.width > 1:
        # Only a category has several, so this one cannot be expressed.
        return feature.number * np.zeros(coordinates.width)
    return where(feature.is_gap, coordinates.size, 0)


def neural_network(network: NeuralNetwork, features: list[Feature]) -> Node:
    inputs = network.inputs
    numbers = []
    if inputs.design:
        numbers = [design_matrix(inputs.design, features)]
    elif inputs.ranked:
        numbers = [join([_rank(each, features[each.index]) for each in inputs.ranked])]
    ramped = [_ramps(each, inputs.pieces) for each in numbers]
    codes = [_embedding_rows(each, features[each.index]) for each in inputs.embedded]
    outputs = []
    for member in network.members:
        embedded = [_embedded(index, rows, member.embeddings) for index, rows in codes]
        hidden = join([*ramped, *embedded])
        for weights, bias in member.layers[:-1]:
            hidden = _ACTIVATIONS[network.activation](hidden @ weights + bias)
        weights, bias = member.layers[-1]
        outputs.append(hidden @ weights + bias)
    return network.base + total(outputs) * (network.scale / len(outputs))


def _rank(ranked: RankedInput, feature: Feature) -> Node:
    if isinstance(feature, Discrete):
        return feature.tabulated(ranked.ranks)
    return _interpolated(feature, ranked.knots, np.linspace(0, 1, len(ranked.knots)), 0.5)


def _ramps(ranks: Node, pieces: int) -> Node:
    if not pieces:
        return ranks
    repeated = take(ranks * pieces, np.repeat(range(ranks.width), pieces))
    return clip(repeated - np.tile(np.arange(pieces) + 0.5, ranks.width), -0.5, 0.5)


def _embedding_rows(embedded: EmbeddedInput, feature: Feature) -> tuple[Node, Array]:
    """An index, and the row of the table of embeddings that each of its values picks."""
    if isinstance(feature, Discrete):
        return feature.index, embedded.codes(feature.values)
    common = embedded.values
    n_common = len(common)
    rows = embedded.start + np.arange(n_common + 2)
    # The first common value that is not below the number, if there is one.
    position = Band(feature.number, None, common[:-1], closed_above=True)
    nearest = lookup(position, np.resize(common, position.size))
    index = where(equal(nearest, feature.number), position, n_common + 1) if n_common else None
    return where(feature.is_gap, n_common, index or feature.number * 0 + 1), rows


def _embedded(index: Node, rows: Array, embeddings: Array) -> Node:
    used, groups = np.unique(rows, return_inverse=True)
    return Lookup((index,), (groups,), embeddings[used].astype(float))


def _scores(scores: NormalScores, features: list[Feature]) -> Node:
    columns = []
    for part, feature in zip(scores.parts, features, strict=False):
        if isinstance(feature, Discrete):
            columns.append(feature.tabulated(part.of))
        elif isinstance(part, NumberScore):
            columns.append(_interpolated(feature, part.knots, part.scores))
        else:
            # Only a category has a score of levels, so this one cannot be expressed.
            columns.append(feature.number * np.zeros(part.width))
    return join(columns)


def linear_bayes(bayes: LinearBayes, features: list[Feature]) -> Node:
    return bayes.base + _scores(bayes.evidence.scores, features) @ bayes.slopes


def bayes_rule(bayes: BayesRule, features: list[Feature]) -> Node:
    evidence = bayes.evidence
    scores = _scores(evidence.scores, features)
    density = evidence.density
    if isinstance(density, Mixture):
        log_densities = _mixture(density, scores)
    elif isinstance(density, Kernels):
        log_densities = _kernels(density, scores)
    else:
        return Inexpressible("its density has no description as arithmetic", "Fit again.")
    log_likelihoods = evidence.inverse_temperature * log_densities + evidence.bias
    return bayes.base + log_likelihoods @ contrast(np.eye(log_densities.width))


def _mixture(mixture: Mixture, scores: Node) -> Node:
    roots = np.linalg.cholesky(mixture.covariances)
    whitened = [
        (scores - mean) @ np.tril(whitening).T
        for mean, whitening in zip(mixture.means, np.linalg.inv(roots), strict=True)
    ]
    squares = join([row_sum(each * each) for each in whitened])
    log_determinants = 2 * np.log(np.diagonal(roots, axis1=1, axis2=2)).sum(axis=1)
    normalisers = log_determinants + scores.width * np.log(2 * np.pi)
    shares = mixture.masses / np.bincount(mixture.labels, mixture.masses)[mixture.labels]
    log_components = np.log(shares) - normalisers / 2 - squares / 2
    of_class = [np.flatnonzero(mixture.labels == label) for label in range(mixture.classes)]
    return join([log_sum_exp(take(log_components, own)) for own in of_class])


def _kernels(kernels: Kernels, scores: Node) -> Node:
    scaled = scores / kernels.bandwidth
    normaliser = scores.width * np.log(2 * np.pi * kernels.bandwidth**2)
    log_sums = []
    for points, weights in zip(kernels.points, kernels.weights, strict=True):
        squares = _squared_distances(scaled, points / kernels.bandwidth)
        log_sums.append(log_sum_exp(np.log(weights / weights.sum()) - squares / 2))
    return join(log_sums) - normaliser / 2
