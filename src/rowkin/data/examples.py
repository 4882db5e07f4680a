"""Simulated example data, whose true effects are known.

The numbers here are made up to look plausible. The manual and the tests quote these tables, so
neither the numbers nor the order of the random draws may change.
"""

import numpy as np
import pandas as pd

from rowkin.records import Array

_REGION_RELATIVITIES = {"Capital": 1.4, "Coast": 1.1, "Hills": 0.8, "Lakes": 0.9, "Plains": 1.0}
_KNOWN_POLICY_SHARE = 0.98
# One claim's amount is gamma distributed, so a policy's total is too.
_CLAIM_SHAPE = 1.5
_CLAIM_SCALE = 1200

_MORTALITY = 0.38
_MISSING_CELL_SHARE = 0.1
_N_NEW_PATIENTS = 10

# Chemotherapy helps until this year of follow-up, and patients are followed for up to the second.
_YEARS_OF_BENEFIT = 2
_YEARS_OF_STUDY = 10

_N_CIRCLES = 12
_FRIENDSHIPS_PER_PERSON = 6
_WITHIN_CIRCLE_SHARE = 0.85
_UNLABELLED_SHARE = 1 / 3

_TEAM_ROLES = ("manager", "engineer", "engineer", "analyst")
_TEAM_EDGES = np.array([[0, 1], [0, 2], [1, 2], [0, 3]])


def motor_truth(policies: pd.DataFrame) -> pd.DataFrame:
    """The factors whose product is each simulated policy's true claims a year.

    `colour` has no effect. Young drivers of powerful cars claim more than either explains.

    Parameters
    ----------
    policies
        Rows of `motor_portfolio`.

    Returns
    -------
    pandas.DataFrame
        A column for each factor.
    """
    age = policies["driver_age"]
    power = policies["power_kw"]
    youth_loading = 1.6 * np.exp(-(age - 18) / 5)
    old_age_loading = 0.02 * np.maximum(age - 70, 0)
    is_young_and_fast = (age < 30) & (power > 110)
    factors = {
        "base": 0.09,
        "driver_age": 1 + youth_loading + old_age_loading,
        "vehicle_age": np.exp(-0.03 * policies["vehicle_age"]),
        "power_kw": (power / 85) ** 0.4,
        "region": policies["region"].map(_REGION_RELATIVITIES),
        "fuel": np.where(policies["fuel"] == "diesel", 1.15, 1.0),
        "past_claims": 1.5 ** policies["past_claims"],
        "driver_age × power_kw": np.where(is_young_and_fast, 2.0, 1.0),
    }
    return pd.DataFrame(factors, index=policies.index)


def motor_portfolio(rows: int = 60_000, *, seed: int = 0) -> pd.DataFrame:
    """A motor portfolio with an id, a column that gives the claims away, and new policies.

    Parameters
    ----------
    rows
        How many policies. The last 2% are new: their `claims` and `paid` are empty.
    seed
        The seed of every random choice.

    Returns
    -------
    pandas.DataFrame
        `claims` is Poisson, with a mean of `years` times the product of `motor_truth`.
    """
    random = np.random.default_rng(seed)
    policies = pd.DataFrame(
        {
            "policy_id": [f"P{number:07d}" for number in range(1, rows + 1)],
            "years": np.minimum(random.uniform(0.05, 2, rows), 1).round(2),
            "driver_age": (18 + 72 * random.beta(1.6, 2.6, rows)).astype(int),
            "vehicle_age": np.minimum(random.gamma(2, 3.5, rows), 30).astype(int),
            "power_kw": (85 * random.lognormal(0, 0.35, rows)).astype(int),
            "region": random.choice(list(_REGION_RELATIVITIES), rows),
            "fuel": random.choice(["diesel", "petrol"], rows),
            "past_claims": np.minimum(random.poisson(0.3, rows), 3),
            "colour": random.choice(["black", "blue", "grey", "red", "white"], rows),
        }
    )
    frequency = motor_truth(policies).prod(axis=1)
    claims = random.poisson(policies["years"] * frequency)
    paid = random.gamma(_CLAIM_SHAPE * claims, _CLAIM_SCALE).round(2)
    is_new = np.arange(rows) >= _KNOWN_POLICY_SHARE * rows
    policies["paid"] = np.where(is_new, np.nan, paid)
    policies["claims"] = pd.Series(claims, dtype="Int64").mask(is_new)
    return policies


