"""When two spellings are one level of a category."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.records import Array

YES = ("yes", "y", "true", "t", "1")
NO = ("no", "n", "false", "f", "0")

Verdict = Literal["merge", "keep", "ask"]

_SLIPS = (
    (r"\s+", " "),
    (r"\x00+$", ""),
    # A full stop after a word, but not after an initial.
    (r"([A-Za-z0-9][A-Za-z])\.$", r"\1"),
    # The decimals of a whole number.
    (r"^(-?\d+)[.,]0+$", r"\1"),
)
# A spelling with a smaller share of its level's rows is a slip of the hand.
_STRAY_SHARE = 0.1
# Codes this short may differ by letter case alone: mW and MW, Co and CO.
_SHORT_CODE = 2
_INITIALS = ({"m", "f"}, {"m", "w"}, {"y", "n"}, {"t", "f"}, {"l", "r"})
_ALLELE_PAIRS = re.compile(r"(?:([a-z])(?:[/|]?\1)+[ /;,-]?)+")


def category_keys(texts: pd.Series, *, yes_no: bool, keep_case: bool = False) -> pd.Series:
    """The form under which spellings of one category match."""
    # Arrow's normalising leaves accents apart from their letters in its older releases. That of
    # pandas is slow, and plain ids by the million need none.
    spelled = pa.array(texts if texts.str.isascii().all() else texts.str.normalize("NFKC"))
    if not keep_case:
        spelled = pc.utf8_lower(spelled)
    for pattern, replacement in _SLIPS:
        spelled = pc.replace_substring_regex(spelled, pattern, replacement)
    keys = pd.Series(pc.utf8_trim_whitespace(spelled), dtype="str").set_axis(texts.index)
    return keys.mask(keys.isin(YES), "yes").mask(keys.isin(NO), "no") if yes_no else keys


def match_levels(
    spellings: Iterable[str], levels: Iterable[str], *, yes_no: bool = False, is_exact: bool = False
) -> Array:
    """The index among known levels of each later spelling, or -1.

    An exact match comes first. Then slips, letter case (unless `is_exact`), and at last a closing
    full stop or leading zeros are overlooked, as long as just one level matches.

    >>> match_levels([">50K.", "north", "Aa", "aa"], ["North", ">50K", "AA", "Aa"]).tolist()
    [1, 0, 3, -1]
    """
    known = pd.Series(list(levels), dtype="str")
    later = pd.Series(list(spellings), dtype="str")
    found = np.full(len(later), -1)
    for keys in _ever_looser(pd.concat([known, later], ignore_index=True), yes_no, is_exact):
        candidates = keys[: len(known)].drop_duplicates(keep=False)
        matched = pd.Index(candidates).get_indexer(keys[len(known) :])
        found = np.where(found < 0, np.append(candidates.index, -1)[matched], found)
        if (found >= 0).all():
            break
    return found


def _ever_looser(texts: pd.Series, yes_no: bool, is_exact: bool) -> Iterator[pd.Series]:
    yield texts
    keys = category_keys(texts, yes_no=False, keep_case=True)
    yield keys
    if not is_exact:
        keys = category_keys(texts, yes_no=yes_no)
        yield keys
    # A spreadsheet drops the leading zeros of a code.
    yield keys.str.replace(r"^(.+)\.$|^0+(\d+)$", r"\1\2", regex=True)


class CaseVerdict(NamedTuple):
    verdict: Verdict
    example: tuple[str, ...] = ()


def judge_letter_case(texts: pd.Series, counts: Array) -> CaseVerdict:
    """Whether spellings that differ only in letter case are one level, by a vote of their rows."""
    cased = category_keys(texts, yes_no=False, keep_case=True)
    rows = pd.Series(counts).groupby(cased.to_numpy(object)).sum()
    keys = rows.index.str.lower()
    twins: dict[str, dict[str, int]] = {}
    for spelling, count in rows[keys.duplicated(keep=False)].items():
        twins.setdefault(spelling.lower(), {})[spelling] = count
    if not twins or set(keys) in _INITIALS:
        return CaseVerdict("merge")
    votes: Counter[Verdict] = Counter()
    examples: dict[Verdict, tuple[str, ...]] = {}
    for key, group in twins.items():
        verdict = _judge_twins(key, group)
        votes[verdict] += sum(group.values())
        examples.setdefault(verdict, tuple(group))
    verdict = votes.most_common(1)[0][0]
    return CaseVerdict(verdict, examples[verdict])


def _judge_twins(key: str, rows: dict[str, int]) -> Verdict:
    has_mixed_case = any(not (each.islower() or each.isupper()) for each in rows)
    is_genotype = _ALLELE_PAIRS.fullmatch(key) is not None
    # However rare aa is, Aa shows that the capitals mean something.
    if is_genotype and has_mixed_case:
        return "keep"
    least = _STRAY_SHARE * sum(rows.values())
    common = [spelling for spelling, count in rows.items() if count >= least]
    if len(common) < 2:
        return "merge"
    # One odd spelling is a proper name, such as McDonald. Two are codes, such as CcDee and ccDEe.
    if sum(not _is_conventional(spelling) for spelling in common) > 1:
        return "keep"
    letters = sum(character.isalpha() for character in key)
    if is_genotype or len(key) == 1:
        return "ask"
    is_open = letters == len(key) <= _SHORT_CODE and has_mixed_case and key not in ("no", "ok")
    return "ask" if is_open else "merge"


def _is_conventional(spelling: str) -> bool:
    words = re.findall(r"[^\W\d_]+", spelling)
    return all(word.islower() or word.isupper() or word.istitle() for word in words)
