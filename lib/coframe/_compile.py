"""How this package compiles: at full matrix precision, with options that suit small networks."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import equinox as eqx
import jax

Function = TypeVar("Function", bound=Callable[..., Any])

# XLA's CPU backend can hand sums to the YNNPACK library, which on arrays this small is several
# times slower than XLA's own loops. So only matrix products go there. The older code generator
# compiles a third faster.
_CPU_OPTIONS = {
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_DOT",
    "xla_cpu_use_fusion_emitters": False,
}


@functools.cache
def _options() -> dict[str, Any]:
    """Those of the options that this release of XLA knows."""
    known = {}
    for name, value in _CPU_OPTIONS.items() if jax.default_backend() == "cpu" else ():
        try:
            jax.jit(lambda x: x + 1).lower(1.0).compile({name: value})
        except jax.errors.JaxRuntimeError:
            continue
        known[name] = value
    return known


def compiled(function: Function) -> Function:
    """`equinox.filter_jit`, with the precision and the options above.

    XLA takes options only for a whole program, so the result cannot be called under another `jit`.
    """

    @functools.wraps(function)
    def precise(*args: Any, **kwargs: Any) -> Any:
        # A GPU's default precision for float32 products is too low to keep a frame orthogonal.
        with jax.default_matmul_precision("highest"):
            return function(*args, **kwargs)

    @functools.cache
    def jitted() -> Callable[..., Any]:
        # Finding the options starts JAX's backend, which an import must not do.
        return cast(Any, eqx.filter_jit)(precise, compiler_options=_options())

    @functools.wraps(precise)
    def call(*args: Any, **kwargs: Any) -> Any:
        return jitted()(*args, **kwargs)

    return cast(Function, call)
