"""Start-up, one row, and ten times the French portfolio."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import rowkin
from benchmarks.data import RISKS, french, reference_lightgbm
from benchmarks.measuring import command, python, race, row, timed
from rowkin.data.output import write_table

COST = "{:.3g} s, {:.2f} GB".format
QUESTION = ("--target", "ClaimNb", "--exposure", "Exposure")

row("`import rowkin`", COST(*min(python("-c", "import rowkin") for _ in range(3))))
row("`rowkin --help`", COST(*min(command("--help") for _ in range(3))))
policies = pd.concat(french())[["IDpol", "ClaimNb", "Exposure", *RISKS]]
with tempfile.TemporaryDirectory() as name:
    folder, random = Path(name), np.random.default_rng(0)
    one, usual, large, model = (
        folder / each for each in ("one.csv", "usual.csv", "large.csv", "model.rowkin")
    )
    write_table(policies[:1], one)
    write_table(policies, usual)
    command("fit", usual, *QUESTION, "--out", folder)
    saved = rowkin.load(model)
    row(
        "`predict`, one row, whole command",
        COST(*command("predict", model, one, "--out", folder / "p.csv")),
    )
    booster = reference_lightgbm(policies[RISKS], policies["ClaimNb"], policies["Exposure"])
    for title, rows, repeats in (("One row", policies[:1], 20), ("678,007 rows", policies, 1)):
        ours, theirs = (
            timed(work, repeats)[0]
            for work in (
                lambda rows=rows: saved.predict(rows, use="boosted"),
                lambda rows=rows: booster.predict(rows[RISKS]),
            )
        )
        race(f"{title} by `boosted`, from Python", ours, "LightGBM", theirs)
    row(
        "One row by `blend`, from Python",
        f"{timed(lambda: saved.predict(policies[:1]), 20)[0]:.2g} s",
    )
    # Each copy of a policy draws its own claims, from the model's rate.
    expected, copies = saved.predict(policies)["prediction"], np.tile(np.arange(len(policies)), 10)
    write_table(
        policies.iloc[copies].assign(
            IDpol=np.arange(len(copies)), ClaimNb=random.poisson(expected.iloc[copies])
        ),
        large,
    )
    for title, *rest in (
        ("predict", "--out", folder / "p.csv"),
        ("explain", "--use", "tables", "--out", folder / "why"),
    ):
        small, big = (command(title, model, table, *rest) for table in (usual, large))
        row(f"`{title}`, 678,007 rows; ten times as many", f"{COST(*small)}; {COST(*big)}")
    row("`fit`, 6.8 million rows", COST(*command("fit", large, *QUESTION, "--out", folder)))
