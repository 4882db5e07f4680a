"""Write a small model of each kind, with its predictions, into the folder of the present format.

Run it when the format's number changes, or after adding a case. It leaves existing files alone:
they stand for models that users have already saved.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import rowkin
from rowkin.data.examples import clinic, cohort, community, motor_portfolio
from rowkin.persistence.migrations import FORMAT

folder = Path(__file__).parent / str(FORMAT)
folder.mkdir(exist_ok=True)
people, friendships = community(120)
patients, policies = (
    clinic(150).assign(
        seen="2021-03-15", note=[f"complains of pain {n} on day {n % 7}" for n in range(150)]
    ),
    motor_portfolio(1_500).drop(columns="paid"),
)
small = {
    "forest": {"trees": 5},
    "boosted": {"rounds": 5},
    "neural": {"members": 1, "layers": [4], "epochs": 3},
    "tables": {"forced_pairs": ["fuel:region"]},
}
tiny = {
    "forest": {"trees": 3, "max_depth": 3},
    "boosted": {"rounds": 3, "leaves": 4},
    "neural": small["neural"],
}


def busy_policies():
    """Claims are frequent, so that a few hundred rows hold real effects."""
    random = np.random.default_rng(0)
    table = motor_portfolio(400)[["policy_id", "years", "driver_age", "power_kw", "region"]]
    bonus = random.choice([0.5, 0.8, 1.25], len(table))
    density = random.lognormal(5, 1.5, len(table)).round() + 1
    rate = bonus * density**0.3 * np.where(table["region"] == "Capital", 1, 0.4)
    claims = random.poisson(table["years"] * rate * random.gamma(4, 1 / 4, len(table)))
    paid = random.gamma(2 * claims, 6 * table["power_kw"]).round(2)
    return table.assign(bonus=bonus, density=density, claims=claims, paid=paid)


def spelled_visits(decimal, date_format):
    """Every kind of column. Only the saved notation tells how to read the last six rows."""
    random, rows = np.random.default_rng(0), 160
    dose = np.append(random.uniform(0.2, 3, rows - 6).round(2), 1.125 + np.arange(6) / 4)
    days = np.append(random.integers(0, 365, rows - 6), 31 * np.arange(6) + 2)
    table = pd.DataFrame(
        {
            "dose": [f"{each:g}".replace(".", decimal) for each in dose],
            "seen": (pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D")).strftime(date_format),
            "smoker": random.random(rows) < 0.4,
            "ward": random.choice([10, 20, 30], rows),
            "relapses": random.poisson(2, rows),
            "note": [f"feels {'faint' if n % 3 else 'well'} on day {n}" for n in range(rows)],
            "shift": random.choice([-1.5, 0, 2.5], rows),
            "weight": random.integers(1, 4, rows),
        }
    )
    level = 2 * dose + days / 90 + table["smoker"] + (table["ward"] == 20) + table["shift"]
    return table.assign(level=random.normal(level - (np.arange(rows) % 3 == 0)).round(2))


def drifting_sales():
    """A trend in time, with an ordered scale, a clock, a unit, a code for gaps and a wild cell."""
    random, rows = np.random.default_rng(0), 240
    grade, hour = random.integers(3, size=rows), random.integers(8, 20, rows)
    rain, staff = random.gamma(2, 3, rows).round(1), random.normal(12, 2, rows).round(1)
    sales = random.normal(np.arange(rows) / 20 + grade + hour / 4 - rain / 3 + staff / 2)
    staff[[7, 70, 170]] = -999
    staff[-2] = 90_000
    table = {
        "day": pd.date_range("2021-01-01", periods=rows).strftime("%Y-%m-%d"),
        "size": np.array(["small", "mid", "large"])[grade],
        "opened": [f"{each:02}:30" for each in hour],
        "rain": [f"{each} mm" for each in rain],
        "staff": staff,
        "sales": sales.round(2),
    }
    return pd.DataFrame(table)


def thin_policies():
    """Postcodes on a map and models within makes, with a year and a column to control for."""
    random, rows = np.random.default_rng(0), 1_500
    postcode, model = random.integers(60, size=(2, rows))
    north, east = random.random((2, 60)).round(2)
    year, is_online = random.integers(2020, 2023, rows), random.random(rows) < 0.5
    effect = north[postcode] + (model // 10) / 4 + random.normal(0, 0.3, 60)[model] + is_online / 4
    table = pd.DataFrame(
        {
            "postcode": [f"P{each}" for each in postcode],
            "north": north[postcode],
            "east": east[postcode],
            "model": [f"M{each}" for each in model],
            "make": [f"make {each // 10}" for each in model],
            "year": year,
            "online": is_online,
            "years": 1.0,
            "claims": random.poisson(np.exp(effect - 1) * 1.1 ** (year - 2020)),
        }
    )
    # The last rows are the ones predicted, and these levels are too rare to list.
    table.loc[rows - 3 :, ["postcode", "model"]] = "new"
    return table


busy = busy_policies()
counts, amounts = busy.drop(columns="paid"), busy.drop(columns="claims")
triage = clinic(160).dropna(subset=["outcome", "stage"])
members = people.assign(
    spend=(people["age"] + 30 * (people["adopted"] == "yes") + 0.5).where(people.index % 5 > 0),
    bio=[f"likes {'jazz' if age > 40 else 'pop'} and club{age % 7} {age}" for age in people["age"]],
)
CASES = {
    "counts": (
        policies,
        "claims",
        {
            "exposure": "years",
            "family": "zero_inflated",
            "models": [*small, "glm", "blend"],
            "options": small,
            "bands": {"power_kw": 3},
        },
    ),
    "gaussian": (patients, "outcome", {"models": "bayes"}),
    "mixture": (
        patients,
        "stage",
        {"models": "bayes", "options": {"bayes": {"density": "mixture"}}, "project": 3},
    ),
    "kernels": (
        patients,
        "outcome",
        {"models": "bayes", "options": {"bayes": {"density": "kde"}}, "impute": True, "select": 3},
    ),
    "network": (
        people,
        "adopted",
        {"id": "person", "edges": friendships, "models": "glm,collective"},
    ),
    "notation": (
        spelled_visits(",", "%d/%m/%Y"),
        "level",
        {
            "weight": "weight",
            "category": "ward",
            "log": "relapses",
            "models": [*tiny, "glm", "tables", "blend"],
            "options": tiny | {"tables": {"offset": "shift"}},
        },
    ),
    "drifting": (
        drifting_sales(),
        "sales",
        {
            "time": "day",
            "type": "size=ordered:small,mid,large",
            "models": [*tiny, "glm", "tables", "blend"],
            "options": tiny,
        },
    ),
    "components": (
        spelled_visits(".", "%m/%d/%Y").drop(columns="note"),
        "level",
        {"models": "glm", "impute": True, "project": 4},
    ),
    "poisson": (
        counts,
        "claims",
        {
            "exposure": "years",
            "models": "glm,tables",
            "options": {"tables": {"offset": "bonus", "monotone": {"density": "increasing"}}},
        },
    ),
    "negative_binomial": (
        counts,
        "claims",
        {
            "exposure": "years",
            "keep": "years",
            "family": "negative_binomial",
            "log": "density",
            "models": "glm,neural",
            "options": {"neural": tiny["neural"] | {"encoding": "one_hot", "activation": "tanh"}},
        },
    ),
    "gamma": (
        busy[busy["claims"] > 0],
        "paid",
        {
            "exposure": "claims",
            "family": "gamma",
            "models": "glm,tables,neural",
            "options": {"neural": tiny["neural"] | {"activation": "elu", "batch_norm": True}},
        },
    ),
    "tweedie": (
        amounts,
        "paid",
        {
            "exposure": "years",
            "family": "tweedie",
            "tweedie_power": 1.3,
            "models": "glm,boosted,neural",
            "options": {
                "boosted": tiny["boosted"],
                "neural": tiny["neural"] | {"activation": "silu", "members": 2},
            },
        },
    ),
    "classes": (
        triage.assign(stage=triage["stage"].str.len()),
        "stage",
        {
            "task": "classification",
            "models": [*tiny, "glm", "bayes", "tables", "blend"],
            "options": tiny | {"tables": {"forced_pairs": ["age:outcome"]}},
        },
    ),
    "recall": (
        triage.assign(outcome=triage["outcome"] == "died"),
        "outcome",
        {
            "threshold": "recall=0.9",
            "oversample": True,
            "models": [*tiny, "glm", "bayes", "tables", "blend"],
            "options": tiny
            | {"bayes": {"density": "mixture", "covariance": "diag", "scores": "standard"}},
        },
    ),
    "tied": (
        triage,
        "outcome",
        {
            "models": "bayes",
            "options": {"bayes": {"density": "mixture", "covariance": "tied", "scores": "raw"}},
        },
    ),
    "weighted_network": (
        members.drop(columns="adopted"),
        "spend",
        {
            "id": "person",
            "edges": friendships.assign(strength=1 + friendships.index % 4),
            "edge_weight": "strength",
            "models": "glm",
            "seed": 3,
        },
    ),
    "directed_network": (
        people,
        "adopted",
        {"id": "person", "edges": friendships, "directed": True, "models": "glm,collective"},
    ),
    "sparse_network": (
        people.assign(adopted=people["adopted"].where(people.index < 45)),
        "adopted",
        {
            "id": "person",
            "edges": friendships[::12],
            "models": "glm,collective",
            "options": {"collective": {"pooling": "count", "updates": "synchronous"}},
        },
    ),
    "portfolio": (
        triage,
        "outcome",
        {
            "models": "glm,boosted_deep,kernel,blend",
            "options": {
                "glm": {"forced_splines": "age"},
                "boosted_deep": tiny["boosted"] | {"patience": None},
                "kernel": {"points": 12},
            },
        },
    ),
    "competing": (
        cohort(400),
        "status",
        {
            "follow_up": "years",
            "horizon": [5, 2],
            "models": "glm,tables,boosted,blend",
            "options": {"boosted": tiny["boosted"]},
        },
    ),
    "intervals": (
        amounts.assign(paid=amounts["paid"] * np.where(amounts["region"] == "Capital", 5, 1)),
        "paid",
        {"exposure": "years", "family": "tweedie", "models": "glm"},
    ),
    "zones": (
        thin_policies(),
        "claims",
        {
            "exposure": "years",
            "time": "year",
            "models": "tables",
            "options": {
                "tables": {
                    "coordinates": {"postcode": ["north", "east"]},
                    "parents": {"model": "make"},
                    "controls": ["online"],
                    "trend": 0.05,
                }
            },
        },
    ),
    "blanks": (
        counts.assign(claims=counts["claims"].replace(0, np.nan)),
        "claims",
        {"exposure": "years", "blank_target": "zero", "models": "glm"},
    ),
    "sets": (triage.drop(columns="outcome"), "stage", {"order": "I,II,III", "models": "glm"}),
    "ordinal": (
        triage.drop(columns="outcome"),
        "stage",
        {"order": "I,II,III", "models": "glm,tables,blend"},
    ),
}


def write_case(name, result, table):
    """Beside each model's last column of predictions goes its class, which tests the threshold."""
    rows, columns = table.tail(6), {}
    for use in result.model.models:
        predicted = result.predict(rows, use=use)
        columns[f"expected {use}"] = predicted.iloc[:, -1]
        if predicted.columns[-1] != "prediction":
            columns[f"class {use}"] = predicted["prediction"]
        if use in (result.model.intervals or {}):
            columns[f"interval {use}"] = result.predict(rows, use=use, interval=0.8).iloc[:, -1]
    result.save(folder / f"{name}.rowkin")
    rows.assign(**columns).to_csv(folder / f"{name}.csv", index=False)


def fit_premium(**options):
    claims = busy.loc[busy.index.repeat(busy["claims"])]
    costs = claims[["policy_id"]].assign(cost=claims["paid"] / claims["claims"])
    costs["peril"] = np.where(costs["cost"] > 900, "injury", "damage")
    return rowkin.premium(
        counts, costs, id="policy_id", amount="cost", exposure="years", count="claims", **options
    )


# pytest imports this file, and must not rewrite what it is about to check.
if __name__ == "__main__":
    written = {path.stem for path in folder.glob("*.rowkin")}
    for name, (table, target, options) in CASES.items():
        if name not in written:
            write_case(name, rowkin.fit(table, target, **options), table)
    if "premium" not in written:
        write_case("premium", fit_premium(), counts)
    if "perils" not in written:
        write_case("perils", fit_premium(peril="peril"), counts)
    if "revised" not in written:
        edits = {"density": {"under 100": None, "100 to 211": None}, "region": {"Capital": 1.2}}
        revision = rowkin.revise(folder / "poisson.rowkin", counts, edits=edits, note="A test")
        write_case("revised", revision, counts)
