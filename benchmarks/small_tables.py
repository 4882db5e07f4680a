"""The default `fit` on small tables, beside common classifiers on the very same folds."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rowkin
from benchmarks.data import PEERS, SMALL_TABLES, from_r, shared
from benchmarks.measuring import command, row

with tempfile.TemporaryDirectory() as folder:
    seconds, _ = command("fit", shared("clinical/hcc.csv"), "--target", "Class", "--out", folder)
    auc = json.loads((Path(folder) / "results.json").read_text())["scores"]["auc"]
row(
    "HCC `fit`, whole command",
    f"{seconds:.1f} s, AUC {auc['value']:.3f} ({auc['low']:.3f} to {auc['high']:.3f})",
)

gaps = []
for package, name, target, drop in SMALL_TABLES:
    table = from_r(package, name, drop)
    study = rowkin.fit(table, target)
    peers = rowkin.fit(table, target, models=PEERS).leaderboard["auc"]
    ours = study.scores["auc"].value
    gaps.append(ours - peers.max())
    row(
        f"AUC on {name} ({len(table):,} rows)",
        f"{ours:.3f}",
        f"{peers.idxmax()}: {peers.max():.3f}",
    )
row("Mean AUC minus that of each table's best peer", f"{np.mean(gaps):+.4f}")

noise = []
for seed in range(10):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(800, 20))).assign(y=random.random(800) < 0.25)
    noise.append(rowkin.fit(table, "y").scores["auc"])
covered = sum(each.low <= 0.5 <= each.high for each in noise)
row(
    "AUC on ten tables of pure noise",
    f"mean {np.mean([each.value for each in noise]):.3f}; {covered} intervals hold 0.5",
)
