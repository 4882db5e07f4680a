"""Zones of thin levels, trends, and numbers that are taken for codes."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks.honesty import Setting
from benchmarks.postcodes import postcode_policies
from rowkin.checks.unordered_numbers import unordered_numbers
from rowkin.data.files import read_table
from rowkin.models import RatingTables
from rowkin.options.task import TaskSpec
from rowkin.problem.problem import build_problem


def drawn(random: np.random.Generator, family: str, effect: np.ndarray) -> np.ndarray:
    """Amounts have a far heavier tail than their family's."""
    if family == "poisson":
        return random.poisson(0.4 * np.exp(effect))
    return np.exp(effect + random.normal(0, 1.2, len(effect)))


def zone_covers(
    random: np.random.Generator, family: str, columns: list[str], **spreads: float
) -> dict[str, bool]:
    """The interval of a policy's zone, for its postcode against the base zone's largest."""
    policies, effect = postcode_policies(random, 500, 8_000, **spreads)
    model = RatingTables(family=family, pairs=0, n_jobs=1)
    model.fit(policies[columns], drawn(random, family, effect))
    if "postcode" not in model.tables_:
        return {}
    zones = model.tables_["postcode"].rename(columns={"postcode": "group"})
    members = model.tariff_.groups.query("column == 'postcode'").merge(zones, on="group")
    rows = policies.assign(truth=np.exp(effect)).merge(
        members, left_on="postcode", right_on="level"
    )
    in_base = rows[rows["factor"] == 1]
    reference = in_base[in_base["postcode"] == in_base["postcode"].mode()[0]].iloc[0]
    policy = rows[rows["factor"] != 1].sample(random_state=random).iloc[0]
    return {"a postcode": policy["low"] < policy["truth"] / reference["truth"] < policy["high"]}


def zones_alarm(random: np.random.Generator, family: str, columns: list[str]) -> dict[str, bool]:
    policies, effect = postcode_policies(random, 600, 6_000)
    model = RatingTables(family=family, n_jobs=1)
    model.fit(policies[columns], drawn(random, family, effect))
    return {"a table of postcodes": any("postcode" in name for name in model.tables_)}


def trend_alarm(random: np.random.Generator, n_periods: int) -> dict[str, bool]:
    """The mix of business drifts, and no risk does."""
    period = random.integers(n_periods, size=5_000)
    is_online = random.random(5_000) < 0.2 + 0.6 * period / n_periods
    inputs = pd.DataFrame({"period": period, "online": is_online})
    model = RatingTables(time="period", n_jobs=1)
    model.fit(inputs, drawn(random, "poisson", 0.5 * is_online), exposure=1)
    trend = model.predictor_.trend
    return {"a slope": trend is not None and abs(trend.slope[0]) > 1e-9}


def codes_alarm(random: np.random.Generator) -> dict[str, bool]:
    """Quantities that look like codes, of which one matters and one does not."""
    prices = random.choice(np.arange(10_000, 99_999), 200, replace=False)
    table = pd.DataFrame(
        {"price": random.choice(prices, 5_000), "vehicle_group": random.integers(1, 51, 5_000)}
    )
    table["y"] = drawn(random, "poisson", np.sin(table["price"].to_numpy() / 10_000) / 2)
    problem = build_problem(read_table(table), TaskSpec(target="y", task="count"))
    return {"read as levels": any(unordered_numbers(problem))}


ALONE = ["postcode"]
IN_DISTRICTS = ["postcode", "district"]
ON_A_MAP = ["postcode", "northing", "easting"]
SETTINGS = [
    *(
        Setting(f"Zones, {family}, {name}", "bound", partial(zone_covers, family=family, **world))
        for family, name, world in (
            ("poisson", "alone", {"columns": ALONE, "own": 0.4}),
            ("gamma", "alone", {"columns": ALONE, "own": 0.4}),
            ("poisson", "in districts", {"columns": IN_DISTRICTS, "own": 0.3, "by_district": 0.3}),
            ("poisson", "on a map", {"columns": ON_A_MAP, "own": 0.2, "by_map": 0.3}),
        )
    ),
    *(
        Setting(
            f"Zones, {family}, {name}",
            "false alarms",
            partial(zones_alarm, family=family, columns=columns),
        )
        for family, name, columns in (
            ("poisson", "in districts", IN_DISTRICTS),
            ("gamma", "in districts", IN_DISTRICTS),
            ("gamma", "on a map", ON_A_MAP),
        )
    ),
    *(
        Setting(f"Trend, {count} periods", "false alarms", partial(trend_alarm, n_periods=count))
        for count in (3, 36)
    ),
    Setting("Many whole numbers", "false alarms", codes_alarm),
]
