"""Who streams mature content, and who will befriend whom, in a Twitch network of MUSAE.

Run it with the paths of one language's target file and edge list.
"""

import sys

import pandas as pd
from sklearn.metrics import accuracy_score, roc_auc_score

import rowkin

streamers = pd.read_csv(sys.argv[1]).drop_duplicates("new_id")
graph, hidden = rowkin.read_graph(sys.argv[2]), streamers["new_id"] % 2 == 1
truth = streamers[hidden].set_index("new_id")["mature"]

known = streamers[~hidden].set_index("new_id")["mature"]
rule = rowkin.network.classify_nodes(
    graph, known, local=lambda seen: seen[True] >= 4, pooling="count"
)
print(
    "At least four mature neighbours: accuracy "
    f"{accuracy_score(truth, rule.labels[truth.index.astype(str)]):.3f}"
)

table = streamers.assign(mature=streamers["mature"].astype(object).mask(hidden))
study = rowkin.fit(table, "mature", id="new_id", edges=graph)
print(rowkin.write(study, "twitch-mature"))
print(f"On the hidden labels: AUC {roc_auc_score(truth, study.predictions['p_True']):.3f}")
print(rowkin.write(rowkin.links(graph), "twitch-links"))
