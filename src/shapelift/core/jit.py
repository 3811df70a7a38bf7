"""How hot loops are compiled."""

import logging
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function, **changes: Any) -> Function:
    options: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    options.update(changes)
    return cast(Function, numba.njit(**options)(function))


def kernel(function: Function) -> Function:
    """Compile on first call and cache on disk. Division by zero gives inf or NaN, as in NumPy."""
    return _compiled(function)


def bare_kernel(function: Function) -> Function:
    """A `kernel` that allocates nothing. It counts no references, so passing arrays to `inner` is free."""
    return _compiled(function, _nrt=False)


def fast_kernel(function: Function) -> Function:
    """A `kernel` that may reorder floating-point sums, so that reductions vectorise."""
    return _compiled(function, fastmath={"reassoc", "contract", "nsz", "arcp"})


def inner(function: Function) -> Function:
    """A function that only kernels call. With no entry point for Python it compiles sooner."""
    return _compiled(function, cache=False, no_cpython_wrapper=True)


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