def clinic(rows: int = 220, *, seed: int = 0) -> pd.DataFrame:
    """Patients with skewed laboratory values and a tenth of the cells empty.

    Parameters
    ----------
    rows
        How many patients. The last ten are new: their `outcome` is empty.
    seed
        The seed of every random choice.

    Returns
    -------
    pandas.DataFrame
        Age, albumin, bilirubin, stage and ascites bear on `outcome`; the other columns do not.
    """
    random = np.random.default_rng(seed)
    died = random.random(rows) < _MORTALITY
    # An unseen cause makes albumin, bilirubin and ascites go together.
    liver_damage = random.normal(np.where(died, 0.9, 0))
    patients = pd.DataFrame(
        {
            "age": random.normal(np.where(died, 68, 62), 11).round(),
            "sex": random.choice(["female", "male"], rows),
            "smoker": random.choice(["no", "yes"], rows),
            "albumin": random.normal(3.8 - 0.35 * liver_damage, 0.35).round(1),
            "bilirubin": random.lognormal(0.6 * liver_damage, 0.6).round(1),
            "platelets": random.lognormal(5.2, 0.4, rows).round(),
            "creatinine": random.lognormal(0, 0.3, rows).round(2),
            "ascites": np.where(random.logistic(liver_damage) > 1.2, "yes", "no"),
        }
    )
    severity = random.normal(np.where(died, 0.8, 0))
    patients["stage"] = np.array(["I", "II", "III"])[np.digitize(severity, [0, 1])]

    patients = patients.mask(random.random(patients.shape) < _MISSING_CELL_SHARE)
    patients.insert(0, "patient_id", [f"C{number:04d}" for number in range(1, rows + 1)])
    outcome = pd.Series(np.where(died, "died", "lived"))
    return patients.assign(outcome=outcome[:-_N_NEW_PATIENTS])


def _cohort_hazards(patients: pd.DataFrame) -> tuple[Array, Array, Array]:
    """A year's hazard of relapse, early and late, and of death before relapse."""
    late = (
        0.045
        * (1 + patients["nodes"]) ** 0.55
        * (patients["size_mm"] / 22) ** 0.5
        * patients["grade"].map({"I": 0.6, "II": 1.0, "III": 1.5})
    )
    early = late * np.where(patients["chemotherapy"] == "yes", 0.5, 1.6)
    death = 0.015 * np.exp(0.08 * (patients["age"] - 60))
    return early.to_numpy(), late.to_numpy(), death.to_numpy()


def cohort_truth(patients: pd.DataFrame, years: float) -> pd.DataFrame:
    """Each simulated patient's true risks of relapse, and of death before it, by a time.

    Parameters
    ----------
    patients
        Rows of `cohort`.
    years
        The horizon.

    Returns
    -------
    pandas.DataFrame
        The columns that `predict` gives for that horizon.
    """
    early, late, death = _cohort_hazards(patients)
    spans = (min(years, _YEARS_OF_BENEFIT), max(years - _YEARS_OF_BENEFIT, 0))
    event_free = np.ones(len(patients))
    relapsed = np.zeros(len(patients))
    for relapse, span in zip((early, late), spans, strict=True):
        leaving = event_free * -np.expm1(-(relapse + death) * span)
        relapsed += leaving * relapse / (relapse + death)
        event_free -= leaving
    risks = {f"risk_relapse_{years}": relapsed, f"risk_death_{years}": 1 - event_free - relapsed}
    return pd.DataFrame(risks, index=patients.index)


def cohort(rows: int = 1_800, *, seed: int = 0, hazard_ratio: float = 1.0) -> pd.DataFrame:
    """Patients followed after surgery until relapse, death or the end of the study.

    Parameters
    ----------
    rows
        How many patients. The last ten are new: their `years` and `status` are empty.
    seed
        The seed of every random choice.
    hazard_ratio
        The hazard of relapse, as a multiple of that in `cohort_truth`.

    Returns
    -------
    pandas.DataFrame
        Nodes, size and grade bear on relapse, and age on death. Chemotherapy helps in the first
        two years only, and `bmi` does nothing.
    """
    random = np.random.default_rng(seed)
    patients = pd.DataFrame(
        {
            "patient_id": [f"S{number:04d}" for number in range(1, rows + 1)],
            "age": random.normal(61, 11, rows).clip(28, 90).round(),
            "size_mm": random.lognormal(3.1, 0.5, rows).round(),
            "nodes": random.negative_binomial(0.6, 0.2, rows),
            "grade": random.choice(["I", "II", "III"], rows, p=[0.2, 0.45, 0.35]),
            "chemotherapy": random.choice(["no", "yes"], rows),
            "bmi": random.normal(26, 4, rows).round(1),
        }
    )
    early, late, death = _cohort_hazards(patients)
    # Relapse comes when the cumulative hazard has used up an exponential draw.
    draw = random.exponential(size=rows) / hazard_ratio
    left = draw - early * _YEARS_OF_BENEFIT
    times = {
        "censored": random.uniform(2, _YEARS_OF_STUDY, rows),
        "relapse": np.where(left < 0, draw / early, _YEARS_OF_BENEFIT + left / late),
        "death": random.exponential(1 / death),
    }
    known = pd.DataFrame(times)[:-_N_NEW_PATIENTS]
    return patients.assign(years=known.min(axis=1).round(2), status=known.idxmin(axis=1))


