"""The whole ONNX model: an input for each column, and an output for each of `predict`'s."""

from typing import Any

import numpy as np

from rowkin import __version__
from rowkin.arithmetic.program import CannotExpress, Program
from rowkin.errors import listing
from rowkin.exporting.inputs import notes_on_inputs
from rowkin.exporting.onnx.graph import Graph, onnx
from rowkin.exporting.onnx.operators import Operators
from rowkin.exporting.rendered import Rendered
from rowkin.options.exporting import ExportOptions
from rowkin.persistence.saved import SavedModel

# The first with regular expressions and with trees in double precision, and their file format.
_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10


def render(saved: SavedModel, program: Program, options: ExportOptions) -> Rendered:
    # As for `predict`, a column that is only a control need not be given.
    needless = set(saved.controls) - program.columns_read.keys()
    columns = [each for each in program.inputs if each.name not in needless]
    inputs = {each.name: float if each.kind == "number" else object for each in columns}
    outputs = {
        each.name: float if each.labels is None else each.labels.dtype for each in program.outputs
    }
    if not inputs:
        raise CannotExpress(
            "it reads no column, from which ONNX could tell how many rows there are"
        )
    if shared := inputs.keys() & outputs.keys():
        cause = f"an input and an output would both be named {listing(sorted(shared))}"
        raise CannotExpress(cause, "Rename the column, and fit again.")
    graph = Graph([*inputs, *outputs])
    operators = Operators(program, graph, columns[0].name)
    for output in program.outputs:
        graph.name_output(operators.of_output(output), output.name)
    notes = notes_on_inputs(program)
    helper = onnx.helper
    domains = {node.domain for node in graph.nodes}
    model = helper.make_model(
        helper.make_graph(
            graph.nodes, program.name, _vectors(inputs), _vectors(outputs), graph.constants
        ),
        opset_imports=[
            helper.make_opsetid(*each) for each in _OPSETS.items() if each[0] in domains
        ],
        ir_version=_IR_VERSION,
        producer_name="rowkin",
        producer_version=__version__,
        doc_string=" ".join([f"The model {program.name!r} of {program.target!r}.", *notes]),
    )
    return Rendered(model.SerializeToString(), tuple(notes))


def _vectors(dtypes: dict[str, Any]) -> list[Any]:
    element_type = onnx.helper.np_dtype_to_tensor_dtype
    return [
        onnx.helper.make_tensor_value_info(name, element_type(np.dtype(dtype)), ["rows"])
        for name, dtype in dtypes.items()
    ]
