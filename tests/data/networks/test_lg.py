import os
import time

import numpy as np
import pytest

import rowkin
from rowkin import DataError, InputError

# Set it to fuzz for longer.
SECONDS = float(os.environ.get("ROWKIN_FUZZ_SECONDS", 0))


@pytest.mark.parametrize(("top", "end"), [("t # 1\n", "\n"), ("", "")])
def test_an_edge_counts_for_its_scarcer_end_in_any_lg_file(top, end, tmp_path):
    (tmp_path / "path.lg").write_text(f"{top}v 0 1\nv 1 2\nv 2 1\ne 0 1 1\ne 1 2 1{end}")
    found = rowkin.mine(tmp_path / "path.lg", min_support=1, max_size=2)
    assert [each.support for each in found.patterns if sorted(each.labels) == [1, 2]] == [1]
    assert sorted(map(sorted, found.images(2))) == [["0", "2"], ["1"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v 0 a\ne 0 7 1", "Line 2 .* no 'v' line"),
        ("v 0 a\nv 0 b", "repeats"),
        ("v 0 a\nx", "Line 2"),
        ("t 1\nv 0 a\nt 2", "second graph"),
        ("", "no vertices"),
    ],
)
def test_a_bad_lg_file_is_refused(text, message, tmp_path):
    (tmp_path / "bad.lg").write_text(text)
    with pytest.raises(DataError, match=message):
        rowkin.mine(tmp_path / "bad.lg", min_support=1)


def test_a_label_may_hold_spaces_and_vertices_come_in_any_order(tmp_path):
    (tmp_path / "a.lg").write_text("v 2 head chef\nv 1 cook\ne 2 1 boss\n")
    labelled = rowkin.read_labelled_graph(tmp_path / "a.lg", edge_label=True)
    assert labelled.labels == ("cook", "head chef")
    assert labelled.graph.ids.tolist() == ["1", "2"]
    assert labelled.edge_labels == ("boss",)


def rounds(min_rounds):
    deadline = time.monotonic() + SECONDS
    number = 0
    while number < min_rounds or time.monotonic() < deadline:
        yield np.random.default_rng(number)
        number += 1


def test_a_fuzzed_lg_file_is_refused_or_mined(tmp_path):
    pieces = [b"v", b"e", b"t", b" ", b"\n", b"\r", b"0", b"7", b"-1", b"#", b"\x00", b"\xff"]
    pieces += [b"\t", b"9" * 30, "é".encode(), b"\ne 0 1 2\n"]
    path = tmp_path / "a.lg"
    outcomes = set()
    for random in rounds(150):
        content = b"t # 1\nv 0 a\nv 1 b\nv 2 a\ne 0 1 1\ne 1 2 1\n"
        for _ in range(random.integers(1, 4)):
            start = random.integers(len(content) + 1)
            piece = pieces[random.integers(len(pieces))]
            end = start + random.integers(0, 12) ** 2 // 6
            content = content[:start] + piece + content[end:]
        path.write_bytes(content)
        has_edge_labels = bool(random.integers(2))
        try:
            mining = rowkin.mine(path, min_support=1, max_size=3, edge_label=has_edge_labels)
            outcomes.add(bool(mining.patterns))
        except InputError:
            outcomes.add("refused")
    assert outcomes == {True, "refused"}


def test_the_line_that_closes_a_gspan_file_starts_no_second_graph(tmp_path):
    (tmp_path / "pair.lg").write_text("t # 0\nv 0 1\nv 1 2\ne 0 1 1\nt # -1\n")
    assert rowkin.read_labelled_graph(tmp_path / "pair.lg").graph.n_edges == 1
