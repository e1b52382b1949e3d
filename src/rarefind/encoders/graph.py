"""Writing an ONNX graph, one operator at a time."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
from numpy.typing import DTypeLike

from rarefind.encoders.session import GRAPH_FILE

Value = ir.Value
_OPSETS = {"": 21, "com.microsoft": 1}


class Graph:
    """A graph with one input of fixed shape, and one output."""

    def __init__(self, dtype: DTypeLike, shape: Sequence[int]) -> None:
        self.input = ir.val("input", ir.DataType.from_numpy(np.dtype(dtype)), shape)
        self._graph = ir.Graph([self.input], [], nodes=[], opset_imports=_OPSETS, name="tower")

    def op(self, operator: str, /, *inputs: Any, **attributes: Any) -> Value:
        """Add "Name" or "domain.Name". Arrays and lists become constants; None skips an input."""
        domain, _, name = operator.rpartition(".")
        node = ir.node(name, [self._value(x) for x in inputs], attributes, domain=domain)
        self._graph.append(node)
        return node.outputs[0]

    def save(self, output: Value, folder: Path) -> None:
        output.dtype = ir.DataType.FLOAT
        self._graph.outputs.append(output)
        # The weights get a file of their own, which ONNX Runtime maps rather than copies.
        ir.save(ir.Model(self._graph, ir_version=10), folder / GRAPH_FILE, external_data="weights")

    def _value(self, source: Any) -> Value | None:
        if source is None or isinstance(source, Value):
            return source
        name = f"constant_{len(self._graph.initializers)}"
        constant = ir.val(name, const_value=ir.tensor(np.asarray(source, order="C"), name=name))
        self._graph.register_initializer(constant)
        return constant
