"""The boundary of a public function: which options it takes, and what `help` shows of them."""

import inspect
import re
from annotationlib import Format
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import wraps
from typing import Any, get_args

from rowkin.errors import OptionError, suggestion
from rowkin.options.validation import defaults_of
from rowkin.provenance import traced

# The NumPy sections that come after "Other Parameters".
_LATER_SECTION = re.compile(r"^(?:Raises|See Also|Notes|References|Examples)\n-+$", re.MULTILINE)
_DESCRIBED_FIELDS = re.compile(r"^(\w+(?:, \w+)*)\n((?: {4}.+\n?)+)", re.MULTILINE)


def public[**Arguments, Result](
    *groups: type, aliases: Mapping[str, str] | None = None
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """Make a function refuse every option that it does not declare, and list those that it does.

    Options that several functions share are declared as ``**options: Unpack[SomeKeywords]``, which
    editors and type checkers read. Each of those keywords also joins the signature and the
    docstring, for `help` and for notebooks.

    Parameters
    ----------
    *groups
        The dataclasses that give those keywords their defaults and their descriptions.
    aliases
        Further spellings of options, each with the name that it stands for.
    """

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        # A result's type may be imported for type checkers alone.
        declared = inspect.signature(function, annotation_format=Format.FORWARDREF)
        own, shared = _parameters(declared, groups)
        signature = declared.replace(parameters=[*own, *shared])
        remembering_inputs = traced(function)

        @wraps(function)
        def call(*arguments: Any, **options: Any) -> Any:
            options = _without_aliases(options, aliases or {})
            for name in options:
                if name not in signature.parameters:
                    hint = suggestion(name, signature.parameters)
                    raise OptionError(f"{function.__name__} has no option {name!r}. {hint}")
            return remembering_inputs(*arguments, **options)

        call.__signature__ = signature  # type: ignore[attr-defined]
        call.__doc__ = _documented(function, shared, groups, aliases or {})
        return call

    return decorate


def options_of(group: type, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of a call's options that are fields of a dataclass."""
    return {field.name: options[field.name] for field in fields(group) if field.name in options}


def _without_aliases(options: dict[str, Any], aliases: Mapping[str, str]) -> dict[str, Any]:
    for alias, name in aliases.items():
        if alias in options and name in options:
            raise OptionError(f"{alias} and {name} are the same option. Give one of them.")
    return {aliases.get(name, name): value for name, value in options.items()}


def _parameters(
    declared: inspect.Signature, groups: tuple[type, ...]
) -> tuple[list[inspect.Parameter], list[inspect.Parameter]]:
    """The function's own parameters, and one for each keyword behind its ``**options``."""
    own = list(declared.parameters.values())
    if not own or own[-1].kind is not inspect.Parameter.VAR_KEYWORD:
        return own, []
    (keywords,) = get_args(own.pop().annotation)
    defaults = {name: value for group in groups for name, value in defaults_of(group).items()}
    shared = [
        inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=defaults[name], annotation=annotation
        )
        for name, annotation in keywords.__annotations__.items()
    ]
    return own, shared


def _documented(
    function: Callable[..., Any],
    shared: list[inspect.Parameter],
    groups: tuple[type, ...],
    aliases: Mapping[str, str],
) -> str | None:
    docstring = inspect.getdoc(function)
    if not (docstring and shared):
        return docstring
    descriptions = {
        name: description.rstrip()
        for group in groups
        for base in reversed(group.__mro__)
        for names, description in _DESCRIBED_FIELDS.findall(inspect.getdoc(base) or "")
        for name in names.split(", ")
    }
    for alias, name in aliases.items():
        if name in descriptions:
            descriptions[name] += f"\n    `{alias}` is another name for it."
    entries = "".join(f"{each.name}\n{descriptions[each.name]}\n" for each in shared)
    later = _LATER_SECTION.search(docstring)
    end = later.start() if later else len(docstring)
    section = f"Other Parameters\n----------------\n{entries}"
    return f"{docstring[:end].rstrip()}\n\n{section}\n{docstring[end:]}".rstrip()