def community(people: int = 900, *, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """People and their friendships, which mostly stay within twelve unseen circles.

    Parameters
    ----------
    people
        How many people.
    seed
        The seed of every random choice.

    Returns
    -------
    nodes : pandas.DataFrame
        Whether someone `adopted` follows their circle and, a little, their age. It is empty for a
        third.
    edges : pandas.DataFrame
        The `source` and `target` of each friendship.
    """
    random = np.random.default_rng(seed)
    circle = np.sort(random.integers(0, _N_CIRCLES, people))
    age = random.integers(18, 70, people)
    # The ids, and later the rows, are shuffled so that neither gives the circles away.
    ids = np.array([f"u{number}" for number in random.permutation(people)])
    source, target = _friendships(circle, random)

    circle_effect = np.linspace(-2.5, 2.5, _N_CIRCLES)[circle]
    age_effect = -(age - 44) / 25
    has_adopted = random.logistic(circle_effect + age_effect) > 0
    is_unlabelled = random.random(people) < _UNLABELLED_SHARE
    adopted = pd.Series(np.where(has_adopted, "yes", "no")).mask(is_unlabelled)

    nodes = pd.DataFrame({"person": ids, "age": age, "adopted": adopted})
    edges = pd.DataFrame({"source": ids[source], "target": ids[target]})
    return nodes.sample(frac=1, random_state=seed, ignore_index=True), edges


def _friendships(circle: Array, random: np.random.Generator) -> Array:
    """The two ends of each edge, as two rows. `circle` is sorted."""
    n_people = len(circle)
    n_draws = _FRIENDSHIPS_PER_PERSON * n_people
    sociability = random.lognormal(0, 0.7, n_people)
    source = random.choice(n_people, n_draws, p=sociability / sociability.sum())

    stays_within = random.random(n_draws) < _WITHIN_CIRCLE_SHARE
    circle_start = np.searchsorted(circle, circle[source], side="left")
    circle_stop = np.searchsorted(circle, circle[source], side="right")
    insider = random.integers(circle_start, circle_stop)
    anyone = random.integers(0, n_people, n_draws)
    target = np.where(stays_within, insider, anyone)
    return _simple_edges(np.column_stack([source, target])).T


def workplace(teams: int = 400, *, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Staff, and who works with whom.

    In each team a manager and two engineers form a triangle, and an analyst works with the manager.
    Half as many edges again are random.

    Parameters
    ----------
    teams
        How many teams of four.
    seed
        The seed of every random choice.

    Returns
    -------
    staff : pandas.DataFrame
        Each `person` and their `role`.
    edges : pandas.DataFrame
        The `source` and `target` of each pair of colleagues.
    """
    random = np.random.default_rng(seed)
    n_staff = len(_TEAM_ROLES) * teams
    first_members = np.arange(0, n_staff, len(_TEAM_ROLES))
    planted = (first_members[:, None, None] + _TEAM_EDGES).reshape(-1, 2)
    noise = random.integers(0, n_staff, (len(planted) // 2, 2))
    staff = pd.DataFrame({"person": range(n_staff), "role": list(_TEAM_ROLES) * teams})
    edges = _simple_edges(np.vstack([planted, noise]))
    return staff, pd.DataFrame(edges, columns=["source", "target"])


def _simple_edges(pairs: Array) -> Array:
    """Undirected edges in order, without loops or repeats."""
    ordered = np.sort(pairs, axis=1)
    is_loop = ordered[:, 0] == ordered[:, 1]
    return np.unique(ordered[~is_loop], axis=0)
