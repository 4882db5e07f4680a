"""The cost of a revision on later rows, and the loss ratios and drivers of `impact`."""

from functools import cache

import numpy as np
import pandas as pd

import rowkin
from benchmarks.honesty import Setting
from rowkin.reporting.sections.impact import impact_sentences

REGIONS = {"a": 1.0, "b": 1.6, "c": 0.6, "d": 1.2}


def policies(random, n_rows):
    region = random.choice(list(REGIONS), n_rows, p=[0.4, 0.2, 0.2, 0.2])
    age = random.integers(18, 80, n_rows)
    years = random.uniform(0.1, 1, n_rows)
    rate = 0.2 * pd.Series(region).map(REGIONS) * np.where(age < 30, 1.8, 1)
    table = pd.DataFrame({"region": region, "age": age, "years": years})
    return table.assign(claims=random.poisson(rate * years)), (rate * years).to_numpy()


@cache
def fitted():
    table, _ = policies(np.random.default_rng(0), 8_000)
    return rowkin.fit(table, "claims", exposure="years", models="tables", effort="quick").model


def on_later_rows(random):
    table, mean = policies(random, 3_000)
    revision = rowkin.revise(fitted(), table, edits={"region": {"b": 1.1}})
    rows = revision.impact.rows
    before, after = rows["before"].to_numpy(), rows["after"].to_numpy()
    cost = 2 * np.sum(after - before - mean * np.log(after / before))
    segment = revision.impact.segments.set_index("segment").loc["b"]
    is_in = table["region"] == "b"
    loss_ratio = mean[is_in].sum() / after[is_in].sum()
    return {
        "cost": revision.cost.low <= cost <= revision.cost.high,
        "loss ratio": segment["loss_ratio_after_low"]
        <= loss_ratio
        <= segment["loss_ratio_after_high"],
    }


def drivers_of_noise(random):
    table, _ = policies(random, 300)
    rate = fitted().predict(table, rate=True)["rate"]
    impact = rowkin.impact(
        fitted(), table.assign(now=rate * random.lognormal(0, 0.2, 300)), current="now"
    )
    sentences = " ".join(impact_sentences(impact))
    return {"a driver": "region" in sentences or "age" in sentences.replace("average", "")}


SETTINGS = [
    Setting("revise, on later rows", "coverage", on_later_rows, is_quick=True),
    Setting("impact, against prices that differ by noise", "false alarms", drivers_of_noise),
]
