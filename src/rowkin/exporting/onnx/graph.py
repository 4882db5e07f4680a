"""An ONNX graph under construction. A value is known by its name."""

from collections.abc import Collection
from typing import Any

import numpy as np

from rowkin.exporting.extras import imported
from rowkin.records import Array

onnx = imported("onnx")

type Value = str


class Graph:
    """No name that it makes up is among those `taken`."""

    def __init__(self, taken: Collection[str]) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self._known: dict[object, Value] = {}
        self._prefix = "_"
        while any(name.startswith(self._prefix) for name in taken):
            self._prefix += "_"

    def constant(self, values: Any, dtype: Any = float) -> Value:
        array = np.asarray(values, dtype)
        key = (array.dtype.str, array.shape, repr(values) if dtype is object else array.tobytes())
        if key not in self._known:
            self._known[key] = f"{self._prefix}c{len(self.constants)}"
            self.constants.append(onnx.numpy_helper.from_array(array, self._known[key]))
        return self._known[key]

    def integers(self, values: Any) -> Value:
        return self.constant(values, np.int64)

    def text(self, values: Any) -> Value:
        return self.constant(values, object)

    def several(
        self, operator: str, n_outputs: int, *inputs: Value | float | Array, **attributes: Any
    ) -> list[Value]:
        """An input that is no name is a constant. `name` and `domain` are the node's own."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        outputs = [f"{self._prefix}{len(self.nodes)}_{at}" for at in range(n_outputs)]
        self.nodes.append(onnx.helper.make_node(operator, names, outputs, **attributes))
        return outputs

    def __call__(self, operator: str, *inputs: Value | float | Array, **attributes: Any) -> Value:
        return self.several(operator, 1, *inputs, **attributes)[0]

    def cast(self, value: Value, dtype: type) -> Value:
        key = ("cast", value, dtype)
        if key not in self._known:
            element_type = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
            self._known[key] = self("Cast", value, to=element_type)
        return self._known[key]

    def column(self, matrix: Value, index: int) -> Value:
        """As a vector."""
        return self("Gather", matrix, self.integers(index), axis=1)

    def as_matrix(self, vector: Value) -> Value:
        return self("Unsqueeze", vector, self.integers([1]))

    def name_output(self, value: Value, name: str) -> None:
        self.nodes.append(onnx.helper.make_node("Identity", [value], [name]))
