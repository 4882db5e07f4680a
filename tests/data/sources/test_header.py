import pytest

import rowkin
from rowkin import DataError

ROWS = [f"{20 + row * 7 % 31},{'uv'[row % 2]},{['lo', 'hi'][row % 3 > 0]}" for row in range(40)]
BODY = "\n".join(ROWS) + "\n"


@pytest.mark.parametrize(
    "body",
    [
        BODY,
        "?,u,lo\n" + BODY,
        ",u,lo\n" + BODY,
        "ham,See you\nspam,Win now\nham,Call me\n",
        "Ann,2020-01-03\nBob,2021-05-09\n",
        "P001,Ann\nP002,Bob\nP003,Cy\n",
        "0,1\n1,0\n0,1\n",
        "red\nblue\nred\n",
        "ill,yes\n" * 5 + "well,no\n" * 5,
    ],
)
def test_a_row_of_data_never_becomes_the_header_unasked(body, read_text):
    with pytest.raises(DataError, match=r"header=False.*header=True"):
        read_text(body)
    table = read_text(body, header=False)
    assert len(table) == body.count("\n") == len(read_text(body, header=True)) + 1
    assert table.find(1) == "column 1"


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\nChad,12,14\nPeru,7,9\n",
        "sample,900,902,904\nx,0.1,0.2,0.3\ny,0.2,0.1,0.5\n",
        "region,2020-01,2020-02,2020-03\nNorth,1,2,3\nSouth,4,5,6\n",
        "other,age\nother,3\nmain,4\n",
        "name,town\nAnn,Leeds\nBob,York\n",
    ],
)
def test_an_ordinary_header_raises_no_question(text, read_text):
    table = read_text(text)
    assert (",".join(table.cells), table.findings) == (text.split("\n")[0], ())


@pytest.mark.parametrize("separator", [",", "\t", " ", ";"])
@pytest.mark.parametrize("corner", [[], ['""']])
def test_row_names_from_r_only_label_the_rows(separator, corner, read_text):
    rows = [[f'"car {row}"', *line.split(",")] for row, line in enumerate(ROWS)]
    rows.insert(0, [*corner, '"age"', '"kind"', '"y"'])
    table = read_text("".join(separator.join(row) + "\n" for row in rows))
    assert table.row_labels == ("column 1",)
    assert table.cells.loc[2].to_dict() == {
        "column 1": "car 1",
        "age": "27",
        "kind": "v",
        "y": "hi",
    }


def test_a_header_that_is_sparse_or_numeric_is_still_the_header(read_text, findings):
    table = read_text("age,,,,y\n" + "".join(f"{row},1,2,3,{row % 2}\n" for row in range(9)))
    assert (table.find("y"), len(table)) == ("y", 9)
    table = read_text("0,1,2\n5,6,7\n8,9,1\n")
    assert (len(table), list(findings(table))) == (2, ["numeric_names"])


def test_a_first_row_with_an_id_is_data_whatever_stands_for_its_number(read_text):
    assert len(read_text("id,rain\nP1,T\nP2,0.5\nP3,1.5\n")) == 3


@pytest.mark.parametrize("top", ["# by us, today\n# more\na,b", "# by us, today\n# a,b"])
def test_comments_are_skipped_up_to_the_header(top, read_text):
    table = read_text(f"{top}\n1,2\n3,5\n")
    assert table.cells["b"].tolist() == ["2", "5"]


def test_row_names_beside_two_columns_do_not_make_the_header_a_title(read_text):
    table = read_text('"x","y"\n"1",5,6\n"2",7,8\n"3",9,9\n')
    assert (list(table.cells), len(table)) == (["column 1", "x", "y"], 3)


def test_an_index_that_pandas_saved_twice_only_labels_the_rows(read_text):
    assert read_text(",Unnamed: 0,a\n0,4,x\n1,7,y\n").row_labels == ("column 1", "Unnamed: 0")
    assert read_text(",a\nNorth,1\nNorth,2\n").row_labels == ()


