"""How hot loops are compiled."""

import logging
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


_KNOWN_NUMBA = (0, 61) <= numba.version_info.short <= (0, 68)
"""Whether its private interface is the one tested. Without that, kernels start and run a little slower."""


def _compiled(function: Function, cache: bool = True, **changes: Any) -> Function:
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True} | changes
    compiled = numba.njit(cache=cache and not _KNOWN_NUMBA, **options)(function)
    if cache and _KNOWN_NUMBA:
        from shapelift.core.kernel_cache import KernelCache

        with suppress(RuntimeError):  # no folder can be written, so each run compiles
            compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. Division by zero gives inf or NaN, as in NumPy."""
    return _compiled(function)


def bare_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing. It counts no references, so passing arrays to `inner` is free."""
    return _compiled(function, _nrt=False) if _KNOWN_NUMBA else kernel(function)


def fast_kernel(function: Function) -> Function:
    """A `kernel` that may reorder floating-point sums, so that reductions vectorise."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inner(function: Function) -> Function:
    """A function that only kernels call. With no entry point for Python it compiles sooner.

    It is inlined, since a call would copy every array's descriptor in the tuples that it takes.
    """
    return _compiled(function, cache=False, no_cpython_wrapper=True, forceinline=True)


class _CompileNotice(event.Listener):
    """Explains the wait, once a process."""

    told = False

    def on_start(self, _: event.Event) -> None:
        if not self.told:
            self.told = True
            logging.getLogger("shapelift").info("Compiling for this machine. Later runs skip this step.")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
