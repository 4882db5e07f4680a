"""SPSS, Stata and SAS files, with their value labels and their codes for missing values."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from rowkin.data.sources.calendars import as_displayed
from rowkin.data.sources.formats import Format
from rowkin.data.sources.part import Part, require_width, typed_part
from rowkin.data.sources.storage import Source
from rowkin.data.sources.values import frame_of, plain_value, typed_column
from rowkin.errors import DataError, listing
from rowkin.findings import Finding, counted
from rowkin.options.reading import Reading
from rowkin.spelling import option

Labels = Mapping[Any, str]

_PROGRAMS = {"sav": "SPSS", "por": "SPSS", "dta": "Stata", "sas7bdat": "SAS", "xport": "SAS"}


def read_statistical(source: Source, kind: Format, reading: Reading) -> Iterator[Part]:
    frame, metadata = _read(source, kind, reading.encoding)
    require_width(frame.shape[1], source)
    value_labels = metadata.variable_value_labels
    if kind == "sas7bdat":
        value_labels = _catalog_labels(source, metadata)
    columns = []
    findings = []
    for name, stored in frame.items():
        labels = {_code(code): label for code, label in value_labels.get(name, {}).items()}
        is_coded = _is_missing_code(stored, name, metadata)
        if is_coded.any():
            findings.append(_missing_finding(name, stored, is_coded, labels))
        codes = pd.Series(list(labels), dtype=object)
        labels = {code: labels[code] for code in codes[~_is_missing_code(codes, name, metadata)]}

        # Letters for gaps make a column of numbers look like text.
        values = stored.astype(object).mask(is_coded) if is_coded.any() else stored
        column = _typed(values, _PROGRAMS[kind], metadata.original_variable_types.get(name) or "")
        measure = metadata.variable_measure.get(name)
        if _is_categorical(column, labels, measure):
            column = _categories(column, labels, ordered=measure == "ordinal")
        elif labels and column.isin(list(labels)).any():
            findings.append(_unused_labels_finding(name, column, labels))
        columns.append(column)
    yield typed_part(frame_of(columns, frame.columns, len(frame)), findings)


def _read(source: Source, kind: str, encoding: str | None) -> tuple[pd.DataFrame, Any]:
    import pyreadstat

    options: dict[str, Any] = {"disable_datetime_conversion": True}
    if kind in ("sav", "dta", "sas7bdat"):
        options["user_missing"] = True
    if encoding and kind != "por":
        options["encoding"] = encoding
    with source.open_seekable() as file:
        try:
            return getattr(pyreadstat, f"read_{kind}")(file, **options)
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
            raise DataError(
                f"Cannot read {source} as a file of {_PROGRAMS[kind]}: {error}. Save it again, or "
                f"if its text is at fault, give {option('encoding')}."
            ) from error


def _catalog_labels(source: Source, metadata: Any) -> dict[str, Labels]:
    """SAS keeps value labels in a catalog: beside the file, under its name or as formats."""
    for stem in (source.path.stem, "formats"):
        path = source.path.with_name(f"{stem}.sas7bcat")
        if path.is_file():
            import pyreadstat

            try:
                formats = pyreadstat.read_sas7bcat(path)[1].value_labels
            except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
                raise DataError(
                    f"Cannot read the value labels in {path}: {error}. Move that file away to "
                    "read the codes alone."
                ) from error
            return {
                name: formats.get(each, {}) for name, each in metadata.variable_to_label.items()
            }
    return {}


def _code(value: Any) -> Any:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _is_missing_code(values: pd.Series, name: str, metadata: Any) -> pd.Series:
    """SPSS declares values and ranges. Stata and SAS put letters, such as .a, among numbers."""
    is_text = metadata.readstat_variable_types[name] == "string"
    is_missing = pd.Series(False, values.index)
    if not is_text and values.dtype in (object, "str"):
        is_missing |= values.map(lambda value: isinstance(value, str)).astype(bool)
    for declared in metadata.missing_ranges.get(name, []):
        low, high = declared["lo"], declared["hi"]
        is_missing |= values == low if low == high else values.between(low, high)
    return is_missing


def _typed(stored: pd.Series, program: str, display_format: str) -> pd.Series:
    column = typed_column(list(map(plain_value, stored))) if stored.dtype == object else stored
    try:
        return as_displayed(column, program, display_format)
    except OverflowError:
        raise DataError(
            f"{stored.name!r} has the format {display_format}, but holds a number that is too "
            f"large for a date or a time. Mend that cell or the format in {program}."
        ) from None


def _observed(column: pd.Series) -> list[Any]:
    return [_code(plain_value(value)) for value in column.dropna().unique() if value != ""]


def _is_categorical(column: pd.Series, labels: Labels, measure: str | None) -> bool:
    """A quantity may have a few labelled codes, such as 0 for "none" or 90 for "90 or over"."""
    if not labels or column.dtype.kind in "mM":
        return False
    observed = _observed(column)
    n_labelled = sum(value in labels for value in observed)
    if n_labelled == len(observed) or column.dtype == "str":
        return True
    return measure != "scale" and 2 * n_labelled > len(observed)


def _categories(column: pd.Series, labels: Labels, *, ordered: bool) -> pd.Series:
    """The labels in the order of their codes. A code with no label stands for itself."""
    codes = sorted({*labels, *_observed(column)} - {""})
    names = [labels.get(code, "").strip() or str(code) for code in codes]
    uses = Counter(names)
    levels = [
        name if uses[name] == 1 else f"{name} ({code})"
        for name, code in zip(names, codes, strict=True)
    ]
    positions = pd.Index(codes).get_indexer(column)
    return pd.Series(pd.Categorical.from_codes(positions, levels, ordered=ordered))


def _described(code: Any, labels: Labels) -> str:
    return f"{code} = {labels[code]}" if code in labels else str(code)


def _missing_finding(name: str, stored: pd.Series, is_coded: pd.Series, labels: Labels) -> Finding:
    codes = [_described(code, labels) for code in sorted(_observed(stored[is_coded]), key=str)]
    rows = tuple((stored.index[is_coded] + 1).tolist())
    message = (
        f"The file declares {listing(codes, 6)} missing in {name!r}, which gives a gap in "
        f"{counted(len(rows), 'row')}."
    )
    return Finding("declared_missing", message, columns=(name,), rows=rows)


def _unused_labels_finding(name: str, column: pd.Series, labels: Labels) -> Finding:
    codes = [_described(code, labels) for code in sorted(_observed(column)) if code in labels]
    message = (
        f"{name!r} has labels for only some values ({listing(codes, 6)}), so it stays as numbers. "
        f"If one of those stands for a gap, give it as {option('missing')}."
    )
    return Finding("labelled_numbers", message, "medium", (name,))
