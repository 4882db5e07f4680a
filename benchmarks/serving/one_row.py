"""`predict_row` on default fits, beside LightGBM's own booster on a frame of one row."""

import time
from pathlib import Path

import lightgbm
import pandas as pd

import rowkin
from benchmarks.data import with_categories
from benchmarks.exports.tables import CASES
from benchmarks.measuring import row

_ROWS = 200
_REPEATS = 5


def _microseconds(predict, rows) -> float:
    began = time.process_time()
    for each in rows:
        predict(each)
    return 1e6 * (time.process_time() - began) / len(rows)


def main(folder: Path) -> None:
    for case in CASES:
        path = case.fitted(folder)
        model = rowkin.load(path)
        table = pd.read_parquet(path.with_suffix(".parquet"))
        inputs = with_categories(table[model.schema.names]).astype(dict.fromkeys(case.dates, int))
        target = pd.factorize(table[case.target], sort=True)[0]
        # One output of 100 trees, whatever the task, is the quickest that it would be.
        booster = lightgbm.LGBMRegressor(verbosity=-1, n_jobs=1).fit(inputs, target).booster_
        frames = [inputs.iloc[[number]] for number in range(_ROWS)]
        mappings = table.head(_ROWS).to_dict("records")
        model.predict_row(mappings[0])
        pairs = [
            (_microseconds(model.predict_row, mappings), _microseconds(booster.predict, frames))
            for _ in range(_REPEATS)
        ]
        ours, theirs = map(min, zip(*pairs, strict=True))
        measure = f"{case.name}: one row by {model.chosen}"
        row(
            measure,
            f"{ours:.0f} µs",
            f"LightGBM: {theirs:.0f} µs",
            f"{theirs / ours:.1f} times as fast",
        )
