"""The classic neural recipe for the French motor policies, and then rowkin's defaults.

Run it with the path of freMTPL2freq in the cleaned form of Wüthrich and Merz, whose column `set`
holds "learn" or "test".
"""

import sys

import pandas as pd
from sklearn.metrics import mean_poisson_deviance

import rowkin

policies = pd.read_csv(sys.argv[1])
learn, test = (policies[policies["set"] == part].drop(columns="set") for part in ("learn", "test"))
spec = {"target": "ClaimNb", "exposure": "Exposure", "seeds": 1}

classic = rowkin.fit(
    learn,
    **spec,
    bands={"DrivAge": [21, 25, 35, 45, 55, 70], "VehAge": [1, 4, 10]},
    log="Density",
    category="VehPower",
    models=["glm", "boosted", "neural"],
    options={
        "neural": {
            "encoding": "one_hot",
            "layers": (250, 250),
            "activation": "elu",
            "dropout": 0.25,
            "learning_rate": 0.001,
            "weight_decay": 0,
            "averaging": False,
            "members": 1,
            "patience": 5,
        }
    },
)
improved = rowkin.fit(learn, **spec)

for title, study in (("classic", classic), ("default", improved)):
    for name in study.models:
        expected = study.predict(test, use=name)["prediction"]
        print(f"{title:8} {name:9} {100 * mean_poisson_deviance(test['ClaimNb'], expected):.3f}")
    rowkin.write(study, f"french-{title}")
print(improved.tariff.tables["VehPower"])
