"""How hot loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. Division by zero gives inf or NaN, as in NumPy."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def bare_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing. It counts no references, so passing arrays to `inner` is free."""
    return cast(Function, numba.njit(**_OPTIONS | {"_nrt": False})(function))


def fast_kernel(function: Function) -> Function:
    """A `kernel` that may reorder floating-point sums, so that reductions vectorise."""
    return cast(Function, numba.njit(**_OPTIONS, fastmath={"reassoc", "contract", "nsz", "arcp"})(function))


def inner(function: Function) -> Function:
    """A function that only kernels call. With no entry point for Python it compiles sooner."""
    options = _OPTIONS | {"cache": False, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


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
