import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import accuracy_score, f1_score, roc_auc_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.svm import LinearSVC

from rowkin import OptionError
from rowkin.network import classify_nodes


@pytest.mark.parametrize("pooling", ["mean", "sum", "mode"])
def test_the_neighbours_add_to_what_an_attribute_says(adoption, pooling):
    friendships, people = adoption
    truth = people["adopted"][300:] == "yes"
    found = classify_nodes(
        friendships, people["adopted"][:300], attributes=people[["age"]], pooling=pooling
    )
    probability = found.probabilities["yes"].reindex(truth.index, fill_value=0.5)
    assert roc_auc_score(truth, probability) > roc_auc_score(truth, -people["age"][300:]) + 0.05


def test_a_search_over_an_unseeded_estimator_gives_the_same_answer_twice(adoption):
    friendships, people = adoption
    search = GridSearchCV(RandomForestClassifier(n_estimators=3), {"max_depth": [2, 3]}, cv=2)
    once, again = (
        classify_nodes(friendships, people["adopted"][:300], local=search, rounds=2)
        for _ in range(2)
    )
    pd.testing.assert_frame_equal(once.probabilities, again.probabilities)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"local": len, "attributes": pd.DataFrame({"age": [1]})}, "Leave out `attributes`"),
        ({"local": LinearSVC()}, "predict_proba"),
        ({"local": lambda pooled: ["c"] * len(pooled)}, "The rule must give one of 'a', 'b'"),
        ({"pooling": "median"}, "must be one of"),
        ({"round": 3}, "Did you mean 'rounds'"),
    ],
)
def test_an_unused_or_impossible_option_is_refused(club, options, message):
    with pytest.raises(OptionError, match=message):
        classify_nodes(club, {0: "a", 33: "b"}, **options)


def test_the_textbook_rule_gives_its_published_figures(shared):
    mature = pd.read_csv(shared / "twitch/musae_DE_target.csv", index_col="new_id")["mature"]
    known, hidden = train_test_split(mature, test_size=0.5, random_state=42)
    found = classify_nodes(
        shared / "twitch/musae_DE_edges.csv",
        known,
        local=lambda seen: seen[True] >= 4,
        pooling="count",
    )
    called = found.labels[hidden.index.astype(str)]
    assert (accuracy_score(hidden, called), f1_score(hidden, called)) == pytest.approx(
        (0.6390819, 0.7404603)
    )
