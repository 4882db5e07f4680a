"""The cells that are the same for every row: the factors to change, and the lists to look up."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from rowkin.arithmetic.nodes import Constant, Lookup, Named, Node
from rowkin.arithmetic.program import in_order
from rowkin.handover.conditions import labels_of
from rowkin.handover.groups import filed_conditions
from rowkin.prepare.features import EMPTY, OTHER, Feature
from rowkin.records import Array

FACTORS_SHEET = "Factors"
LISTS_SHEET = "Lists"
# The rows above the first block of each sheet hold its title and notes.
_FIRST_BLOCK_ROW = 4


def address(row: int, column: int, sheet: str = "") -> str:
    """Counted from 0. With a sheet, it is fixed against copying.

    >>> address(0, 27), address(4, 1, "Lists")
    ('AB1', 'Lists!$B$5')
    """
    letters = ""
    remaining = column + 1
    while remaining:
        remaining, letter = divmod(remaining - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{sheet}!${letters}${row + 1}" if sheet else f"{letters}{row + 1}"


@dataclass(frozen=True, kw_only=True)
class Block:
    """A grid of `cells`, with its title and headings in the two rows above `top`.

    Its `labels`, if any, are in the sheet's first column, and its cells begin in the second.
    """

    sheet: str
    top: int
    title: str
    cells: Array
    labels: Sequence[str] = ()
    headings: Sequence[str] = ()

    def cell(self, row: int, column: int) -> str:
        return address(self.top + row, 1 + column, self.sheet)

    def _range(self, first: tuple[int, int], last: tuple[int, int]) -> str:
        return f"{self.cell(*first)}:{self.cell(*last).partition('!')[2]}"

    @property
    def grid(self) -> str:
        return self._range((0, 0), (len(self.cells) - 1, self.cells.shape[1] - 1))

    def column(self, index: int) -> str:
        """That of the labels is -1."""
        return self._range((0, index), (len(self.cells) - 1, index))

    @property
    def heading_row(self) -> str:
        return self._range((-1, 0), (-1, self.cells.shape[1] - 1))


@dataclass
class BlockSheet:
    """Blocks, one below the other."""

    name: str
    blocks: list[Block] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        if not self.blocks:
            return _FIRST_BLOCK_ROW
        return self.blocks[-1].top + len(self.blocks[-1].cells) + 1

    def add(
        self, title: str, cells: Array, labels: Sequence[str] = (), headings: Sequence[str] = ()
    ) -> Block:
        block = Block(
            sheet=self.name,
            top=self.n_rows + 2,
            title=title,
            cells=cells.reshape(len(cells), -1),
            labels=labels,
            headings=headings,
        )
        self.blocks.append(block)
        return block


@dataclass(frozen=True)
class Editable:
    """The block that holds a node's numbers. A term that `is_logged` is there as its factor."""

    block: Block
    is_logged: bool = False


class Factors:
    """The sheet of all the numbers that a user may change, and the node that reads each."""

    def __init__(
        self, info: Sequence[Feature], output_names: Sequence[str], *, is_multiplicative: bool
    ) -> None:
        self.sheet = BlockSheet(FACTORS_SHEET)
        self.of_node: dict[Node, Editable] = {}
        self.of_part: dict[Named, Block] = {}
        self._info = info
        self._output_names = output_names
        self._is_multiplicative = is_multiplicative

    def add(self, part: Named) -> None:
        """A factor or a term of the prediction."""
        operand = part.operand
        is_logged = self._is_multiplicative and part.role == "term"
        if isinstance(operand, Constant | Lookup):
            numbers = operand.values[None] if isinstance(operand, Constant) else operand.table
            labels, *across = self._axis_labels(part, len(numbers))
            block = self.sheet.add(
                part.name,
                np.exp(numbers) if is_logged else numbers,
                labels,
                self._headings(across, part.width),
            )
            self.of_node[operand] = Editable(block, is_logged)
            self.of_part[part] = block
            return
        for node in in_order([operand]):
            if isinstance(node, Constant) and node.label:
                what = "log of factor" if is_logged else "added"
                headings = self.names(part.width) if part.width > 1 else [what]
                block = self.sheet.add(part.name, node.values[None], [node.label], headings)
                self.of_node[node] = Editable(block)
                self.of_part.setdefault(part, block)

    def names(self, width: int) -> Sequence[str]:
        """Of the columns of a part: the classes, if it has one for each."""
        if width == len(self._output_names):
            return self._output_names
        return [str(number) for number in range(1, width + 1)]

    def _axis_labels(self, part: Named, n_rows: int) -> list[list[str]]:
        if part.table and part.table.axes:
            features = [self._info[index] for index in part.table.feature_indices]
            return list(
                map(labels_of, filed_conditions(part.table, self._info), features, strict=True)
            )
        if isinstance(part.operand, Constant):
            return [["all rows"]]
        feature = next(each for each in self._info if each.source == part.sources[0])
        is_band = feature.cuts is not None and not feature.is_ranked
        return [[*(feature.levels or ()), EMPTY if is_band else OTHER][:n_rows]]

    def _headings(self, across: list[list[str]], width: int) -> list[str]:
        if width > 1:
            across = [*across, list(self.names(width))]
        if not across:
            return ["factor" if self._is_multiplicative else "effect"]
        return [": ".join(each) for each in product(*across)]
