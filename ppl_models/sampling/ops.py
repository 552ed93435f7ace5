"""The kernels as a PyTensor Op, for a network in a user's own model."""

from typing import Any

import numba
import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch import numba_funcify

from ppl_models.arrays import Array
from ppl_models.model.network import Network
from ppl_models.sampling import kernels
from ppl_models.sampling.wiring import Encoded, WiredNetwork, Wiring


def by_kernels(network: Network, weights: Any, prepared: Any) -> Any:
    """Return a network's outputs, for a tensor of its inputs above their positions among the warps' knots."""
    wired, width = WiredNetwork.of(network), network.layers.sizes[0]
    warps = len(set(wired.links["position"].tolist()))
    dense, read = prepared[: prepared.shape[0] - warps], prepared[width:][wired.links["position"]].T
    below = pt.minimum(read.astype("int32"), wired.links["steps"] - 1)
    rows = dense.T.astype("float32"), (wired.links["table"] + below).astype("int32")
    return (
        Outputs(wired.wiring)
        .make_node(weights.astype("float64"), *rows, (read - below).astype("float32"))
        .outputs[0]
    )


@numba.njit
def _encoded(x: Array, cells: Array, shares: Array) -> Encoded:
    starts = np.zeros(len(x) + 1, np.int64)  # No feature is indexed.
    rows = np.ascontiguousarray(x), np.ascontiguousarray(cells), np.ascontiguousarray(shares)
    return Encoded(rows[0], rows[1], rows[2], np.zeros(0, np.int32), starts)


class _Kernel(Op):
    """An Op whose one compiled function serves both Python and Numba."""

    function: Any

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        """Compute the outputs from arrays."""
        results = self.function(*inputs)
        for storage, value in zip(
            output_storage, results if len(node.outputs) > 1 else [results], strict=True
        ):
            storage[0] = value


@numba_funcify.register(_Kernel)
def _compiled(op: _Kernel, **_: Any) -> Any:
    return op.function


class Outputs(_Kernel):
    """The Op that takes weights and encoded rows to the outputs, and to what their gradient needs."""

    def __init__(self, wiring: Wiring) -> None:
        self.pullback_op = _Pullback(wiring)

        @numba.njit
        def function(weights: Array, x: Array, cells: Array, shares: Array) -> Any:
            encoded = _encoded(x, cells, shares)
            return kernels.forward(np.ascontiguousarray(weights), wiring, encoded, np.arange(len(x)))

        self.function = function

    def make_node(self, *inputs: Any) -> Apply:
        """Return the node that applies the Op to these tensors."""
        return Apply(self, list(inputs), [pt.dmatrix(), pt.fvector(), pt.fvector()])

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Return which outputs depend on which inputs."""
        return [[position < 2, False, False] for position in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        """Return the gradients in the inputs."""
        gradient = self.pullback_op(*inputs, cotangents[0], *outputs[1:])
        return [gradient, grad_not_implemented(self, 1, inputs[1]), disconnected_type(), disconnected_type()]


class _Pullback(_Kernel):
    """The Op that gives the gradient of `Outputs` in its weights."""

    def __init__(self, wiring: Wiring) -> None:
        @numba.njit
        def function(
            weights: Array,
            x: Array,
            cells: Array,
            shares: Array,
            cotangent: Array,
            slots: Array,
            lines: Array,
        ) -> Array:
            kept = np.ascontiguousarray(cotangent), np.ascontiguousarray(slots), np.ascontiguousarray(lines)
            encoded = _encoded(x, cells, shares)
            return kernels.backward(*kept, wiring, encoded, np.arange(len(x)), len(weights))

        self.function = function

    def make_node(self, *inputs: Any) -> Apply:
        """Return the node that applies the Op to these tensors."""
        return Apply(self, list(inputs), [pt.dvector()])

    def infer_shape(self, node: Apply, shapes: Any) -> list[Any]:
        """Return the output's shape."""
        return [shapes[0]]
