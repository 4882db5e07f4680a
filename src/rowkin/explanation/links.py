"""Why a pair of nodes got its score: Shapley values of a few reasons, on the log odds."""

import numpy as np
import pandas as pd

from rowkin.explanation.coalitions import PermutationSampler
from rowkin.explanation.exact import of_additive, of_trees
from rowkin.explanation.games import Game
from rowkin.network.links.classifier import Scorer
from rowkin.network.links.features import PairFeatures
from rowkin.network.links.model import PairScorer
from rowkin.predictors.base import Additive
from rowkin.predictors.trees import Trees
from rowkin.records import Array
from rowkin.runtime.parallel import blocks, parallel_map

BASE = "base"
# Features are held for so many pairs at once, and each thread explains so many at a time.
_PAIRS_PER_BLOCK = 100_000
_PAIRS_PER_TASK = 8_192
# Each draw costs two predictions for each reason. Any number of draws adds up to the score.
_DRAWS = 4
_REASONS_NAMED = 2
# A smaller share would be printed as zero.
_LEAST_SHARE_NAMED = 0.05


def link_shares(
    model: PairScorer, features: PairFeatures, first: Array, second: Array, seed: int
) -> pd.DataFrame:
    """A row for each pair: the `BASE`, and each reason's share. They add up to its log odds."""
    parts = []
    for block in blocks(len(first), _PAIRS_PER_BLOCK):
        values, reason_of_column = model.describe(features, first[block], second[block])
        player, reasons = pd.factorize(pd.Index(reason_of_column))
        parts += parallel_map(
            lambda task: _shapley_values(model.scorer, *task, seed),
            [(values[rows], player) for rows in blocks(len(values), _PAIRS_PER_TASK)],
            jobs=features.jobs,
        )
    shares = pd.DataFrame(np.vstack(parts), columns=[BASE, *reasons])
    for reason, correction in model.corrections(features.graph, first, second).items():
        if correction.any():
            shares[reason] = shares.get(reason, 0) + correction
    return shares


def in_words(shares: pd.DataFrame) -> pd.Series:
    """The largest few shares of each row of `link_shares`.

    >>> shares = pd.DataFrame({"base": [9.0], "paths": [0.5], "degrees": [-2.0], "position": [0.1]})
    >>> in_words(shares).tolist()
    ['degrees -2.0; paths +0.5']
    """
    own = shares.drop(columns=BASE)
    values = own.to_numpy()
    order = np.argsort(-np.abs(values), axis=1, kind="stable")[:, :_REASONS_NAMED]
    texts = [
        "; ".join(
            f"{name} {share:+.1f}"
            for name, share in zip(names, largest, strict=True)
            if abs(share) >= _LEAST_SHARE_NAMED
        )
        for names, largest in zip(
            own.columns.to_numpy(object)[order].tolist(),
            np.take_along_axis(values, order, axis=1).tolist(),
            strict=True,
        )
    ]
    return pd.Series(texts, index=shares.index, dtype="str").replace("", "nothing stands out")


def _shapley_values(scorer: Scorer, values: Array, player: Array, seed: int) -> Array:
    """The base, and then a column for each player. Exact for trees and for additive models."""
    values = values.astype(float)
    n_players = int(player.max()) + 1
    shares = np.zeros((len(values), n_players, 1))
    if isinstance(scorer.predictor, Trees):
        base = of_trees(scorer.predictor, values, player, shares)
    elif isinstance(scorer.predictor, Additive):
        base = of_additive(scorer.predictor, values, scorer.background, player, shares)
    else:
        game = Game(
            linear_predictor=lambda rows: scorer.log_odds(rows)[:, None],
            background=scorer.background,
            player=player,
            n_players=n_players,
        )
        base = game.linear_predictor(scorer.background).mean(axis=0)
        shares, _ = PermutationSampler(game, _DRAWS, seed).estimate(values)
    return np.column_stack([np.full(len(values), base[0]), shares[..., 0]])
