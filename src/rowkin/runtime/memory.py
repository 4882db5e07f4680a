"""Refuse a job that memory cannot hold, before it starts."""

from rowkin.errors import DataError
from rowkin.runtime import limits

# A job this small is let through, since asking the system would cost more than it could save.
_SMALL_BYTES = 2**26
_GIGABYTE = 1e9


def require_memory(
    needed: float, job: str, remedy: str = "Take a sample of the rows, or fewer columns."
) -> None:
    """Refuse a `job`, named as the subject of a sentence, that needs more bytes than are free."""
    if needed <= _SMALL_BYTES:
        return
    free = limits.free_bytes()
    if needed > free:
        raise DataError(
            f"{job} needs about {needed / _GIGABYTE:.3g} GB more memory, and "
            f"{free / _GIGABYTE:.3g} GB is free. {remedy}"
        )
