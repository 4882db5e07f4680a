"""What a filing records of how a tariff was made. A model file keeps it through every revision."""

from collections.abc import Iterator, Mapping
from typing import Any

from rowkin.data.claims.ledger import Exclusion
from rowkin.data.files import Table
from rowkin.data.output.manifest import digest
from rowkin.records import Record


class Source(Record, frozen=True, kw_only=True):
    """A table that a tariff rests on. One that came from memory has no `file` and no `sha256`.

    Its `total` is of the policies' exposure or the claims' amounts, before any `exclusions`.
    """

    file: str | None
    sha256: str | None
    n_rows: int
    total: float
    exclusions: tuple[Exclusion, ...]

    @classmethod
    def of(
        cls, table: Table, n_rows: int, total: float, exclusions: tuple[Exclusion, ...]
    ) -> Source:
        """The `table` may be a sample of its `n_rows`."""
        path = table.path
        return cls(
            file=path.name if path else None,
            sha256=digest(path.resolve()) if path else None,
            n_rows=n_rows,
            total=total,
            exclusions=exclusions,
        )


class Filing(Record, frozen=True, kw_only=True):
    """The data, the `options` that were not defaults, and why each column was `left_out`."""

    policies: Source
    claims: Source
    options: dict[str, str]
    left_out: dict[str, str]

    @classmethod
    def of(
        cls,
        policies: Source,
        claims: Source,
        settings: Mapping[str, Any],
        left_out: Mapping[str, str],
    ) -> Filing:
        # What a study file says of each column is in `left_out`, and in the model's own schema.
        stated = {key: value for key, value in settings.items() if key not in ("drop", "type")}
        options = dict(_spelled(stated))
        return cls(policies=policies, claims=claims, options=options, left_out=dict(left_out))


def _spelled(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each setting as text, under a name such as tables.monotone.age."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _spelled(value, "" if key == "options" else f"{prefix}{key}.")
        else:
            is_list = isinstance(value, list | tuple)
            yield f"{prefix}{key}", ", ".join(map(str, value)) if is_list else str(value)
