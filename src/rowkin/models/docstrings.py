"""An estimator's docstring, put together from those of the classes that declare its options."""

import inspect
import re
from collections.abc import Sequence

_HEADING = re.compile(r"^([A-Z][A-Za-z ]+)\n-{3,}\n", re.MULTILINE)
# An entry of a list of names begins at a line that is not indented.
_ENTRY_START = re.compile(r"\n+(?=\S)")
_INTRODUCTION = ""
_NAME_LISTS = ("Parameters", "Attributes")
_SECTION_ORDER = (*_NAME_LISTS, "See Also", "Notes", "References", "Examples")


def merged_docstring(own: str, *, models: Sequence[str], shared: Sequence[str]) -> str:
    """Complete a NumPy docstring.

    Parameters
    ----------
    own
        The estimator's, which gives the summary, and wins where a name is described twice.
    models
        Those of its model classes, which give all but their summaries and examples.
    shared
        Those of the classes behind every estimator, which give only parameters and attributes.
    """
    sections = {title: [text] for title, text in _sections(own).items()}
    for docstring in models:
        inherited = _sections(docstring)
        inherited.pop("Examples", None)
        _, _, inherited[_INTRODUCTION] = inherited[_INTRODUCTION].partition("\n\n")
        for title, text in inherited.items():
            sections.setdefault(title, []).append(text)
    for docstring in shared:
        for title, text in _sections(docstring).items():
            if title in _NAME_LISTS:
                sections.setdefault(title, []).append(text)

    blocks = [text for text in sections.pop(_INTRODUCTION) if text]
    for title in dict.fromkeys([*_SECTION_ORDER, *sections]):
        if texts := sections.get(title):
            body = _each_name_once(texts) if title in _NAME_LISTS else "\n\n".join(texts)
            blocks.append(f"{title}\n{'-' * len(title)}\n{body}")
    return "\n\n".join(blocks) + "\n"


def _sections(docstring: str) -> dict[str, str]:
    introduction, *rest = _HEADING.split(inspect.cleandoc(docstring))
    titles = [_INTRODUCTION, *rest[::2]]
    texts = [introduction, *rest[1::2]]
    return {title: text.strip("\n") for title, text in zip(titles, texts, strict=True)}


def _each_name_once(lists: Sequence[str]) -> str:
    entries: dict[str, str] = {}
    for text in lists:
        for entry in _ENTRY_START.split(text):
            name, _, _ = entry.partition("\n")
            entries.setdefault(name, entry)
    return "\n".join(entries.values())
