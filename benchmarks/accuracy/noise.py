"""What the default `fit` reports on tables whose target is a coin flip.

python -m benchmarks.accuracy.noise [TABLES]
"""

import sys

import numpy as np
import pandas as pd

import rowkin
from benchmarks.measuring import row

# Enough for boosted trees and the kernel model, and too many for the folds to be repeated.
ROWS = 460


def main(n_tables: int = 60) -> None:
    aucs = []
    n_claimed = 0
    for seed in range(n_tables):
        random = np.random.default_rng(seed)
        table = pd.DataFrame(random.normal(size=(ROWS, 6))).assign(y=random.random(ROWS) < 0.3)
        study = rowkin.fit(table, "y", jobs=1)
        aucs.append(study.scores["auc"])
        n_claimed += study.gain.low > 0
    values = pd.Series([each.value for each in aucs])
    n_covered = sum(each.low <= 0.5 <= each.high for each in aucs)
    row(
        f"AUC on {n_tables} tables of noise",
        f"{values.mean():.4f} ± {values.sem():.4f}; {n_covered} intervals hold 0.5; a gain is "
        f"claimed on {n_claimed}",
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
