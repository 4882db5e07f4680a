"""The whole revise command on the French motor policies, beside one fit of LightGBM."""

import tempfile
from pathlib import Path

import pandas as pd

import rowkin
from benchmarks.data import RISKS, french, reference_lightgbm
from benchmarks.measuring import command, race, timed


def edited(lookup):
    """Two factors imposed, and two bands merged."""
    is_age = lookup["table"] == "DrivAge"
    lookup.loc[is_age & (lookup["cell"] == 1), "factor"] *= 1.2
    lookup.loc[is_age & (lookup["cell"] == 4), "cell"] = 3
    lookup.loc[(lookup["table"] == "Region") & (lookup["level"] == "R11"), "factor"] *= 1.2
    return lookup


learn, test = french()
reference, _ = timed(
    lambda: reference_lightgbm(learn[RISKS], learn["ClaimNb"], learn["Exposure"]), repeats=2
)
with tempfile.TemporaryDirectory() as name:
    model, table, edits = (
        Path(name, each) for each in ("model.rowkin", "policies.csv", "edits.csv")
    )
    pd.concat([learn, test]).sort_index().drop(columns=["set", "ClaimTotal"]).to_csv(
        table, index=False
    )
    study = rowkin.fit(
        table, "ClaimNb", exposure="Exposure", id="IDpol", models="tables", effort="quick"
    )
    study.save(model)
    edited(study.tariff.lookup).to_csv(edits, index=False)
    out = Path(name, "out")
    for measure, arguments in (
        (
            "French `revise`, whole command",
            ("revise", model, table, "--edits", edits, "--out", out),
        ),
        (
            "French `impact`, whole command",
            ("impact", out / model.name, table, "--against", model, "--out", out / "impact"),
        ),
    ):
        seconds = min(command(*arguments)[0] for _ in range(2))
        race(measure, seconds, "one LightGBM fit", reference)
