import csv
import io
from pathlib import Path

import numpy as np
import pytest

import rowkin


def pick(random, *choices):
    return choices[random.integers(len(choices))]


def written(rows, random, separator, path):
    """Rows of text, with a random title, blank lines, quoting, line ends and encoding."""
    text, width = io.StringIO(), len(rows[0])
    writer = csv.writer(
        text,
        delimiter=separator,
        lineterminator=pick(random, "\n", "\r\n", "\r"),
        quoting=pick(random, csv.QUOTE_MINIMAL, csv.QUOTE_ALL),
    )
    writer.writerows(
        pick(random, [], [["A study of ours"], []], [["A study", *[""] * (width - 1)]])
    )
    for row in rows:
        writer.writerows([row, *pick(random, *[[]] * 9, [[]], [[""] * width])])
    path.write_bytes(text.getvalue().encode(pick(random, "utf-8", "utf-8-sig", "utf-16", "cp1252")))
    return path


@pytest.mark.parametrize("seed", range(40))
def test_a_random_graph_in_a_random_dialect_reads_back(seed, tmp_path):
    random = np.random.default_rng(seed)
    names = [
        pick(random, "{}", "{:03d}", "n{}", "Zoé {}", "C#{}").format(number) for number in range(12)
    ]
    edges = [[names[a], names[b], "1"] for a, b in random.integers(0, 12, (50, 2))]
    header = pick(random, [], [["source", "target", "weight"]], [["FROM", "To", "w"]])
    graph = rowkin.read_graph(
        written([*header, *edges], random, pick(random, ",", ";", "\t", "|"), tmp_path / "a.txt")
    )
    assert {frozenset(graph.ids[[a, b]]) for a, b in zip(*graph.edges()[:2], strict=True)} == {
        frozenset(edge[:2]) for edge in edges if edge[0] != edge[1]
    }


@pytest.mark.parametrize(
    "command",
    ["centrality --edge-weight w", "mine --min-support 1 --max-size 2", "links --weight w"],
)
def test_graph_commands_take_the_options_that_settle_a_file(command, cli, results):
    rows = "".join(f"n{number};n{number**2 % 31};1,{number:03d}\n" for number in range(60))
    Path("a.csv").write_text(f"source;target;w\n{rows}N1;n50;2,000\nFrom our survey\n")
    assert "--footer 1" in cli(command, "a.csv", "--out", "out").err
    assert cli(f"{command} a.csv --out out --footer 1 --decimal ,").status == 0
    assert "similar_ids" in {each["kind"] for each in results("out")["findings"]}
