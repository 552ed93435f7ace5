"""A Numba type for sixteen single-precision numbers, which LLVM maps to the CPU's vector registers.

Arrays are flat and contiguous, and positions are not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 16
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)


class Lanes(types.Type):
    """Numba's type for a vector of single-precision numbers."""

    def __init__(self) -> None:
        super().__init__(name="Lanes")


LANES = Lanes()


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    """How LLVM represents that type."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [arguments[1]])


def _repeat(builder: Any, number: Any) -> Any:
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


@intrinsic
def load(typing: Any, array: Any, position: Any) -> Any:
    """Load lanes from an array, at a flat position."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), _VECTOR.as_pointer())
        return builder.load(address, align=4, typ=_VECTOR)

    return LANES(array, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, position: Any, lanes: Any) -> Any:
    """Store lanes in an array, at a flat position."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), _VECTOR.as_pointer())
        builder.store(arguments[2], address, align=4)

    return types.void(array, types.intp, LANES), generate


@intrinsic
def load_repeated(typing: Any, array: Any, position: Any) -> Any:
    """Load one number into every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, builder.load(_address(context, builder, signature, arguments)))

    return LANES(array, types.intp), generate


@intrinsic
def repeated(typing: Any, number: Any) -> Any:
    """Put a number in every lane."""
    return LANES(types.float32), lambda context, builder, signature, arguments: _repeat(builder, arguments[0])


@intrinsic
def least(typing: Any, lanes: Any, other: Any) -> Any:
    """Return the lesser of each pair of lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)

    return LANES(LANES, LANES), generate


@intrinsic
def greatest(typing: Any, lanes: Any, other: Any) -> Any:
    """Return the greater of each pair of lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *arguments), *arguments)

    return LANES(LANES, LANES), generate


def _define(operation: Callable[..., Any], instruction: str) -> None:
    @intrinsic
    def apply(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            # "contract" lets a product and a sum fuse into one instruction where the CPU has it.
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return LANES(LANES, LANES), generate

    @overload(operation)
    def on_lanes(left, right):  # type: ignore[no-untyped-def]  # Numba compares the two signatures.
        return (lambda left, right: apply(left, right)) if left == right == LANES else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
