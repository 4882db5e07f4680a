"""What a target makes of a model."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Rendered:
    """The bytes of the file, and what whoever runs it must know."""

    content: bytes
    notes: tuple[str, ...] = ()
