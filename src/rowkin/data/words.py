"""Split free text into words, also in the scripts that are written without spaces."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rowkin.records import Array

# Chinese and Japanese, whose words are of about two characters. The last is the long-vowel mark.
_IDEOGRAPHIC = r"\p{Han}\p{Hiragana}\p{Katakana}ー"
# Alphabets without spaces, whose words are of about five characters.
_ALPHABETIC = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = f"[{_IDEOGRAPHIC}{_ALPHABETIC}]"
_BETWEEN_WORDS = r"[^\pL\pM\pN_]+"


def count_words(texts: pd.Series) -> Array:
    """About how many words each text has.

    >>> count_words(pd.Series(["a fine room", "房间非常满意"])).tolist()
    [3.0, 3.0]
    """
    spelled = pa.array(texts)
    spaced = np.asarray(pc.count_substring_regex(spelled, r"\S+"), float)
    if not _has_unspaced(spelled):
        return spaced
    ideographs = np.asarray(pc.count_substring_regex(spelled, f"[{_IDEOGRAPHIC}]"))
    letters = np.asarray(pc.count_substring_regex(spelled, f"[{_ALPHABETIC}]"))
    return np.maximum(spaced, ideographs / 2 + letters / 5)


def split_words(texts: pd.Index | pd.Series, *, ngrams: bool = True) -> tuple[Array, pa.Array]:
    """For every word, the index of its text, and the word itself in lower case.

    With `ngrams`, a run of characters without spaces gives its character n-grams, which need no
    dictionary: single ideographs and pairs of them, or three letters of an alphabet.

    >>> indices, words = split_words(pd.Series(["Fine room!", "很满意"]))
    >>> indices.tolist(), words.to_pylist()
    ([0, 0, 1, 1, 1, 1, 1], ['fine', 'room', '很', '满', '意', '很满', '满意'])
    """
    lowered = pc.utf8_lower(pa.array(texts.to_numpy(object), pa.large_string()))
    is_unspaced = ngrams and _has_unspaced(lowered)
    if is_unspaced:
        lowered = pc.replace_substring_regex(lowered, f"({_UNSPACED}+)", r" \1 ")
    lists = pc.split_pattern_regex(lowered, _BETWEEN_WORDS)
    words = pc.list_flatten(lists)
    is_word = np.asarray(pc.binary_length(words)) > 0
    indices = pc.list_parent_indices(lists).to_numpy()[is_word]
    words = words.filter(is_word)
    return _with_ngrams(indices, words) if is_unspaced else (indices, words)


def word_lists(texts: pd.Series) -> list[list[str]]:
    """The telling words of each text.

    >>> word_lists(pd.Series(["A fine room", ""]))
    [['fine', 'room'], []]
    """
    indices, words = split_words(texts)
    spelled = words.to_pandas()
    is_kept = is_telling(pd.Index(spelled))
    lists: list[list[str]] = [[] for _ in range(len(texts))]
    for index, word in zip(indices[is_kept].tolist(), spelled[is_kept].tolist(), strict=True):
        lists[index].append(word)
    return lists


def is_telling(words: pd.Index) -> Array:
    """Which words can carry meaning alone: all but single letters and digits."""
    spelled = pa.array(words.to_numpy(object), pa.large_string())
    return np.asarray(pc.match_substring_regex(spelled, r"..|\p{Han}"), bool)


def _has_unspaced(texts: pa.Array) -> bool:
    others = texts.filter(pc.invert(pc.string_is_ascii(texts)))
    return bool(len(others) and pc.any(pc.match_substring_regex(others, _UNSPACED)).as_py())


def _with_ngrams(indices: Array, words: pa.Array) -> tuple[Array, pa.Array]:
    is_ideographic = np.asarray(pc.match_substring_regex(words, f"^[{_IDEOGRAPHIC}]"))
    is_alphabetic = np.asarray(pc.match_substring_regex(words, f"^[{_ALPHABETIC}]"))
    is_spaced = ~(is_ideographic | is_alphabetic)
    all_indices = [indices[is_spaced]]
    all_words = words.filter(is_spaced).to_pylist()
    for is_run, size in ((is_ideographic, 1), (is_ideographic, 2), (is_alphabetic, 3)):
        runs = words.filter(is_run).to_pylist()
        counts = [max(len(run) - size + 1, 0) for run in runs]
        all_indices.append(np.repeat(indices[is_run], counts))
        for run, count in zip(runs, counts, strict=True):
            all_words += [run[start : start + size] for start in range(count)]
    return np.concatenate(all_indices), pa.array(all_words, pa.large_string())
