"""What LightGBM is given: a family's objective, the shared options, and the features."""

from typing import Any

import numpy as np

from rowkin.families import Classes, Family, Gamma, Gaussian, Poisson, Tweedie
from rowkin.models.trees.library import lightgbm
from rowkin.models.trees.target_statistics import CodedFeatures
from rowkin.records import Array
from rowkin.runtime.parallel import count_jobs

# On more rows, growing trees anew for each control of a study would take longer than the study.
QUICK_UP_TO = 49_999
NO_DEPTH_LIMIT = -1

_OBJECTIVES = {
    Classes.name: "binary",
    Gamma.name: "gamma",
    Gaussian.name: "regression",
    Poisson.name: "poisson",
    Tweedie.name: "tweedie",
}
# A categorical split keeps a bit for each level, so later levels are treated as missing.
_MOST_LEVELS = 1_000
# Threads meet at every split, which pays only if each has many rows to sum.
_ROWS_A_THREAD = 20_000
# A small table gets a bin for each value, where LightGBM would put three rows in one.
_SMALL_TABLE = 1_000


def has_objective(family: Family) -> bool:
    """Whether LightGBM has this family's loss built in."""
    return family.name in _OBJECTIVES


def objective_options(family: Family) -> dict[str, Any]:
    if not has_objective(family):
        return {"objective": "none", "metric": "None", "num_class": family.n_outputs}
    if family.n_outputs > 1:
        return {"objective": "multiclass", "num_class": family.n_outputs}
    options: dict[str, Any] = {"objective": _OBJECTIVES[family.name]}
    if isinstance(family, Tweedie):
        options["tweedie_variance_power"] = family.power
    return options


def common_options(n_rows: int, *, leaf_rows: int, seed: int, jobs: int | None) -> dict[str, Any]:
    """The options of boosters and forests alike."""
    return {
        "verbosity": -1,
        "seed": seed,
        "num_threads": min(count_jobs(jobs), n_rows // _ROWS_A_THREAD + 1),
        # With these two, the trees do not depend on the number of threads.
        "deterministic": True,
        "force_col_wise": True,
        # The filter can drop every feature of a small table.
        "feature_pre_filter": False,
        "min_data_in_leaf": leaf_rows,
        "min_data_in_bin": 1 if n_rows < _SMALL_TABLE else 3,
        # LightGBM's own 100 rows for a group of levels would rule out most in a small table.
        "min_data_per_group": int(np.clip(n_rows // 50, 5, 100)),
    }


def without_late_levels(values: Array, categorical: Array) -> Array:
    if any((values[:, index] >= _MOST_LEVELS).any() for index in np.flatnonzero(categorical)):
        return np.where(categorical & (values >= _MOST_LEVELS), np.nan, values)
    return values


def binned_dataset(
    features: CodedFeatures, *, label: Array, weight: Array, options: dict[str, Any]
) -> lightgbm.Dataset:
    """The features, binned once for all the subsets that boosters then train on."""
    values = without_late_levels(features.values, features.categorical)
    categorical = np.flatnonzero(features.categorical).tolist()
    dataset = lightgbm.Dataset(
        values, label=label, weight=weight, categorical_feature=categorical, params=options
    )
    return dataset.construct()
