"""Write a small model of each kind, with its predictions, into the folder of the present format.

Run it once when the format's number changes. Never rewrite the folder of a released format.
"""

from pathlib import Path

import rowkin
from rowkin.data.examples import clinic, community, motor_portfolio
from rowkin.persistence.archive import FORMAT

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
}
# pytest imports this file, and must not rewrite what it is about to check.
if __name__ == "__main__":
    for name, (table, target, options) in CASES.items():
        study, rows = rowkin.fit(table, target, **options), table.tail(6)
        study.save(folder / f"{name}.rowkin")
        expected = {
            f"expected {use}": study.predict(rows, use=use).iloc[:, -1] for use in study.models
        }
        rows.assign(**expected).to_csv(folder / f"{name}.csv", index=False)
