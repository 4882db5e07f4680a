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

# A table holds too few words to tell code pages apart: with Central European and Cyrillic ones
# among the candidates, about one Western file in five is misread.
_CANDIDATES = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_SAMPLE_BYTES = 2**17
_CONTEXT_BYTES = 1_024
_BEYOND_ASCII = re.compile(rb"[\x00\x80-\xff]")
_EXAMPLE = re.compile(r"\w{0,20}[^\x00-\x7f]\w{0,20}")


def encoding_of(source: Source) -> str:
    """Python's name for the encoding. chardet tests for valid UTF-8 before it guesses."""
    sample = _sample(source)
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=_CANDIDATES)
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
    if encoding.startswith("utf"):
        return [Finding("encoding", f"{source} was read as {encoding.upper()}.")]
    word = _EXAMPLE.search(_sample(source).decode(encoding, "ignore"))
    example = f", which gives {word[0]!r}" if word else ""
    message = (
        f"{source} is not UTF-8, and was read as windows-1252{example}. If that is wrong, name "
        f"its encoding with {option('encoding')}."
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
