"""Numbers as people write them: with thousands marks, a currency, a unit or a detection limit."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rowkin.data.kinds.texts import LETTERS, extract, matches, to_floats
from rowkin.records import Array

DECIMAL_MARKS = (".", ",")
CURRENCY_SIGNS = "$€£¥₹"

_PLAIN = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
_SPACE = "['’ \u00a0\u202f]"
# Without its space or full stop, "Rs" may start the name of a genetic variant.
CURRENCY_PREFIX = r"[A-Z]{1,2}\$|(?:[Kk]r|Rs|Fr)(?:\. ?| )"
_CURRENCY = rf"USD|EUR|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|{CURRENCY_PREFIX}"
# Blood counts are in units such as 10^9/L.
_UNIT_START = rf"[{LETTERS}/‰]|10[\^*]\d+/"
_QUANTITY = (
    rf"^(?P<limit>[<>≤≥]=?)?\s*(?P<currency>{_CURRENCY})?\s*"
    rf"(?P<number>[^{LETTERS}<>]*?\d(?:[eE][+-]?\d+)?(?:,[-–])?"
    rf"(?:{_SPACE}?[.%){CURRENCY_SIGNS}]){{0,2}})"
    rf"(?P<space>[ \x{{a0}}\x{{202f}}]*)(?P<unit>(?:{_UNIT_START})[{LETTERS}\d/%^.* -]*)?$"
)
# Other ways to write an amount, each with its plain form.
_AMOUNT_FORMS = (
    ("[−–]", "-"),
    # A spreadsheet's accounting format shows zero as a dash.
    (rf"^[{CURRENCY_SIGNS}]\s*-\s*$|^-\s*[{CURRENCY_SIGNS}]$", "0"),
    (rf"{_SPACE}?[{CURRENCY_SIGNS}%]{_SPACE}?", ""),
    # Accountants put a negative amount in brackets.
    (r"^\(([\d.,]+)\)$", r"-\1"),
    # A price with no cents.
    (r"(\d),-$", r"\1"),
    # Ledgers put the sign last. Without decimals, "2-" may be a grade.
    (r"^(\d[\d.,]*[.,]\d+)-$", r"-\1"),
)
_MEASURE = (
    r"[kdcmµμunpf]?(?:g|l|m|mol|eq|iu|s)|[kmg]?(?:wh?|hz|pa|j)|[km]v|[kmgt]b|k?cal|mmhg|bpm|rpm|ppm"
    r"|ppb|psi|bar|°[cf]?|lbs?|oz|ft|in|mi|mph|kph|ha|cc|hp|h|hrs?|mins?|secs?|yrs?"
    r"|(?:second|minute|hour|day|week|month|year|mile|acre|inche?)s?|usd|eur|gbp|chf"
)
# A measure, perhaps squared or cubed, or anything for each of something.
_KNOWN_UNIT = rf"(?i)^(?:(?:{_MEASURE})[23²³]?\.?|.*/[{LETTERS}].*|[%{CURRENCY_SIGNS}])$"
_SHARED_UNIT = 0.8
_LONGEST_UNIT = 16


def looks_like_number(text: str) -> bool:
    return re.fullmatch(_PLAIN, text.strip().replace(",", ".")) is not None


def parse_numbers(texts: pd.Series, decimal: str) -> Array:
    """Numbers under one decimal mark, with thousands marks, currency and percent. NaN if not.

    >>> parse_numbers(pd.Series(["1.234,5 €", "(7)", "12%", "1.5"]), ",").tolist()
    [1234.5, -7.0, 0.12, nan]
    """
    if decimal == "." and texts.str.fullmatch(_PLAIN).all():
        return to_floats(texts)
    bare = _without_thousands_marks(_plain_amounts(texts), decimal)
    if decimal == ",":
        bare = bare.mask(bare.str.contains(".", regex=False), "").str.replace(",", ".")
    numbers = to_floats(bare.where(bare.str.fullmatch(_PLAIN), ""))
    return np.where(texts.str.contains("%", regex=False), numbers / 100, numbers)


def _plain_amounts(texts: pd.Series) -> pd.Series:
    # Most columns hold only digits and marks, and are spared a pass for each form.
    if matches(texts, r"^[-+]?[\d.,]*$").all():
        return texts
    for pattern, plain in _AMOUNT_FORMS:
        texts = texts.str.replace(pattern, plain, regex=True)
    return texts


def _without_thousands_marks(texts: pd.Series, decimal: str) -> pd.Series:
    other_mark = "," if decimal == "." else r"\."
    mark = f"(?:{_SPACE}|{other_mark})"
    # Groups of two digits are India's lakhs and crores.
    groups = rf"[1-9]\d{{0,2}}(?:{mark}\d{{2,3}})*{mark}\d{{3}}"
    is_grouped = texts.str.fullmatch(rf"[+-]?{groups}(?:{re.escape(decimal)}\d*)?")
    return texts.mask(is_grouped, texts.str.replace(mark, "", regex=True))


@dataclass(frozen=True)
class Quantities:
    """Texts such as "<1.2 mg/L", each taken apart. A part that a text lacks is empty."""

    limits: pd.Series
    numbers: pd.Series
    units: pd.Series
    is_spaced: Array

    @classmethod
    def of(cls, texts: pd.Series) -> Quantities:
        if matches(texts, r"^[-+\d.,]*$").all():
            nothing = pd.Series("", texts.index, "str")
            return cls(nothing, texts, nothing, np.zeros(len(texts), bool))
        parts = extract(texts, _QUANTITY)
        numbers = parts["number"].mask(parts["number"] == "", texts)
        signs = extract(parts["number"], f"(?P<sign>[%{CURRENCY_SIGNS}])")["sign"]
        currencies = parts["currency"].str.strip().mask(parts["currency"] == "", signs)
        units = parts["unit"].mask(parts["unit"] == "", currencies)
        is_spaced = (parts["space"] != "") | (parts["currency"] != "")
        return cls(parts["limit"], numbers, units, is_spaced.to_numpy())

    @property
    def has_odd_suffix(self) -> Array:
        """Which texts end in something other than a unit, as "136A" and "12 or so" do."""
        has_suffix = (self.units != "").to_numpy()
        if not has_suffix.any():
            return has_suffix
        # Alone and unspaced, a capital is a grade or a magnitude: 12L, 5M, 4G.
        is_capital = matches(self.units, "^[A-Z]$") & ~self.is_spaced
        is_known = matches(self.units, _KNOWN_UNIT) & ~is_capital
        # Any word can be a unit if it stands apart, and nearly every text has the same.
        is_shared = (self.units == self.units.mode()[0]).to_numpy()
        is_word = self.is_spaced & ~matches(self.units, r"\d")
        is_customary = is_word & is_shared & (is_shared.mean() >= _SHARED_UNIT)
        is_short = (self.units.str.len() <= _LONGEST_UNIT).to_numpy()
        return has_suffix & ~(is_short & (is_known | is_customary))

    def values(self, decimal: str) -> Array:
        """The numbers. One below a detection limit is half the limit, as is customary."""
        numbers = parse_numbers(self.numbers, decimal)
        is_below = (self.limits == "<").to_numpy() & (numbers > 0)
        return np.where(is_below, numbers / 2, numbers)


def unit_key(unit: str) -> str:
    """The form under which spellings of one unit match.

    >>> unit_key("mg/L") == unit_key("MG/l"), unit_key("days") == unit_key("day")
    (True, True)
    >>> unit_key("mW") == unit_key("MW")
    False
    """
    spelled = re.sub(r"^M(?=W|V|Pa|Hz|J)", "mega", unit)
    key = spelled.casefold().replace("μ", "u").replace(" ", "").rstrip(".")
    singular = re.sub(r"(?<=[a-z]{2})s$", "", key)
    return {"eur": "€", "gbp": "£", "usd": "$"}.get(singular, singular)


def parse_codes(spellings: tuple[str, ...]) -> Array:
    """Those of some spellings that are numbers, by value."""
    # 1,000 and 1.000 may be one or a thousand, so they match only as they are spelled.
    plain = [each for each in spellings if not re.fullmatch(r"-?[1-9]\d{0,2}[.,]000", each)]
    return np.array([float(each.replace(",", ".")) for each in plain if looks_like_number(each)])
