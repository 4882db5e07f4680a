"""Which of two labels names the event, where their words say so."""

import re

# Outcomes such as success and failure, or pass and fail, are studied from either side.
_EVENT_WORDS = """
    abnormal affected bad cancer case churn churned dead death deceased default defaulted defect
    defective died dies disease diseased event fatal fraud fraudulent ill infected killed malign
    malignant perished pos positive presence present recurred recurrence relapse relapsed sick spam
    tumor tumour yes
"""
_NON_EVENT_WORDS = """
    absence absent alive benign censor censored control healthy lived living neg negative none
    normal survivor
"""
_EVENTS = frozenset(_EVENT_WORDS.split())
_NON_EVENTS = frozenset(_NON_EVENT_WORDS.split())
_NEGATIONS = frozenset(("no", "non", "not", "never", "without"))
# The rest of "did not relapse" and "disease free".
_AUXILIARIES = frozenset(("did", "does", "do", "is", "has"))
_NEGATING_LAST_WORD = "free"


def named_event(first: str, second: str) -> str | None:
    """The label that names the event, or None if neither says so.

    >>> named_event("benign", "malignant"), named_event("pain", "no pain"), named_event("a", "b")
    ('malignant', 'pain', None)
    """
    first_words = _words(first)
    second_words = _words(second)
    lead = _polarity(first_words, second_words) - _polarity(second_words, first_words)
    if not lead:
        return None
    return first if lead > 0 else second


def polarity(label: str) -> int:
    """1 if a label names an event, -1 if its absence, and 0 if its words do not say.

    >>> polarity("died"), polarity("no relapse"), polarity("transplant")
    (1, -1, 0)
    """
    return _polarity(_words(label), [])


def _words(label: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label)
    return re.findall(r"[^\W_]+", spaced.lower())


def _polarity(words: list[str], others: list[str]) -> int:
    """1 for an event, -1 for its absence, and 0 if the words do not say."""
    if any("".join(words) == negation + "".join(others) for negation in _NEGATIONS):
        # The negation may be joined to its word, as in "nonsmoker".
        words = ["not", *others]
    negations = _NEGATIONS.intersection(words)
    if len(words) > 1 and words[-1] == _NEGATING_LAST_WORD:
        negations |= {_NEGATING_LAST_WORD}
    rest = set(words) - negations - _AUXILIARIES
    sign = -1 if negations else 1
    if rest & _NON_EVENTS:
        return -sign
    if rest & _EVENTS:
        return sign
    # A stem is enough, as in "did not respond" against "responded".
    negates_other = all(any(other.startswith(word) for other in others) for word in rest)
    return -1 if negations and negates_other else 0
