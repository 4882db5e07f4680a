from pathlib import Path

import numpy as np
import pytest

import rowkin
from rowkin import DataError

ODD = [("C#", "007"), ("007", "7"), ("7", "1234567890123456789012"), ("NA", "C#"), ("7", "NA")]


def edge_set(graph):
    return {frozenset(graph.ids[[a, b]]) for a, b in zip(*graph.edges()[:2], strict=True)}


@pytest.mark.parametrize("separator", [",", ";", "\t", " ", "   "])
@pytest.mark.parametrize(
    "top",
    [
        [],
        ["source,target"],
        ["# A comment, with commas", "# From To"],
        ["% made by hand", "From,To"],
    ],
)
def test_any_form_of_an_edge_list_gives_the_same_graph_and_ids(separator, top, tmp_path):
    lines = [line if line[0] in "#%" else line.replace(",", separator) for line in top]
    (tmp_path / "edges").write_text("\r\n".join([*lines, *map(separator.join, ODD), ""]))
    assert edge_set(rowkin.read_graph(tmp_path / "edges")) == set(map(frozenset, ODD))


def test_ids_may_hold_spaces_and_a_doubtful_header_is_asked_about(tmp_path):
    (path := tmp_path / "edges").write_text("Ann Lee,Bo Chen\nCy,Di\nDi,Ed\n")
    with pytest.raises(DataError, match="header=False"):
        rowkin.read_graph(path)
    assert "Ann Lee" in rowkin.read_graph(path, header=False).ids
    assert rowkin.read_graph(path, header=True).n_edges == 2


def test_hashtags_are_ids_where_many_lines_start_with_one(tmp_path):
    edges = [(f"#tag{number}", f"#tag{number + 1}") for number in range(6)]
    (tmp_path / "edges").write_text("\n".join(["# Tags used together", *map(",".join, edges)]))
    assert edge_set(rowkin.read_graph(tmp_path / "edges")) == set(map(frozenset, edges))


@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph_in_a_random_dialect_reads_back(seed, tmp_path, pick, written):
    random = np.random.default_rng(seed)
    names = [
        pick(random, "{}", "{:03d}", "n{}", "Zoé {}", "C#{}").format(number) for number in range(12)
    ]
    edges = [[names[a], names[b], "1"] for a, b in random.integers(0, 12, (50, 2))]
    header = pick(random, [], [["source", "target", "weight"]], [["FROM", "To", "w"]])
    graph = rowkin.read_graph(
        written([*header, *edges], random, pick(random, ",", ";", "\t", "|"), tmp_path / "a.txt")
    )
    assert edge_set(graph) == {frozenset(edge[:2]) for edge in edges if edge[0] != edge[1]}


@pytest.mark.parametrize(
    "command",
    [
        "centrality --edge-weight w --undirected",
        "mine --min-support 1 --max-size 2 --undirected",
        "links --weight w --undirected",
    ],
)
def test_graph_commands_take_the_options_that_settle_a_file(command, cli, results):
    rows = "".join(f"n{number};n{number**2 % 31};1,{number:03d}\n" for number in range(60))
    Path("a.csv").write_text(f"source;target;w\n{rows}N1;n50;2,000\nFrom our survey\n")
    assert "--footer 1" in cli(command, "a.csv", "--out", "out").err
    assert cli(f"{command} a.csv --out out --footer 1 --decimal ,").status == 0
    assert "similar_ids" in {each["kind"] for each in results("out")["findings"]}
