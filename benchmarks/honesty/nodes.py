"""`fit --edges`: credit for random edges, and the score of the rest of a snowball sample."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import dijkstra
from sklearn.metrics import roc_auc_score

import rowkin
from benchmarks.honesty import Setting
from rowkin.data.examples import community

N_NODES = 400
LABELLED_SHARE = 0.75


def attributes(random, label, has_text):
    """A skewed number that bears on the label, and perhaps text whose rare words do."""
    table = pd.DataFrame({"income": np.exp(1.5 * random.normal(label)).round(2)})
    if has_text:
        common = random.integers(0, 100, (len(label), 10))
        telling = 100 + 100 * label[:, None] + random.integers(0, 150, (len(label), 4))
        words = np.hstack([common, telling])
        table["text"] = [" ".join(f"w{word}" for word in each) for each in words]
    return table


def random_edges(random, degree, has_text=False):
    label = random.integers(0, 2, N_NODES)
    table = attributes(random, label, has_text).assign(
        id=range(N_NODES), label=np.where(random.random(N_NODES) < LABELLED_SHARE, label, np.nan)
    )
    ends = random.integers(0, N_NODES, (degree * N_NODES // 2, 2))
    study = rowkin.fit(table, "label", id="id", edges=ends, models="glm", effort="quick", jobs=1)
    return {
        "the network adds": study.network.saved.low > 0,
        "the labelled nodes are unlike the rest": study.network.unweighted is not None,
    }


def snowball(graph, seeds, size, random):
    """The ids of the nodes nearest to some others."""
    steps = dijkstra(graph.matrix, indices=seeds, unweighted=True, min_only=True)
    return graph.ids[np.argsort(steps + random.random(len(graph)))[:size]]


def rest_of_a_snowball(random):
    people, friendships = community(1_500, seed=int(random.integers(2**31)))
    people = people.dropna()
    graph = rowkin.read_graph(friendships)
    reached = snowball(graph, random.choice(len(graph), 3), 450, random)
    is_labelled = people["person"].isin(reached)
    table = people.assign(adopted=people["adopted"].where(is_labelled))
    study = rowkin.fit(
        table, "adopted", id="person", edges=friendships, models="glm", effort="quick", jobs=1
    )
    accuracy = (study.predictions["prediction"] == people["adopted"][~is_labelled]).mean()
    auc = roc_auc_score(people["adopted"][~is_labelled] == "yes", study.predictions["p_yes"])
    return {
        "accuracy": study.scores["accuracy"].low <= accuracy <= study.scores["accuracy"].high,
        "the verdict's bound on the AUC": auc <= study.scores["auc"].high,
    }


# A run is a whole study, which takes two seconds.
RUNS = 30
SETTINGS = [
    *(
        Setting(f"Random edges{name}", "false alarms", partial(random_edges, **world), runs=RUNS)
        for name, world in (
            (", 3 a node", {"degree": 3}),
            (", 30 a node", {"degree": 30}),
            (" beside text", {"degree": 2, "has_text": True}),
        )
    ),
    Setting("The rest of a snowball sample", "bound", rest_of_a_snowball, runs=RUNS),
]
