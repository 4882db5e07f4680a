"""What a workbook holds: the steps of one row, sorted by what they are to a reader."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rowkin.arithmetic.nodes import Named, Node
from rowkin.arithmetic.outputs import Output
from rowkin.arithmetic.program import Program, in_order
from rowkin.exporting.fields import Field, fields_of
from rowkin.exporting.workbook.blocks import LISTS_SHEET, Block, BlockSheet, Factors
from rowkin.exporting.workbook.cells import CellReader
from rowkin.exporting.workbook.formulas import Formulas
from rowkin.exporting.workbook.steps import Step, Steps
from rowkin.persistence.saved import SavedModel
from rowkin.records import Array


class Entry(NamedTuple):
    """A cell to type in, with the `choices` that it offers, if it is a category's."""

    field: Field
    step: Step
    choices: Block | None


class Part(NamedTuple):
    """A factor, a term or a peril's premium, with its table and the cell that `applies`."""

    step: Step
    applies: Step | None
    block: Block | None


@dataclass(frozen=True, kw_only=True)
class Plan:
    steps: Steps
    entries: list[Entry]
    results: list[Step]
    parts: list[Part]
    factors: BlockSheet
    lists: BlockSheet

    @property
    def workings(self) -> list[Step]:
        """The steps that a reader has no need of."""
        shown = [*(each.step for each in self.entries), *self.results]
        shown += [step for part in self.parts for step in (part.step, part.applies) if step]
        numbers = {step.number for step in shown}
        return [step for step in self.steps if step.number not in numbers]


class Planner:
    def __init__(self, saved: SavedModel, program: Program) -> None:
        self._program = program
        self._is_multiplicative = saved.task.family.scale.is_multiplicative
        self._steps = Steps()
        self._lists = BlockSheet(LISTS_SHEET)
        fields = fields_of(saved, program.name, program.nodes)
        self._entries = list(map(self._entry, fields))
        self._values = program.values({field.name: [field.typical] for field in fields})
        self._factors = Factors(
            program.contexts[0].info,
            saved.task.output_names,
            is_multiplicative=self._is_multiplicative,
        )
        typed = {each.field.name: each.step.reference for each in self._entries}
        reader = CellReader(self._steps, self._lists, typed)
        self._formulas = Formulas(
            self._steps, self._lists, reader, self._factors.of_node, self._values
        )

    def plan(self) -> Plan:
        # Those of an interval's noise are no part of the prediction.
        named = [
            node
            for node in in_order([self._program.question.linear_predictor])
            if isinstance(node, Named) and node.role != "feature" and node in self._values
        ]
        for node in named:
            if node.role != "peril":
                self._factors.add(node)
        for each in self._program.nodes:
            self._formulas.add(each)
        return Plan(
            steps=self._steps,
            entries=self._entries,
            results=list(map(self._result, self._program.outputs)),
            parts=[self._part(node, column) for node in named for column in range(node.width)],
            factors=self._factors.sheet,
            lists=self._lists,
        )

    def _entry(self, field: Field) -> Entry:
        choices = None
        if field.levels:
            choices = self._lists.add(f"{field.name}: choices", np.array(field.levels, object))
        return Entry(field, self._steps.add(field.name, "", field.typical), choices)

    def _value(self, node: Node, column: int = 0) -> Array:
        return self._values[node][0, column]

    def _result(self, output: Output) -> Step:
        (formula,) = self._formulas.of[output.value]
        value: float | str = float(self._value(output.value))
        if output.labels is not None:
            labels = np.array(list(map(str, output.labels)), object)
            formula = f"INDEX({self._lists.add(output.name, labels).grid},{formula}+1,1)"
            value = labels[int(value)]
        if output.is_void:
            formula = f'IF({self._formulas.of[output.is_void][0]},"",{formula})'
        return self._steps.add(output.name, formula, value)

    def _part(self, node: Named, column: int) -> Part:
        formula = self._formulas.of[node][column]
        value = self._value(node, column)
        if self._is_multiplicative and node.role == "term":
            formula, value = f"EXP({formula})", np.exp(value)
        label = node.name
        if node.width > 1:
            label += f" ({self._factors.names(node.width)[column]})"
        block = self._factors.of_part.get(node)
        applies = self._applies(node, block, column) if block else None
        return Part(self._steps.add(label, formula, float(value)), applies, block)

    def _applies(self, node: Named, block: Block, column: int) -> Step | None:
        """The labels of the cell of a table that the row falls in."""
        if node.operand not in self._formulas.picked:
            return None
        row, *across = self._formulas.picked[node.operand]
        formula = f"INDEX({block.column(-1)},{row.reference},1)"
        value = block.labels[int(row.value) - 1]
        for place in across:
            heading = f"({place.reference}-1)*{node.width}+{column + 1}"
            formula += f'&" × "&INDEX({block.heading_row},1,{heading})'
            value += f" × {block.headings[(int(place.value) - 1) * node.width + column]}"
        return self._steps.add(f"{node.name}: applies", formula, value)
