"""A random forest, grown by LightGBM and averaged on the link scale."""

from dataclasses import dataclass

import lightgbm
import numpy as np
from msgspec import structs

from rowkin.families import Classes, Family
from rowkin.models.base import Capabilities, FitResult, Model
from rowkin.models.estimators import Classifier, Regressor
from rowkin.models.lightgbm_trees import QUICK_UP_TO, common_options, dataset, flatten
from rowkin.models.stacking import fit_stacking_weights
from rowkin.outcome import Outcome
from rowkin.predictors.trees import Trees
from rowkin.prepare.features import Feature, Features
from rowkin.records import Array
from rowkin.scoring.splits import Split, holdouts
from rowkin.tasks import Task

_PARTS = 5


@dataclass(kw_only=True, repr=False, eq=False)
class Forest(Model):
    """A random forest.

    Each leaf holds the link of its mean, drawn towards the overall mean, so that trees add up on
    the link scale. Each fifth of the trees leaves out a fifth of the rows, on which one factor
    calibrates the whole.

    Parameters
    ----------
    trees
        How many trees to grow; with several classes, to share among them. By default 250, and half
        as many for a table of over 50,000 cells.
    leaf_rows
        The fewest rows in a leaf. By default it grows with the rows.
    max_depth
        The greatest depth of a tree.
    column_share
        The share of the features tried at each split. By default one over the square root of
        their number for classes, and otherwise a third, or twice that root if it is less.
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
        family = task.family
        outcome, shift, scale = family.standardise(outcome)
        everyone = np.arange(len(outcome))
        splits = holdouts(outcome, task, n_splits=_PARTS, n_folds=_PARTS, seed=self._seed) or [
            Split(everyone, everyone)
        ]
        texts = self._grow(features, outcome, family, splits)
        held = np.empty((len(outcome), family.n_outputs))
        for split, part in zip(splits, texts, strict=True):
            held[split.held] = _average([part], outcome, family).linear_predictor(
                features.values[split.held]
            )
        base, (factor,) = fit_stacking_weights([held], outcome, family, prior_precision=2)
        trees = _average(texts, outcome, family)
        trees = structs.replace(
            trees, base=shift + scale * base, value=scale * factor * trees.value
        )
        return FitResult(trees)

    def _grow(
        self, features: Features, outcome: Outcome, family: Family, splits: list[Split]
    ) -> list[list[str]]:
        """For each split, a forest of each output as model text."""
        least = 2 if isinstance(family, Classes) else 3
        leaf_rows = self.leaf_rows or max(least, len(outcome) // 700)
        width, is_small = len(features.info), features.values.size <= 50_000
        share = self.column_share or max(
            width**-0.5, 0 if isinstance(family, Classes) else min(1 / 3, 2 * width**-0.5)
        )
        # LightGBM sums up all of a tree's features at every split, so a wide table's trees get
        # fewer.
        of_tree = min(max(2 * share, 50 / width), 1)
        options = common_options(features, self._seed, self.n_jobs, leaf_rows) | {
            "boosting": "rf",
            "objective": "regression",
            "metric": "None",
            "bagging_fraction": 0.8,
            "bagging_freq": 1,
            "feature_fraction": of_tree,
            "feature_fraction_bynode": share / of_tree,
            "num_leaves": int(np.clip(len(outcome) // leaf_rows // 2, 4, 256)),
            "max_depth": self.max_depth or -1,
            "max_bin": 63 if is_small else 31,
            "max_cat_to_onehot": 8,
        }
        observed = family.observed(outcome)
        data = dataset(features, observed[:, 0], outcome.volume, options)
        rounds = -(
            -(self.trees or (250 if is_small else 125))
            // len(splits)
            // min(family.n_outputs, 4 + family.n_outputs // 8)
        )
        texts: list[list[str]] = []
        for number, split in enumerate(splits):
            rows = data.subset(split.train).construct()
            texts.append([])
            for label in observed[split.train].T:
                booster = lightgbm.Booster(
                    options | {"seed": self._seed + number}, rows.set_label(label)
                )
                for _ in range(rounds):
                    booster.update()
                texts[-1].append(booster.model_to_string())
        return texts


def _average(texts: list[list[str]], outcome: Outcome, family: Family) -> Trees:
    """The mean, for each output, of its trees' links."""
    overall = family.inverse_link(family.null_predictor(outcome)[None])[0]
    # One imagined event keeps an empty leaf's link finite. A plain mean needs none.
    events = overall * outcome.volume.mean()
    rarer = np.minimum(overall, 1 - overall) if isinstance(family, Classes) else events
    prior_rows = 0 * overall if not family.scale.is_multiplicative else np.maximum(0.5 / rarer, 1)
    outputs = [output for part in texts for output in range(len(part))]
    trees, output = flatten(
        [text for part in texts for text in part], np.zeros(len(overall)), outputs
    )
    rate: Array = (trees.cover * trees.value + (prior_rows * overall)[output]) / (
        trees.cover + prior_rows[output]
    )
    return structs.replace(trees, value=family.link(rate) / np.bincount(trees.outputs)[output])


@dataclass(kw_only=True, repr=False, eq=False)
class ForestRegressor(Regressor, Forest):
    """A random forest for counts and amounts. `Forest` lists the options."""


class ForestClassifier(Classifier, Forest):
    """A random forest for classes. `Forest` lists the options."""
