"""The compiled kernels as PyTensor Ops."""

import zlib
from pathlib import Path
from typing import Any

import pytensor.tensor as pt
from pytensor.gradient import disconnected_type, grad_not_implemented
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op
from pytensor.link.numba.dispatch.basic import register_funcify_default_op_cache_key

from ppl_models.sampling import fused, kernels


def source_version(*names: str) -> int:
    """PyTensor's cache ignores a kernel's body, so its source goes into the key."""
    return zlib.crc32(b"".join(Path(__file__).with_name(name).read_bytes() for name in names))


class TanhLayers(Op):
    """(weights, inputs, layer sizes) -> (outputs, activations). One compiled form serves every size."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        weights, x, sizes = map(pt.as_tensor_variable, inputs)
        return Apply(
            self, [weights.astype("float64"), x.astype("float32"), sizes], [pt.dmatrix(), pt.fvector()]
        )

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        output_storage[0][0], output_storage[1][0] = kernels.forward(*inputs)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[True, False], [True, False], [False, False]]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        weights, x, sizes = inputs
        gradient = TanhLayersPullback()(weights, outputs[1], sizes, cotangents[0])
        return [gradient, grad_not_implemented(self, 1, x), disconnected_type()]


class TanhLayersPullback(Op):
    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(self, list(inputs), [pt.dvector()])

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        output_storage[0][0] = kernels.backward(*inputs)

    def infer_shape(self, node: Apply, shapes: Any) -> list[Any]:
        return [shapes[0]]


class LayersAndNoise(Op):
    """`fused.log_likelihood`, whose further outputs are the gradients of its first."""

    __props__ = ()

    def make_node(self, *inputs: Any) -> Apply:
        return Apply(
            self, list(map(pt.as_tensor_variable, inputs)), [pt.dscalar(), *(pt.dvector() for _ in range(3))]
        )

    def perform(self, node: Apply, inputs: Any, output_storage: Any) -> None:
        for storage, value in zip(output_storage, fused.log_likelihood(*inputs), strict=True):
            storage[0] = value

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[position in (0, 4, 6), False, False, False] for position in range(len(node.inputs))]

    def pullback(self, inputs: Any, outputs: Any, cotangents: Any) -> list[Any]:
        in_weights, in_noise, in_inverse = (cotangents[0] * gradient for gradient in outputs[1:])
        none = disconnected_type()
        return [in_weights, none, none, none, in_noise, none, in_inverse]


_VERSION = source_version("ops.py", "kernels.py", "lanes.py", "fused.py")


@register_funcify_default_op_cache_key(LayersAndNoise)
def _compile_fused(op: Op, **_: Any) -> tuple[Any, int]:
    return fused.log_likelihood, _VERSION


@register_funcify_default_op_cache_key(TanhLayers)
def _compile_layers(op: Op, **_: Any) -> tuple[Any, int]:
    return kernels.forward, _VERSION


@register_funcify_default_op_cache_key(TanhLayersPullback)
def _compile_pullback(op: Op, **_: Any) -> tuple[Any, int]:
    return kernels.backward, _VERSION
