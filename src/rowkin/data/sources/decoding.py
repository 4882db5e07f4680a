"""From bytes to text."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import takewhile
from typing import TextIO

import chardet

from rowkin.data.sources.storage import Source
from rowkin.findings import Finding
from rowkin.spelling import option

# A table holds few words to judge by, so each further candidate would spoil some Western files.
_CANDIDATES = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("ascii", "cp1252", "cp1250", "iso8859-2", "cp1251", "cp932", "gb18030"),
)
_SAMPLE_BYTES = 2**17
_CONTEXT_BYTES = 1_024
_BEYOND_ASCII = re.compile(rb"[\x00\x80-\xff]")
# Every byte of a character in UTF-8, Shift-JIS or GBK is in this range.
_WORD = re.compile(rb"[@-\xff]{2,}")
_EXAMPLE = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")


def encoding_of(source: Source) -> str:
    """Python's name for the encoding. chardet tests for valid UTF-8 before it guesses."""
    words = _distinct_words(_sample(source))
    found = chardet.detect(
        words, max_bytes=len(words) + 1, include_encodings=_CANDIDATES, prefer_superset=True
    )
    # What is not text at all has no encoding, and fails as UTF-8.
    return codecs.lookup(found["encoding"] or "utf-8").name


@contextmanager
def decoded(source: Source, encoding: str) -> Iterator[TextIO]:
    """The text, with its line ends as they are."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with source.open() as file:
        yield io.TextIOWrapper(file, codec, newline="")


def encoding_findings(source: Source, encoding: str) -> list[Finding]:
    """Name an encoding that was detected, with a word by which the user can check it."""
    if encoding in ("utf-8", "utf-8-sig"):
        return []
    name = encoding.replace("cp125", "windows-125").replace("iso8859", "iso-8859")
    name = {"cp932": "Shift-JIS (cp932)"}.get(name, name)
    if encoding.startswith("utf"):
        return [Finding("encoding", f"{source} was read as {name.upper()}.")]
    word = _EXAMPLE.search(_sample(source).decode(encoding, "ignore"))
    example = f", which gives {word[0]!r}" if word else ""
    message = (
        f"{source} is not UTF-8, and was read as {name}{example}. If that is wrong, name its "
        f"encoding with {option('encoding')}."
    )
    return [Finding("encoding", message, "medium")]


def _sample(source: Source) -> bytes:
    """The bytes around the first one that is not plain ASCII, which says nothing of encodings."""
    with source.open() as file:
        while block := file.read(_SAMPLE_BYTES):
            if block.isascii() and b"\0" not in block:
                continue
            first = next(_BEYOND_ASCII.finditer(block)).start()
            sample = block[max(first - _CONTEXT_BYTES, 0) :] + file.read(_SAMPLE_BYTES)
            if b"\0" in sample:
                return sample
            # Reading on to the end of a word cuts no character in two.
            rest = takewhile(lambda byte: byte >= b"@", iter(lambda: file.read(1), b""))
            return sample + b"".join(rest)
    return b""


def _distinct_words(sample: bytes) -> bytes:
    """chardet's models are of prose. A level that fills a column would outweigh all else."""
    if not sample or b"\0" in sample:
        # In UTF-16 the position of each byte counts.
        return sample
    return b" ".join(dict.fromkeys(_WORD.findall(sample))) + b"\n"
