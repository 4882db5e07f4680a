"""Read a column as the levels of a category, in order or not."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rowkin.data.kinds.column import FEWEST_ROWS, Column, fewest_rows_of_level
from rowkin.data.kinds.evidence import proved_mark
from rowkin.data.kinds.number_text import Quantities
from rowkin.data.kinds.places import judge_na
from rowkin.data.kinds.source import ColumnSource
from rowkin.data.kinds.spellings import category_keys, judge_letter_case, match_levels
from rowkin.data.kinds.texts import MISSING_MARKERS, Texts, as_text, is_among
from rowkin.errors import listing
from rowkin.findings import counted
from rowkin.options.notation import type_entry
from rowkin.records import Array
from rowkin.spelling import option

# Sodium and two given names. No program writes a missing value so.
_REAL_WORDS = ("Na", "Nan", "Nat")
# So few ordered levels are the steps of a scale, and name nobody however rare one is.
_LONGEST_SCALE = 12
_MOST_MERGES_NAMED = 5


def read_levels(
    source: ColumnSource, column: Column, *, may_ask: bool = True
) -> tuple[Column, pd.Categorical]:
    is_typed = isinstance(source.cells.dtype, pd.CategoricalDtype)
    is_learning = source.fitted is None
    if is_learning:
        _find_real_values(source, column, is_typed=is_typed, may_ask=may_ask)
    among_values = column.kind in ("boolean", "code")
    is_missing = source.is_missing(among_values=among_values)
    source.record_gaps(is_missing, among_values=False)
    texts = source.texts.only(~is_missing)
    column = replace(column, not_missing=source.not_missing)
    if is_learning and column.kind in ("category", "ordered"):
        is_exact = _is_exact(source, texts, is_typed=is_typed, may_ask=may_ask)
        column = replace(column, is_exact=is_exact)
    if column.kind == "ordered":
        return _ordered(source, column, texts)
    if not is_learning and column.kind == "text":
        _note_if_no_words(source, texts)
    return column, _merged(source, column, texts)


def _find_real_values(
    source: ColumnSource, column: Column, *, is_typed: bool, may_ask: bool
) -> None:
    """Add to `not_missing` the spellings that look like a missing value but are levels here."""
    if column.kind not in ("category", "ordered"):
        return
    distinct = source.texts.distinct
    is_marker = is_among(distinct, MISSING_MARKERS) & ~source.is_declared_missing(distinct)
    markers = sorted(set(distinct[is_marker]) - {"", *source.not_missing})
    stated = source.declared.details if source.declared.kind == "ordered" else ()
    real = [each for each in markers if is_typed or each in _REAL_WORDS or each in stated]
    if "NA" in markers and "NA" not in real:
        verdict = judge_na(source, distinct[~is_marker | (distinct == "")])
        if verdict == "level":
            real.append("NA")
        elif verdict == "ask" and may_ask:
            entry = f"{source.name}=NA"
            source.ask(
                "holds 'NA' among codes of places, so it may be North America or Namibia. Say "
                f"{option('not_missing', entry)} if so, or else {option('missing', entry)}."
            )
    source.not_missing = (*source.not_missing, *real)


def _is_exact(source: ColumnSource, texts: Texts, *, is_typed: bool, may_ask: bool) -> bool:
    if source.declared.letter_case:
        return source.declared.letter_case == "keep"
    stated = source.declared.details if source.declared.kind == "ordered" else ()
    if is_typed or stated:
        levels = pd.Series(stated, dtype="str") if stated else texts.distinct.drop_duplicates()
        return bool(category_keys(levels, yes_no=False).duplicated().any())
    if not texts.distinct.str.lower().duplicated().any():
        return False
    verdict, example = judge_letter_case(texts.distinct, texts.counts())
    if verdict == "ask" and may_ask:
        source.ask(
            f"holds {listing(example)}, which differ only in letter case. Say "
            f"{option('letter_case', f'{source.name}=keep')} if they are different things, or "
            f"{option('letter_case', f'{source.name}=merge')}."
        )
    return verdict == "keep"


def _merged(source: ColumnSource, column: Column, texts: Texts) -> pd.Categorical:
    """Merge the spellings of each level under its commonest, in an order that ignores rows."""
    keys = texts.distinct
    if not column.is_exact:
        keys = category_keys(texts.distinct, yes_no=column.kind == "boolean")
    level_of, distinct_keys = pd.factorize(keys, sort=True)
    spelling_of = np.empty(len(distinct_keys), int)
    spelling_of[level_of] = np.arange(len(level_of))
    if len(distinct_keys) < len(keys):
        rows = pd.Series(texts.counts()).groupby(texts.distinct).transform("sum")
        ranking = pd.DataFrame({"rows": rows, "spelling": texts.distinct})
        by_rows = ranking.sort_values(["rows", "spelling"], ascending=[True, False]).index
        spelling_of[level_of[by_rows]] = by_rows
    levels = pd.Index(texts.distinct.iloc[spelling_of])
    if len(distinct_keys) < len(keys) and column.kind != "text":
        _record_merges(source, texts, levels[level_of])
    return pd.Categorical.from_codes(np.append(level_of, -1)[texts.codes], levels)


def _record_merges(source: ColumnSource, texts: Texts, levels: pd.Index) -> None:
    """List what was merged. `levels` holds the level of each distinct text."""
    if source.fitted:
        return
    is_changed = texts.distinct.to_numpy() != levels.to_numpy()
    is_padded = _padded(source, texts)
    if not (is_changed | is_padded).any():
        return
    rows = pd.Series(texts.counts(), levels).groupby(level=0).sum()
    changed = texts.distinct[is_changed].groupby(levels[is_changed].to_numpy()).unique()
    by_rows = rows[changed.index].sort_values(ascending=False, kind="stable")
    named = by_rows[by_rows >= FEWEST_ROWS].index[:_MOST_MERGES_NAMED]
    merges = [f"{listing(sorted(changed[level]), 3)} as {level!r}" for level in named]
    if n_unnamed := len(changed) - len(named):
        merges.append(f"the spellings of {counted(n_unnamed, 'rarer level')} as one each")
    if is_padded.any():
        merges.append("levels with spaces around them as those without")
    source.merged = "; ".join(merges)
    remedy = option("letter_case", f"{source.name}=keep")
    advice = f" To keep spellings apart, say {remedy}." if is_changed.any() else ""
    source.note(
        "merged_spellings",
        f"holds another spelling of a level. Read {source.merged}.{advice}",
        texts.rows_of(is_changed | is_padded),
    )


def _padded(source: ColumnSource, texts: Texts) -> Array:
    """Which texts were trimmed into a level that is also written without the spaces."""
    is_twin = texts.distinct.duplicated(keep=False).to_numpy()
    if not is_twin.any():
        return np.zeros(len(is_twin), bool)
    spelled = source.cells.astype("str")
    is_padded = (spelled != spelled.str.strip()).to_numpy() & (texts.codes >= 0)
    return is_twin & (np.bincount(texts.codes[is_padded], minlength=len(is_twin)) > 0)


def _ordered(source: ColumnSource, column: Column, texts: Texts) -> tuple[Column, pd.Categorical]:
    scale = list(column.levels) if source.fitted else _scale(source, column, texts)
    ranks = match_levels(texts.distinct, scale, is_exact=column.is_exact)
    is_unknown = ranks < 0
    if is_unknown.any() and not source.fitted:
        text, row = source.first(texts, is_unknown)
        source.ask(
            f"holds {text!r} in row {row}, which is not among its levels {listing(scale)}. Add it "
            f"to {option('type')}, or say {option('missing', f'{source.name}={text}')}."
        )
    # A later file's new levels follow the known ones, for the coder to report.
    new_ranks, new_levels = pd.factorize(texts.distinct[is_unknown], sort=True)
    ranks[is_unknown] = len(scale) + new_ranks
    levels = pd.Index([*scale, *new_levels], dtype="str")
    _record_merges(source, texts, levels[ranks])
    cells = pd.Categorical.from_codes(np.append(ranks, -1)[texts.codes], levels, ordered=True)
    if source.fitted:
        return column, cells
    kept = scale
    if len(scale) > _LONGEST_SCALE:
        rows = np.bincount(ranks, texts.counts(), len(levels))
        least = fewest_rows_of_level(len(scale))
        kept = [level for level, count in zip(scale, rows, strict=False) if count >= least]
    return replace(column, levels=tuple(kept), is_abridged=len(kept) < len(scale)), cells


def _scale(source: ColumnSource, column: Column, texts: Texts) -> list[str]:
    """The levels from the lowest: as the user gave them, as the source states them, or by value."""
    if source.declared.kind == "ordered" and source.declared.details:
        return list(source.declared.details)
    dtype = source.cells.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        stated = pd.Series([as_text(each).strip() for each in dtype.categories], dtype="str")
        is_level = ~source.is_declared_missing(stated) & (stated != "").to_numpy()
        return stated[is_level].unique().tolist()
    levels = _merged(replace(source, fitted=column), column, texts).categories.to_series()
    spellings = levels.reset_index(drop=True)
    mark = source.declared.decimal or proved_mark(spellings) or "."
    numbers = Quantities.of(spellings).values(mark)
    if np.isnan(numbers).any():
        example = type_entry(source.name, "ordered", levels.head(_LONGEST_SCALE))
        source.ask(
            "has no order of its own. List its levels from the lowest, as in "
            f"{option('type', example)}."
        )
    return levels.iloc[np.argsort(numbers, kind="stable")].tolist()


def _note_if_no_words(source: ColumnSource, texts: Texts) -> None:
    is_number = ~np.isnan(Quantities.of(texts.distinct.head(1)).values("."))
    if is_number.any() and not texts.distinct.str.contains(r"[^-+\d.,]").any():
        source.note(
            "changed_kind",
            "holds a number, where training had free text. Check that it is the same column.",
            texts.codes >= 0,
            "high",
        )
