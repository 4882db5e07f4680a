"""Opinions in ten years of r/politics (Monti, De Francisci Morales and Bonchi, 2020).

Run it with the folder that holds interactions, actions and action_scores, each as .csv.gz.
"""

import sys
from pathlib import Path

import pandas as pd

import rowkin

folder = Path(sys.argv[1])
votes = pd.read_csv(folder / "action_scores.csv.gz")
votes["score"] = (votes["sum_p"] + votes["sum_n"]) / (votes["count_p"] + votes["count_n"])
for name, anchors in (("free", {}), ("anchored", {"democrats": -1, "Republican": 1})):
    found = rowkin.learn(
        "opinions",
        folder / "interactions.csv.gz",
        actions=folder / "actions.csv.gz",
        scores=votes.dropna(),
        anchors=anchors,
    )
    print(
        rowkin.write(found, f"reddit-{name}"), *(each.message for each in found.findings), sep="\n"
    )
    print(
        "From left to right:",
        ", ".join(found.tables["positions"].sort_values("position")["action"]),
    )
