"""The compiled kernels as PyTensor Ops."""

from typing import Any

import pytensor.tensor as pt
from pytensor.gradient import disconnected_type, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key

from ppl_models.sampling import fused, kernels
from ppl_models.sampling.compiling import VERSION, by_address

_KERNELS = {"noise": (fused.noise_log_likelihood, 3), "classes": (fused.class_log_likelihood, 1)}


class TanhLayers(Op):
    """The Op that takes (weights, inputs, *wiring) to (outputs, activations), by the kernels."""

    __props__ = ()

    def make_node(self, *arguments: Any) -> Apply:
        """Return the node that applies the Op to these tensors."""
        weights, x, *wiring = map(pt.as_tensor_variable, arguments)
        return Apply(
            self, [weights.astype("float64"), x.astype("float32"), *wiring], [pt.dmatrix(), pt.fvector()]
        )

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        """Compute the outputs from arrays."""
        output_storage[0][0], output_storage[1][0] = kernels.forward(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Return which outputs depend on which inputs."""
        return [[position < 2, False] for position in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        """Return the gradients in the inputs."""
        weights, x, *wiring = inputs
        gradient = TanhLayersPullback()(weights, x, outputs[1], cotangents[0], *wiring)
        return [gradient, grad_not_implemented(self, 1, x), *(disconnected_type() for _ in wiring)]


class TanhLayersPullback(Op):
    """The Op that gives the gradient of `TanhLayers` in its weights."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        """Return the node that applies the Op to these tensors."""
        return Apply(self, list(inputs), [pt.dvector()])

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        """Compute the outputs from arrays."""
        output_storage[0][0] = kernels.backward(*inputs)

    def infer_shape(self, node: Apply, shapes: Any) -> list[Any]:
        """Return the outputs' shapes."""
        return [shapes[0]]


class FusedLikelihood(Op):
    """A kernel of `fused`, whose further outputs are the gradients of its first in its first inputs."""

    __props__ = ("kernel_name",)

    def __init__(self, kernel_name: str) -> None:
        self.kernel_name = kernel_name

    def make_node(self, *inputs: Any) -> Apply:
        """Return the node that applies the Op to these tensors."""
        gradients = [pt.dvector() for _ in range(_KERNELS[self.kernel_name][1])]
        return Apply(self, list(map(pt.as_tensor_variable, inputs)), [pt.dscalar(), *gradients])

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        """Compute the outputs from arrays."""
        for storage, value in zip(output_storage, _KERNELS[self.kernel_name][0](*inputs), strict=True):
            storage[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        """Return which outputs depend on which inputs."""
        gradients = len(node.outputs) - 1
        return [[position < gradients] + [False] * gradients for position in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        """Return the gradients in the inputs."""
        gradients = [cotangents[0] * gradient for gradient in outputs[1:]]
        return gradients + [disconnected_type() for _ in inputs[len(gradients) :]]


@register_funcify_default_op_cache_key(FusedLikelihood)
def _compile_fused(op: FusedLikelihood, node: Apply, **_: Any) -> tuple[Any, int]:
    return by_address(_KERNELS[op.kernel_name][0], node), VERSION


@register_funcify_default_op_cache_key(TanhLayers)
def _compile_layers(op: Op, node: Apply, **_: Any) -> tuple[Any, int]:
    return by_address(kernels.forward, node), VERSION


@register_funcify_default_op_cache_key(TanhLayersPullback)
def _compile_pullback(op: Op, node: Apply, **_: Any) -> tuple[Any, int]:
    return by_address(kernels.backward, node), VERSION
