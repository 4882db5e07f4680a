import re

import pytest

from rowkin import DataError, OptionError


def table_of(words):
    cells = [words[row % len(words)] for row in range(30)]
    return "place,claims\n" + "".join(f"{cell},{row}\n" for row, cell in enumerate(cells)), cells


@pytest.mark.parametrize(
    "word",
    [
        "Ü",
        "é",
        "€",
        "£",
        "–",
        "ÇÃO",
        "Ã©",
        "東",
        "😀",
        "BMÜ",
        "ID3é",
        "<meta charset=latin2>ż",
        "a\x1bé",
    ],
)
def test_valid_utf8_is_utf8(word, read_text):
    text, cells = table_of([word, "b"])
    table = read_text(text)
    assert (table.cells["place"].tolist(), table.findings) == (cells, ())


@pytest.mark.parametrize(
    ("words", "encoding", "name"),
    [
        (["Zürich", "Genève", "Besançon"], "cp1252", "windows-1252"),
        (["£12", "£300"], "cp1252", "windows-1252"),
        (["18–25", "26–40"], "cp1252", "windows-1252"),
        (["Forlì", "Città"], "cp1252", "windows-1252"),
        (["ÜBER", "Å"], "cp1252", "windows-1252"),
        (["Łódź", "東京"], "utf-16", "UTF-16"),
        (["North", "South"], "utf-16-le", "UTF-16"),
    ],
)
def test_another_encoding_is_read_and_named(words, encoding, name, read_text, findings):
    text, cells = table_of(words)
    table = read_text(text.encode(encoding))
    assert table.cells["place"].tolist() == cells
    assert name in findings(table)["encoding"]


@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        (["Łódź", "Kraków", "Gdańsk", "Śląsk"], "latin2"),
        (["Москва", "Казань", "Пермь"], "cp1251"),
        (["東京", "大阪", "さいたま"], "shift_jis"),
        (["北京", "上海", "广州"], "gbk"),
    ],
)
def test_another_code_page_is_never_misread_in_silence(words, encoding, read_text, findings):
    text, cells = table_of(words)
    try:
        message = findings(read_text(text.encode(encoding)))["encoding"]
    except DataError as error:
        message = str(error)
    assert re.search("`encoding`|encoding=", message)
    assert read_text(text.encode(encoding), encoding=encoding).cells["place"].tolist() == cells


def test_an_encoding_that_is_given_is_used(read_text):
    text, cells = table_of(["Αθήνα", "Πάτρα"])
    assert read_text(text.encode("cp1253"), encoding="cp1253").cells["place"].tolist() == cells
    assert list(read_text(text.encode("utf-8-sig"), encoding="UTF8").cells) == ["place", "claims"]
    with pytest.raises(DataError, match="encoding="):
        read_text(text.encode("cp1253"), encoding="utf-8")
    for unknown in ("klingon", "base64"):
        with pytest.raises(OptionError, match="no encoding"):
            read_text(text, encoding=unknown)


@pytest.mark.parametrize("padding", range(3))
def test_a_sample_that_ends_inside_a_character_is_still_utf8(padding, read_text, monkeypatch):
    monkeypatch.setattr("rowkin.data.sources.decoding._SAMPLE_BYTES", 32)
    word = "x" * padding + "東京" * 9
    assert read_text(table_of([word])[0]).cells["place"][1] == word
