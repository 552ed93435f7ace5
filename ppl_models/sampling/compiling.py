"""Compiling each piece of code once.

Numba optimises a function again inside every caller, and PyTensor wraps each Op and each graph in another
caller. So kernels are kept on disk by themselves and called by address, and a graph is compiled unwrapped.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytensor
from llvmlite import binding
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from pytensor.graph.basic import Apply
from pytensor.link.numba.cache import CACHED_SRC_FUNCTIONS, compile_numba_function_src
from pytensor.link.numba.dispatch.basic import get_numba_type, numba_funcify_and_cache_key, numba_njit
from pytensor.link.numba.linker import NumbaLinker

from ppl_models.model.terms.input_warp import RAMPS
from ppl_models.outcomes.continuous import LOG_NOISE_LIMIT

# A cache ignores what a kernel calls, so all their source and their constants go into the key.
_SOURCES = ("compiling.py", "kernels.py", "inputs.py", "lanes.py", "lookups.py", "fused.py", "ops.py")
VERSION = zlib.crc32(
    b"".join(Path(__file__).with_name(name).read_bytes() for name in _SOURCES)
    + repr((RAMPS, LOG_NOISE_LIMIT)).encode()
)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function of arrays, the last of which are starred, and keep it on disk."""
    CACHED_SRC_FUNCTIONS[function] = str(VERSION)
    return njit(function, error_model="numpy", no_cfunc_wrapper=True, cache=pytensor.config.numba__cache)


def by_address(kernel: Any, node: Apply) -> Any:
    """Return a small function that takes the node's inputs to the kernel."""
    arrays = [get_numba_type(each.type, layout="C") for each in node.inputs]
    named = kernel.py_func.__code__.co_argcount
    signature = (*arrays[:named], types.Tuple(arrays[named:]))
    kernel.compile(signature)
    compiled = kernel.overloads[signature]
    # Code on disk finds the kernel by this name, wherever a later process has put it.
    symbol = f"ppl_models_{kernel.__name__}_{VERSION}_{zlib.crc32(str(signature).encode())}"
    binding.add_symbol(symbol, compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
    names = [f"array_{at}" for at in range(len(arrays))]
    passed = ", ".join(f"contiguous({name})" for name in names)
    source = f"def {kernel.__name__}({', '.join(names)}): return call(({passed}))"
    scope = {"contiguous": np.ascontiguousarray, "call": _call_of(symbol, compiled.signature)}
    return numba_njit(compile_numba_function_src(source, kernel.__name__, scope))


def _call_of(symbol: str, signature: Any) -> Any:
    result, (*named, starred) = signature.return_type, signature.args

    @intrinsic
    def call(typing: Any, arrays: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            convention, values = context.call_conv, cgutils.unpack_tuple(builder, arguments[0])
            values[len(named) :] = [context.make_tuple(builder, starred, values[len(named) :])]
            kind = convention.get_function_type(result, signature.args)
            function = cgutils.get_or_insert_function(builder.module, kind, symbol)
            status, value = convention.call_function(builder, function, result, signature.args, values)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return value

        return result(types.Tuple([each.copy(readonly=True) for each in (*named, *starred)])), generate

    return call


class UnwrappedLinker(NumbaLinker):
    """A linker that gives Numba the graph's own function, with no wrapper around it."""

    def fgraph_convert(self, fgraph: Any, *_: Any, **options: Any) -> Any:
        """Return the graph's function, with its key in the cache."""
        return numba_funcify_and_cache_key(fgraph, **options)

    def jit_compile(self, converted: Any) -> Any:
        """Compile that function, and keep it on disk under its key."""
        function, key = converted[0].py_func, converted[1]
        if kept := key is not None and pytensor.config.numba__cache:
            # The cache is named after the source file, which is a new temporary one each time.
            function.__code__ = function.__code__.replace(co_filename="<density>")
            CACHED_SRC_FUNCTIONS[function] = key
        return numba_njit(function, final_function=True, cache=kept)
