"""`rowkin audit`: its speed, its false alarms on public tables, and the synthetic rows it finds."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rowkin
from benchmarks.data import RISKS, SMALL_TABLES, french, from_r, reference_lightgbm, shared
from benchmarks.measuring import command, row, timed
from benchmarks.peer_smote import oversampled_by_peer

learn = french()[0]
reference, _ = timed(
    lambda: reference_lightgbm(learn[RISKS], learn["ClaimNb"], learn["Exposure"]), 2
)
path = shared("claims/freMTPL2freq.csv.gz")
with tempfile.TemporaryDirectory() as name:
    options = ["--target", "ClaimNb", "--exposure", "Exposure", "--out", name]
    seconds, memory = min(command("audit", path, *options) for _ in range(2))
    row(
        "French `audit`, whole command",
        f"{seconds:.1f} s, {memory:.2f} GB",
        f"one LightGBM fit: {reference:.1f} s",
        f"{seconds / reference:.2f} times as long",
    )
    policies = pd.read_csv(path)
    copies = [
        policies.assign(IDpol=policies["IDpol"] + 10**7 * k, Density=policies["Density"] + k)
        for k in range(10)
    ]
    pd.concat(copies).to_csv(Path(name) / "ten.csv", index=False)
    del copies
    row(
        "The same at ten times the rows",
        "{:.1f} s, {:.2f} GB".format(*command("audit", Path(name) / "ten.csv", *options)),
    )

ALARMS = ("identifier", "reveals_target", "follow_up_time", "synthetic_rows", "mixed_units")
MORE = [
    ("ISLR", "College", "Private", []),
    ("AER", "HMDA", "deny", []),
    ("modeldata", "credit_data", "Status", []),
    ("modeldata", "mlc_churn", "churn", []),
    ("modeldata", "cells", "class", []),
]
alarms, recalls, false = 0, [], []
for package, name, target, drop in SMALL_TABLES + MORE:
    table = from_r(package, name, drop)
    alarms += sum(each.kind in ALARMS for each in rowkin.audit(table, target).findings)
    X, y = (
        table.dropna().drop(columns=target).select_dtypes("number").astype(float),
        table.dropna()[target],
    )
    _, grown, labels = oversampled_by_peer(X, y)
    mixed = grown.round(3).copy().assign(y=labels).sample(frac=1, random_state=0)
    made = rowkin.audit(mixed, "y").synthetic
    is_made = mixed.index[[] if made is None else made["row"] - 1] >= len(X)
    recalls.append(is_made.sum() / (len(grown) - len(X)))
    false.append((~is_made).sum() / len(X))
row(f"Identifier, giveaway, synthetic or unit findings on {len(recalls)} clean tables", alarms)
row(
    "SMOTE rows found in them, shuffled and at 3 decimals",
    f"mean {np.mean(recalls):.1%}, least {min(recalls):.1%}; {np.mean(false):.2%} of real rows",
)
