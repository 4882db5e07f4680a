"""Simulated example data, whose true effects are known."""

import numpy as np
import pandas as pd

_REGIONS = {"Capital": 1.4, "Coast": 1.1, "Hills": 0.8, "Lakes": 0.9, "Plains": 1.0}


def motor_truth(policies: pd.DataFrame) -> pd.DataFrame:
    """The factors whose product is each simulated policy's true claims a year.

    `colour` has no effect. Young drivers of powerful cars claim more than either explains.
    """
    age, power = policies["driver_age"], policies["power_kw"]
    factors = {
        "base": 0.09,
        "driver_age": 1 + 1.6 * np.exp(-(age - 18) / 5) + 0.02 * np.maximum(age - 70, 0),
        "vehicle_age": np.exp(-0.03 * policies["vehicle_age"]),
        "power_kw": (power / 85) ** 0.4,
        "region": policies["region"].map(_REGIONS),
        "fuel": np.where(policies["fuel"] == "diesel", 1.15, 1.0),
        "past_claims": 1.5 ** policies["past_claims"],
        "driver_age × power_kw": np.where((age < 30) & (power > 110), 2.0, 1.0),
    }
    return pd.DataFrame(factors, index=policies.index)


def motor_portfolio(rows: int = 60_000, *, seed: int = 0) -> pd.DataFrame:
    """A motor portfolio with an id, a column that gives the claims away, and new policies.

    The last 2% of the rows are new: their `claims` are empty.
    """
    random = np.random.default_rng(seed)
    policies = pd.DataFrame(
        {
            "policy_id": [f"P{number:07d}" for number in range(1, rows + 1)],
            "years": np.minimum(random.uniform(0.05, 2, rows), 1).round(2),
            "driver_age": (18 + 72 * random.beta(1.6, 2.6, rows)).astype(int),
            "vehicle_age": np.minimum(random.gamma(2, 3.5, rows), 30).astype(int),
            "power_kw": (85 * random.lognormal(0, 0.35, rows)).astype(int),
            "region": random.choice(list(_REGIONS), rows),
            "fuel": random.choice(["diesel", "petrol"], rows),
            "past_claims": np.minimum(random.poisson(0.3, rows), 3),
            "colour": random.choice(["black", "blue", "grey", "red", "white"], rows),
        }
    )
    claims = random.poisson(policies["years"] * motor_truth(policies).prod(axis=1))
    is_new = np.arange(rows) >= 0.98 * rows
    policies["paid"] = np.where(is_new, np.nan, random.gamma(1.5 * claims, 1200).round(2))
    policies["claims"] = pd.Series(claims, dtype="Int64").mask(is_new)
    return policies


def clinic(rows: int = 220, *, seed: int = 0) -> pd.DataFrame:
    """Patients with skewed laboratory values and a tenth of the cells empty.

    Age, albumin, bilirubin, stage and ascites bear on `outcome`; the other columns do not. The
    last ten patients are new.
    """
    random = np.random.default_rng(seed)
    died = random.random(rows) < 0.38
    liver = random.normal(0.9 * died)
    patients = pd.DataFrame(
        {
            "age": random.normal(62 + 6 * died, 11).round(),
            "sex": random.choice(["female", "male"], rows),
            "smoker": random.choice(["no", "yes"], rows),
            "albumin": random.normal(3.8 - 0.35 * liver, 0.35).round(1),
            "bilirubin": random.lognormal(0.6 * liver, 0.6).round(1),
            "platelets": random.lognormal(5.2, 0.4, rows).round(),
            "creatinine": random.lognormal(0, 0.3, rows).round(2),
            "ascites": np.where(random.logistic(liver) > 1.2, "yes", "no"),
            "stage": np.array(["I", "II", "III"])[np.digitize(random.normal(0.8 * died), [0, 1])],
        }
    )
    patients = patients.mask(random.random(patients.shape) < 0.1)
    patients.insert(0, "patient_id", [f"C{number:04d}" for number in range(1, rows + 1)])
    return patients.assign(outcome=pd.Series(np.where(died, "died", "lived"))[:-10])


def community(people: int = 900, *, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People and their friendships, which mostly stay within twelve unseen circles.

    Whether someone `adopted` follows their circle and, a little, their age. It is empty for a
    third.
    """
    random = np.random.default_rng(seed)
    circle, age = np.sort(random.integers(0, 12, people)), random.integers(18, 70, people)
    ids = np.array([f"u{number}" for number in random.permutation(people)])
    first = random.choice(
        people, 6 * people, p=(pull := random.lognormal(0, 0.7, people)) / pull.sum()
    )
    low, high = (np.searchsorted(circle, circle[first], side) for side in ("left", "right"))
    second = np.where(
        random.random(len(first)) < 0.85,
        random.integers(low, high),
        random.integers(0, people, len(first)),
    )
    ends = np.unique(np.sort([first, second], 0)[:, first != second], axis=1)
    adopted = random.logistic(np.linspace(-2.5, 2.5, 12)[circle] - (age - 44) / 25) > 0
    nodes = pd.DataFrame(
        {
            "person": ids,
            "age": age,
            "adopted": pd.Series(np.where(adopted, "yes", "no")).mask(
                random.random(people) < 1 / 3
            ),
        }
    )
    return nodes.sample(frac=1, random_state=seed, ignore_index=True), pd.DataFrame(
        {"source": ids[ends[0]], "target": ids[ends[1]]}
    )


def workplace(teams: int = 400, *, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Staff, and who works with whom.

    In each team a manager and two engineers form a triangle, and an analyst works with the manager.
    Half as many edges again are random.
    """
    random, size = np.random.default_rng(seed), 4 * teams
    planted = (4 * np.arange(teams)[:, None, None] + [[0, 1], [0, 2], [1, 2], [0, 3]]).reshape(
        -1, 2
    )
    ends = np.sort(np.vstack([planted, random.integers(0, size, (2 * teams, 2))]))
    staff = pd.DataFrame(
        {"person": range(size), "role": ["manager", "engineer", "engineer", "analyst"] * teams}
    )
    return staff, pd.DataFrame(
        np.unique(ends[ends[:, 0] < ends[:, 1]], axis=0), columns=["source", "target"]
    )
