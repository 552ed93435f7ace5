"""An ONNX graph, written as arithmetic on tensors of doubles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_OPSETS = {"": 18, "ai.onnx.ml": 2}
_IR_VERSION = 8  # That of those opsets, so that older runtimes can open the file.


class Graph:
    """The nodes so far."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs: dict[str, Any] = {}

    def input(self, name: str, text: bool = False) -> "Tensor":
        """Return the input of this name, which has the shape (rows,)."""
        kind = TensorProto.STRING if text else TensorProto.DOUBLE
        self.inputs[name] = helper.make_tensor_value_info(name, kind, ["rows"])
        return Tensor(self, name)

    def of(self, value: Any) -> "Tensor":
        """Return a tensor as it is, or an array as a constant. Lists stay whole numbers, as axes must."""
        if isinstance(value, Tensor):
            return value
        name = f"/constant {len(self.constants)}"
        array = np.asarray(value, np.int64 if isinstance(value, list) else None)
        self.constants.append(numpy_helper.from_array(array, name))
        return Tensor(self, name)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> "Tensor":
        """Apply an ONNX operator. Any input that is not a tensor or a list becomes doubles."""
        doubles = (each if isinstance(each, Tensor | list) else np.asarray(each, float) for each in inputs)
        name = f"/{kind} {len(self.nodes)}"
        self.nodes.append(
            helper.make_node(kind, [self.of(each).name for each in doubles], [name], **attributes)
        )
        return Tensor(self, name)

    def as_bytes(self, outputs: dict[str, "Tensor"], about: str) -> bytes:
        """Return the file's content. Each output has the shape (rows,)."""
        nodes = [
            *self.nodes,
            *(helper.make_node("Identity", [each.name], [name]) for name, each in outputs.items()),
        ]
        described = [helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows"]) for name in outputs]
        model = helper.make_model(
            helper.make_graph(nodes, "ppl-models", list(self.inputs.values()), described, self.constants),
            opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
            ir_version=_IR_VERSION,
            producer_name="ppl-models",
            doc_string=about,
        )
        onnx.checker.check_model(model)
        return model.SerializeToString()


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in a graph. Its operators broadcast as NumPy's do."""

    graph: Graph
    name: str

    __array_ufunc__ = None  # So that an array on the left leaves the arithmetic to the tensor.

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Tensor":
        """Apply an ONNX operator whose first input this is."""
        return self.graph.op(kind, self, *others, **attributes)

    def __add__(self, other: Any) -> "Tensor":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Tensor":
        return self.op("Sub", other)

    def __rsub__(self, other: Any) -> "Tensor":
        return self.graph.op("Sub", other, self)

    def __mul__(self, other: Any) -> "Tensor":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Tensor":
        return self.op("Div", other)

    def __rmatmul__(self, other: Any) -> "Tensor":
        return self.graph.op("MatMul", other, self)

    def __lt__(self, other: Any) -> "Tensor":
        return self.op("Less", other)

    __radd__, __rmul__ = __add__, __mul__

    def exp(self) -> "Tensor":
        """Return the exponential."""
        return self.op("Exp")

    def log(self) -> "Tensor":
        """Return the natural logarithm."""
        return self.op("Log")

    def sqrt(self) -> "Tensor":
        """Return the square root, of zero where rounding has left a value below that."""
        return self.op("Max", 0).op("Sqrt")

    def clip(self, low: Any, high: Any) -> "Tensor":
        """Return the values within limits, which may be arrays."""
        return self.op("Max", low).op("Min", high)

    def sum(self, axis: int) -> "Tensor":
        """Return the sum along an axis, which is dropped."""
        return self.op("ReduceSum", [axis], keepdims=0)

    def take(self, positions: Any, axis: int) -> "Tensor":
        """Return the entries at these positions along an axis. A single position drops the axis."""
        return self.op("Gather", self.graph.of(np.asarray(positions, np.int64)), axis=axis)

    def with_axis(self, axis: int) -> "Tensor":
        """Return the values with a further axis of length one."""
        return self.op("Unsqueeze", [axis])

    def as_doubles(self) -> "Tensor":
        """Return truth values or whole numbers as doubles."""
        return self.op("Cast", to=TensorProto.DOUBLE)

    def as_positions(self) -> "Tensor":
        """Return the whole parts of values that are not negative."""
        return self.op("Cast", to=TensorProto.INT64)