def test_twin_columns_are_told_apart(read_text, findings):
    table = read_text("age,kind,age,age (2)\n1,u,2,3\n")
    assert table.cells.loc[1].to_dict() == {"age": "1", "kind": "u", "age (3)": "2", "age (2)": "3"}
    assert "'age (3)'" in findings(table)["twin_columns"]


@pytest.mark.parametrize("units", ["years,,", "(years),-,-", "[years],,"])
def test_a_row_of_units_is_no_row_of_data(units, read_text, findings):
    table = read_text(f"age,kind,y\n{units}\n{BODY}")
    assert (table.units, len(table), list(findings(table))) == ({"age": "years"}, 40, ["unit_row"])
    assert len(read_text(f"age,kind,y\n{units}\n{BODY}", unit_row=False)) == 41


def test_words_under_the_header_are_asked_about_unless_they_stand_for_numbers(read_text):
    numbers = "".join(f"{row},{row * row}\n" for row in range(9))
    text = f"q1,q2\nHow old are you?,What do you earn?\n{numbers}"
    with pytest.raises(DataError, match="unit_row=True"):
        read_text(text)
    assert len(read_text(text, unit_row=True)) == 9
    for first in ("refused,refused", "n.d.,unknown", "<5,3 mg/L"):
        assert len(read_text(f"q1,q2\n{first}\n{numbers}")) == 10


def test_a_title_is_named_and_skip_overrides_it(read_text, findings):
    assert "Ward 7" in findings(read_text(f"Ward 7\n\nage,kind,y\n{BODY}"))["title_rows"]
    table = read_text(f'Made,by,"us\nOn;a;Monday\nage,kind,y\n{BODY}', skip=2)
    assert (list(table.cells), len(table)) == (["age", "kind", "y"], 40)
    assert len(read_text(f"Ward 7\n{BODY}", header=False)) == 40
    with pytest.raises(DataError, match="empty"):
        read_text(BODY, skip=500)


def test_one_message_lists_all_that_is_open(read_text):
    with pytest.raises(DataError, match="leaves 3 questions open") as refusal:
        read_text(f"{BODY}5,u\n{BODY}Total,,\n")
    for remedy in ("header=False", "Line 41", "short_rows='pad'", "footer=1"):
        assert remedy in str(refusal.value)


def test_header_speaks_of_the_edge_list_if_there_is_one_and_else_of_the_table(cli, tmp_path):
    (tmp_path / "bare.csv").write_text(BODY)
    assert "--no-header" in cli("audit bare.csv --target 3 --out a").err
    assert cli("fit bare.csv --no-header --target 3 --models bayes --out a").status == 0
    assert "40 predictions" in cli("predict a/model.rowkin bare.csv --no-header --out p.csv").out

    names = [first + second for first in "abcdefgh" for second in "vwxyz"]
    rows = "".join(f"{name},{row}\n" for name, row in zip(names, ROWS, strict=True))
    (tmp_path / "nodes.csv").write_text(f"id,age,kind,y\n{rows}")
    pairs = zip(names[::2], names[1::2], strict=True)
    (tmp_path / "edges.csv").write_text("".join(f"{first},{second}\n" for first, second in pairs))
    linked = "nodes.csv --edges edges.csv"
    assert "--no-header" in cli(f"fit {linked} --id id --target y --out b").err
    assert cli(f"fit {linked} --no-header --id id --target y --models bayes --out b").status == 0
    assert "40 predictions" in cli(f"predict b/model.rowkin {linked} --no-header --out p.csv").out
    assert len(rowkin.predict("b/model.rowkin", "nodes.csv", edges="edges.csv", header=False)) == 40
    assert cli("centrality edges.csv --no-header --out c").status == 0


def test_an_edge_list_takes_skip_encoding_and_its_footer_once(tmp_path):
    (tmp_path / "a.csv").write_bytes("x,y,z\nfrom,to\nα,β\nβ,γ\nγ,δ\nThe end\n".encode("cp1253"))  # noqa: RUF001
    graph = rowkin.read_graph(tmp_path / "a.csv", skip=1, footer=1, encoding="cp1253")
    assert (graph.n_edges, "δ" in graph.ids) == (3, True)
