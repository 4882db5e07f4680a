import networkx as nx
import pytest

import rowkin
from rowkin import OptionError


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": [1, 2]}, "`values` needs `sweep`"),
        ({"id": "person"}, "`id` needs `nodes`"),
        ({"measures": "attributes"}, "attributes needs `nodes`"),
        ({"decimal": ","}, "`decimal` does not apply to a networkx graph"),
        ({"top": 0}, "`top` must be from 1"),
        ({"sweep": "negatives", "values": ["many"]}, "`negatives` must be from"),
        ({"sweep": "seed"}, "`sweep` must be one of"),
        ({"classifier": "baseline"}, "`classifier` must be one of"),
        ({"clasifier": "glm"}, "Did you mean 'classifier'"),
    ],
)
def test_an_unused_or_impossible_option_is_refused(club, options, message):
    with pytest.raises(OptionError, match=message):
        rowkin.links(club, **options)


def test_the_command_names_options_as_flags(club, cli):
    nx.write_edgelist(club, "edges", data=False)
    ran = cli("links edges --values 1,2 --out out")
    assert ran.status == 2
    assert "--values needs --sweep" in ran.err


def test_options_for_the_other_files_suit_a_graph_that_is_already_read(club, tmp_path):
    (tmp_path / "pairs").write_text("ann,bob\n")
    (tmp_path / "nodes").write_text("id;age\n" + "".join(f"{node};{node},5\n" for node in club))
    found = rowkin.links(
        rowkin.read_graph(club),
        pairs=tmp_path / "pairs",
        header=False,
        nodes=tmp_path / "nodes",
        id="id",
        decimal=",",
        classifier="bayes",
    )
    assert found.pairs["source"].tolist() == ["ann"]
