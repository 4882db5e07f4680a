"""90% intervals of default fits on hidden rows, beside MAPIE's around LightGBM.

None of these tables played a part in the design.
"""

import time
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from mapie import regression

import rowkin
from benchmarks.data import from_r
from benchmarks.measuring import row

LEVEL = 0.9
_MOST_LEARNED = 3_000
_MOST_HIDDEN = 20_000


@dataclass(frozen=True)
class Case:
    """`drop` holds the ids, and the columns that restate the target."""

    source: str
    target: str
    drop: tuple[str, ...] = ()
    options: dict = field(default_factory=lambda: {"task": "regression"})

    @property
    def name(self) -> str:
        return f"{self.source.partition('/')[2]}: {self.target}"

    def parts(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        table = from_r(*self.source.split("/"), self.drop).dropna(subset=self.target)
        table = table.sample(frac=1, random_state=0).reset_index(drop=True)
        n_learned = min(len(table) // 2, _MOST_LEARNED)
        return table[:n_learned], table[n_learned : n_learned + _MOST_HIDDEN]


AMOUNTS = (
    Case("AER/CPSSW8", "earnings"),
    Case("stevedata/gss_wages", "realrinc"),
    Case("wooldridge/k401ksubs", "nettfa"),
    Case("Ecdat/BudgetFood", "totexp", options={"family": "gamma"}),
    Case("Ecdat/MedExp", "med", options={"family": "tweedie"}),
    Case("Ecdat/Workinghours", "income"),
    Case("carData/SLID", "wages"),
    Case("ggplot2/txhousing", "volume", ("sales", "median", "date")),
)
OTHERS = (
    Case("COUNT/rwm5yr", "docvis", (), {"task": "count", "group": "id"}),
    Case("mosaicData/Births", "births", ("date",), {"task": "count"}),
    Case("Ecdat/HI", "whi", ("wght",), {"task": "classification"}),
    Case("Ecdat/Car", "choice", (), {"task": "classification"}),
    Case("carData/WVS", "poverty", (), {"order": ["Too Little", "About Right", "Too Much"]}),
)


def _fitted(case: Case, learned: pd.DataFrame, folder: Path) -> Path:
    path = folder / f"intervals of {case.source.partition('/')[2]}.rowkin"
    if path.exists():
        return path
    module = import_module("rowkin.api.fit")
    calibrate = module.with_study_intervals
    seconds = []

    def timed_calibration(*arguments):
        began = time.process_time()
        result = calibrate(*arguments)
        seconds.append(time.process_time() - began)
        return result

    began = time.process_time()
    with patch.object(module, "with_study_intervals", timed_calibration):
        study = rowkin.fit(learned, case.target, jobs=1, **case.options)
    row(f"{case.name}, calibrating", f"{seconds[0] / (time.process_time() - began):.2%} of the fit")
    study.save(path)
    return path


def _shares(is_covered: np.ndarray, prediction: np.ndarray) -> str:
    thirds = np.array_split(np.argsort(prediction, kind="stable"), 3)
    worst = min(is_covered[each].mean() for each in thirds)
    return f"covers {is_covered.mean():.1%}, worst third {worst:.1%}"


def _ours(case: Case, folder: Path) -> tuple[str, float]:
    learned, hidden = case.parts()
    predicted = rowkin.predict(_fitted(case, learned, folder), hidden, interval=LEVEL, jobs=1)
    actual = hidden[case.target]
    if "set" in predicted:
        sets = predicted["set"].str.split("|")
        is_covered = np.array([str(one) in each for one, each in zip(actual, sets, strict=True)])
        size = sets.str.len().mean()
        return (
            f"{_shares(is_covered, predicted.filter(regex='^p_').max(axis=1))}; {size:.2f} classes",
            size,
        )
    is_covered = actual.between(predicted["low"], predicted["high"]).to_numpy()
    width = (predicted["high"] - predicted["low"]).mean()
    return f"{_shares(is_covered, predicted['prediction'])}; width {width:,.4g}", width


def _mapie(case: Case) -> dict[str, tuple[str, float]]:
    """Each of its three methods, with LightGBM's defaults. No interval is let go below zero."""
    learned, hidden = case.parts()
    inputs = pd.concat([learned, hidden]).drop(columns=case.target)
    for name in inputs.select_dtypes(exclude="number"):
        inputs[name] = pd.factorize(inputs[name], sort=True)[0]
    X, later = np.split(inputs.to_numpy(float), [len(learned)])
    y, actual = learned[case.target].to_numpy(float), hidden[case.target].to_numpy(float)
    cut = len(y) * 3 // 4

    def booster(**options):
        return LGBMRegressor(verbosity=-1, n_jobs=1, **options)

    split = regression.SplitConformalRegressor(booster(), LEVEL, prefit=False)
    # MAPIE sets alpha itself, but needs it to be there.
    of_quantiles = booster(objective="quantile", alpha=0.5)
    quantile = regression.ConformalizedQuantileRegressor(of_quantiles, LEVEL)
    methods = {
        name: each.fit(X[:cut], y[:cut]).conformalize(X[cut:], y[cut:])
        for name, each in {"split": split, "quantile": quantile}.items()
    }
    methods["CV+"] = regression.CrossConformalRegressor(booster(), LEVEL).fit_conformalize(X, y)
    found = {}
    for name, method in methods.items():
        prediction, ends = method.predict_interval(later)
        low, high = ends[:, :, 0].T
        if y.min() >= 0:
            low = np.maximum(low, 0)
        found[name] = _shares((low <= actual) & (actual <= high), prediction), np.mean(high - low)
    return found


def main(folder: Path) -> None:
    ratios = []
    for case in AMOUNTS:
        ours, width = _ours(case, folder)
        theirs = _mapie(case)
        ratios.append({name: width / each for name, (_, each) in theirs.items()})
        for name, (shares, each) in theirs.items():
            row(case.name, ours, f"MAPIE {name}: {shares}", f"{width / each:.2f} of the width")
    for name, ratio in np.exp(np.log(pd.DataFrame(ratios)).mean()).items():
        row("Geometric mean", "", f"MAPIE {name}", f"{ratio:.2f} of the width")
    for case in OTHERS:
        row(case.name, _ours(case, folder)[0])
