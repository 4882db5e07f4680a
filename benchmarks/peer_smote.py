"""imbalanced-learn's SMOTE, run by the Python that ROWKIN_PEER_PYTHON names.

That library needs an older scikit-learn than rowkin's benchmarks have.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measuring import timed

LABEL = "the label"


def oversampled_by_peer(X, y):
    """The peer's seconds, and the rows and labels with the synthetic ones at the end."""
    if "ROWKIN_PEER_PYTHON" not in os.environ:
        sys.exit("Set ROWKIN_PEER_PYTHON to a Python with the peers; see docs/benchmarks.md.")
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "rows.parquet"
        X.assign(**{LABEL: y}).to_parquet(path, index=False)
        line = [os.environ["ROWKIN_PEER_PYTHON"], "-m", __name__, path]
        seconds = float(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)
        grown = pd.read_parquet(path)
    labels = grown.pop(LABEL)
    return seconds, grown, labels


def oversample_in_place(path):
    from imblearn.over_sampling import SMOTE, SMOTENC

    X = pd.read_parquet(path)
    y = X.pop(LABEL)
    has_categories = any(X.dtypes == "category")
    sampler = SMOTENC("auto", random_state=0) if has_categories else SMOTE(random_state=0)
    seconds, (grown, labels) = timed(lambda: sampler.fit_resample(X, y), 2)
    grown.assign(**{LABEL: labels}).to_parquet(path, index=False)
    print(seconds)


if __name__ == "__main__":
    oversample_in_place(sys.argv[1])
