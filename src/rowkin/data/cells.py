"""The parsers of single cells that other packages use. `rowkin.data.kinds` holds them."""

from rowkin.data.kinds.date_text import from_days, look_like_dates, parse_dates, to_days
from rowkin.data.kinds.number_text import looks_like_number, parse_numbers
from rowkin.data.kinds.spellings import NO, YES, category_keys, match_levels
from rowkin.data.kinds.texts import Texts, as_text, fold

__all__ = [
    "NO",
    "YES",
    "Texts",
    "as_text",
    "category_keys",
    "fold",
    "from_days",
    "look_like_dates",
    "looks_like_number",
    "match_levels",
    "parse_dates",
    "parse_numbers",
    "to_days",
]
