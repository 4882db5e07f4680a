"""A random forest, grown by LightGBM and averaged on the link scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from msgspec import structs

from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.stacking import fit_stacking_weights
from rowkin.models.trees.inputs import NO_DEPTH_LIMIT, QUICK_UP_TO, binned_dataset, common_options
from rowkin.models.trees.library import lightgbm
from rowkin.models.trees.model_text import parse_trees
from rowkin.models.trees.rounds import add_rounds
from rowkin.models.trees.target_statistics import CodedFeatures
from rowkin.outcome import Outcome
from rowkin.predictors.trees import Trees
from rowkin.prepare.features import Feature, Features, renumbered
from rowkin.records import Array
from rowkin.scoring.splits import Split, holdouts
from rowkin.tasks import Task

# Every row gets a held-out prediction, while each tree still sees most rows.
_N_FOLDS = 5
# Up to this many cells, twice the bins cost little time.
_SMALL_TABLE_CELLS = 50_000
# Sampling without replacement: 0.8 of a fold's 0.8 is about the 63% that a bootstrap holds.
_ROW_SHARE = 0.8
# Keeps the calibrating factor from following the noise of a small table.
_FACTOR_PRIOR_PRECISION = 2
# Jeffreys' half an event keeps the link of a leaf with none finite.
_PRIOR_EVENTS = 0.5

# The trees of one fold: LightGBM's model text for each output.
_FoldForest = list[str]


@dataclass(kw_only=True, repr=False, eq=False)
class Forest(Model):
    """A random forest.

    Each leaf holds the link of its mean, drawn towards the overall mean, so that the trees add up
    on the link scale::

        f(x) = a + b * mean over trees of link((n * leaf_mean + k * overall_mean) / (n + k))

    Here ``n`` counts the rows in the leaf of ``x``, and ``k`` rows hold half an event, or are one
    row if that is more. On the identity link, ``k`` is 0. Each fifth of the trees leaves out a
    fifth of the rows, and those held-out predictions calibrate ``a`` and ``b``.

    Parameters
    ----------
    trees
        How many trees to grow; with several classes, to share among them. By default 250, and half
        as many on a table of over 50,000 cells.
    leaf_rows
        The fewest rows in a leaf. By default it grows with the rows.
    max_depth
        The greatest depth of a tree. By default there is no limit.
    column_share
        The share of the features tried at each split. By default one over the square root of
        their number for classes, and otherwise a third, or twice that root if it is less.

    References
    ----------
    Breiman (2001), "Random forests", Machine Learning 45(1).
    """

    trees: int | None = None
    leaf_rows: int | None = None
    max_depth: int | None = None
    column_share: float | None = None

    @property
    def capabilities(self) -> Capabilities:
        return Capabilities(is_seeded=True, quick_up_to=QUICK_UP_TO)

    def check(self, info: tuple[Feature, ...], task: Task) -> None:
        self.require_shares("column_share")
        self.require_counts("trees", "leaf_rows", "max_depth")

    def _learn(self, features: Features, outcome: Outcome, task: Task) -> FitResult:
        features, indices = features.shortlist()
        family = task.family
        outcome, shift, scale = family.standardise(outcome)
        if not family.has_free_dispersion:
            # A count has no units, but its exposure has, and LightGBM's least leaf is a weight.
            unit = np.average(outcome.exposure, weights=outcome.weight)
            outcome = replace(outcome, exposure=outcome.exposure / unit)
            shift -= np.log(unit)
        splits = holdouts(outcome, task, n_splits=_N_FOLDS, n_folds=_N_FOLDS, seed=self._seed)
        if not splits:
            every_row = np.arange(len(outcome))
            splits = [Split(train=every_row, held=every_row)]
        forests = self._grow(features, outcome, task, splits)

        out_of_fold = np.empty((len(outcome), family.n_outputs))
        for split, forest in zip(splits, forests, strict=True):
            trees = _averaged([forest], outcome, task)
            out_of_fold[split.held] = trees.linear_predictor(features.values[split.held])
        base, (factor,) = fit_stacking_weights(
            [out_of_fold], outcome, family, prior_precision=_FACTOR_PRIOR_PRECISION
        )

        trees = _averaged(forests, outcome, task)
        return FitResult(
            structs.replace(
                trees,
                base=shift + scale * base,
                binnings=renumbered(trees.binnings, indices),
                value=scale * factor * trees.value,
            )
        )

    def _grow(
        self, features: Features, outcome: Outcome, task: Task, splits: Sequence[Split]
    ) -> list[_FoldForest]:
        """Regression trees on each split's training rows, for each output apart."""
        options = self._lightgbm_options(features, task)
        observed = task.family.observed(outcome)
        dataset = binned_dataset(
            CodedFeatures.unchanged(features),
            label=observed[:, 0],
            weight=outcome.volume,
            options=options,
        )
        n_trees = self._trees_a_booster(features, len(splits), task.family.n_outputs)
        forests = []
        for number, split in enumerate(splits):
            training = dataset.subset(split.train).construct()
            own_options = options | {"seed": self._seed + number}
            forest = []
            for label in observed[split.train].T:
                booster = lightgbm.Booster(own_options, training.set_label(label))
                add_rounds(booster, n_trees)
                forest.append(booster.model_to_string())
            forests.append(forest)
        return forests

    def _trees_a_booster(self, features: Features, n_splits: int, n_outputs: int) -> int:
        total = self.trees or (250 if _is_small(features) else 125)
        # An equal share would leave each of many classes too few trees to average.
        n_shares = min(n_outputs, 4 + n_outputs // 8)
        return math.ceil(total / (n_splits * n_shares))

    def _lightgbm_options(self, features: Features, task: Task) -> dict[str, Any]:
        n_rows, n_features = features.values.shape
        leaf_rows = self.leaf_rows or _default_leaf_rows(n_rows, task)
        split_share = self.column_share or _default_column_share(n_features, task)
        # LightGBM sums up all of a tree's features at every split, so beyond fifty features a tree
        # gets only twice as many as a split tries.
        tree_share = min(max(2 * split_share, 50 / n_features), 1)
        return {
            **common_options(n_rows, leaf_rows=leaf_rows, seed=self._seed, jobs=self.n_jobs),
            "boosting": "rf",
            "objective": "regression",
            "metric": "None",
            "bagging_fraction": _ROW_SHARE,
            "bagging_freq": 1,
            "feature_fraction": tree_share,
            "feature_fraction_bynode": split_share / tree_share,
            # About as many as the rows can fill. The cap bounds the time to grow and to explain.
            "num_leaves": int(np.clip(n_rows // leaf_rows // 2, 4, 256)),
            "max_depth": self.max_depth or NO_DEPTH_LIMIT,
            # Small leaves spend their time on scanning bins, and averaging smooths coarse ones.
            "max_bin": 63 if _is_small(features) else 31,
            # Splits of one level against the rest need no least size for a group of levels.
            "max_cat_to_onehot": 8,
        }


def _is_small(features: Features) -> bool:
    return features.values.size <= _SMALL_TABLE_CELLS


def _default_leaf_rows(n_rows: int, task: Task) -> int:
    """Nearly full-grown trees on a small table, and a few hundred leaves on a larger one."""
    if task.classes:
        fewest = 2
    elif task.family.has_free_dispersion:
        fewest = 3
    else:
        # A count tells less in each row than an amount does, and is mostly zero.
        fewest = 10
    return max(fewest, n_rows // 700)


def _default_column_share(n_features: int, task: Task) -> float:
    """The customary root for classes and third for numbers. A wide table gets less, for speed."""
    root_share = n_features**-0.5
    if task.classes:
        return root_share
    return max(root_share, min(1 / 3, 2 * root_share))


def _averaged(forests: Sequence[_FoldForest], outcome: Outcome, task: Task) -> Trees:
    """The mean, for each output, of the links of its trees' leaves."""
    family = task.family
    trees, output_of_leaf = parse_trees(
        [text for forest in forests for text in forest],
        base=np.zeros(family.n_outputs),
        output_of_booster=[output for forest in forests for output in range(len(forest))],
    )
    overall_mean = family.inverse_link(family.null_predictor(outcome)[None])[0]
    prior_rows = _prior_rows(overall_mean, outcome, task)
    prior_total = prior_rows * overall_mean

    leaf_total = trees.cover * trees.value + prior_total[output_of_leaf]
    leaf_mean = leaf_total / (trees.cover + prior_rows[output_of_leaf])
    n_trees = np.bincount(trees.outputs)
    return structs.replace(trees, value=family.link(leaf_mean) / n_trees[output_of_leaf])


def _prior_rows(overall_mean: Array, outcome: Outcome, task: Task) -> Array:
    """For each output, how many rows at the overall mean are imagined in every leaf."""
    if not task.family.scale.is_multiplicative:
        return np.zeros_like(overall_mean)
    if task.classes:
        events_a_row = np.minimum(overall_mean, 1 - overall_mean)
    else:
        events_a_row = overall_mean * outcome.volume.mean()
    return np.maximum(_PRIOR_EVENTS / events_a_row, 1)


@dataclass(kw_only=True, repr=False, eq=False)
class ForestRegressor(Regressor, Forest):
    """A random forest for counts and amounts."""


class ForestClassifier(Classifier, Forest):
    """A random forest for classes."""
