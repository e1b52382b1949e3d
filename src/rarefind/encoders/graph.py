"""Writing an ONNX graph, one operator at a time."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import external_data_helper, helper, numpy_helper

from rarefind.encoders.session import GRAPH_FILE

Value = str
"""The name of a node's output."""
FLOAT = onnx.TensorProto.FLOAT
_OPSETS = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
_WEIGHTS_FILE = "weights"
_ALIGNMENT = 1 << 16  # Windows maps a file in steps of this many bytes


class Graph:
    """A graph with one input and one output. A name in the input's shape is a length left open."""

    input: Value = "input"

    def __init__(self, dtype: DTypeLike, shape: Sequence[int | str]) -> None:
        element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._graph = onnx.GraphProto(name="tower")
        self._graph.input.append(helper.make_tensor_value_info(self.input, element, shape))
        self._constants: dict[Value, np.ndarray] = {}

    def op(self, operator: str, /, *inputs: Any, **attributes: Any) -> Value:
        """Add "Name" or "domain.Name". Arrays and lists become constants; "" skips an input."""
        domain, _, name = operator.rpartition(".")
        sources = [x if isinstance(x, Value) else self._constant(x) for x in inputs]
        output = f"value_{len(self._graph.node)}"
        node = helper.make_node(name, sources, [output], domain=domain, **attributes)
        self._graph.node.append(node)
        return output

    def save(self, output: Value, folder: Path) -> None:
        """Large constants get a file of their own, which ONNX Runtime maps rather than copies.

        `onnx.save` would not align them, and fails if the working folder has a file of that name.
        """
        with (folder / _WEIGHTS_FILE).open("wb") as file:
            for name, values in self._constants.items():
                tensor = numpy_helper.from_array(values, name)
                if values.nbytes >= _ALIGNMENT:
                    offset = file.seek(-file.tell() % _ALIGNMENT, os.SEEK_CUR)
                    length = file.write(tensor.raw_data)
                    external_data_helper.set_external_data(tensor, _WEIGHTS_FILE, offset, length)
                    tensor.ClearField("raw_data")
                self._graph.initializer.append(tensor)
        self._graph.output.append(helper.make_tensor_value_info(output, FLOAT, None))
        model = helper.make_model(self._graph, opset_imports=_OPSETS, ir_version=10)
        (folder / GRAPH_FILE).write_bytes(model.SerializeToString())

    def _constant(self, values: Any) -> Value:
        name = f"constant_{len(self._constants)}"
        self._constants[name] = np.asarray(values)
        return name
