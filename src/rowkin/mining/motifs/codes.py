"""A small graph as one integer: two bits for each pair of its nodes, which are numbered from 0.

The bits are the kind of the pair's link, as its lower node sees it. Without direction, every link
is mutual.
"""

from rowkin.runtime.inlining import inlined

NO_LINK, OUT, IN, MUTUAL = range(4)
N_KINDS = 4
# The pairs of three nodes come first, so a code means the same at either size.
PAIRS = ((0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (2, 3))
N_CODES = N_KINDS ** len(PAIRS)


@inlined
def code_of(kind01: int, kind02: int, kind12: int, kind03: int, kind13: int, kind23: int) -> int:
    return kind01 | kind02 << 2 | kind12 << 4 | kind03 << 6 | kind13 << 8 | kind23 << 10


@inlined
def seen_from_other_end(kind: int) -> int:
    return kind >> 1 | (kind & 1) << 1
