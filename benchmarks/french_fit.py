"""The default command on the French motor policies, beside one fit of LightGBM."""

import tempfile
from pathlib import Path

import pandas as pd

import rowkin
from benchmarks.data import RISKS, deviance, french, reference_lightgbm
from benchmarks.measuring import command, row, timed

learn, test = french()
reference, booster = timed(
    lambda: reference_lightgbm(learn[RISKS], learn["ClaimNb"], learn["Exposure"]), repeats=2
)
theirs = deviance(test["ClaimNb"], booster.predict(test[RISKS]) * test["Exposure"])
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    table = pd.concat([learn, test.assign(ClaimNb=None)]).sort_index().drop(columns="set")
    table.to_csv(folder / "policies.csv", index=False)
    seconds, memory = command(
        "fit",
        folder / "policies.csv",
        "--target",
        "ClaimNb",
        "--exposure",
        "Exposure",
        "--out",
        folder,
    )
    predictions = pd.read_csv(folder / "predictions.csv")["prediction"]
    model = rowkin.load(folder / "model.rowkin")
row(
    "French `fit`, whole command",
    f"{seconds:.1f} s, {memory:.2f} GB",
    f"one LightGBM fit: {reference:.1f} s",
    f"{seconds / reference:.1f} times as long",
)
row(
    f"French test deviance, chosen ({model.chosen})",
    f"{deviance(test['ClaimNb'], predictions):.3f}",
    f"LightGBM: {theirs:.3f}",
)
for use in list(model.models)[1:-1]:
    row(
        f"French test deviance, {use}",
        f"{deviance(test['ClaimNb'], model.predict(test, use=use)['prediction']):.3f}",
    )
