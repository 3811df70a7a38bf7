"""Numba's disk cache, made quick to load and safe against damage. This rests on Numba's private interface.

Numba readies its whole compiler before it reads a cached kernel, which takes longer than most commands'
work. A cached kernel needs only the runtime.
"""

import hashlib
import sys
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

from llvmlite import binding as llvm
from numba.core.caching import FunctionCache
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            rtsys.initialize(target_context)
            data = self._cache_file.load(self._index_key(sig, target_context.codegen()))
            if data is None:
                return None
            (name, kind, (machine_code, bitcode)), function, *rest = data
            if b"hashsecret" in machine_code:  # the one symbol that only the compiler defines
                target_context.refresh()
            # Parsing the bitcode would double the time. Until a caller compiles, it only names the entries.
            entries = {function.llvm_func_name, function.llvm_cpython_wrapper_name}
            target_context.codegen()._engine._defined_symbols |= entries
            library = name, kind, (machine_code, _no_bitcode())
            result = self._impl.rebuild(target_context, (library, function, *rest))
            result.library._get_module_for_linking = cache(partial(llvm.parse_bitcode, bitcode))
            return result
        except Exception:  # unpickling a damaged or outdated file raises anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next run's time
            super().save_overload(sig, data)

    def _index_key(self, sig: Any, codegen: Any) -> tuple:
        """Numba notices a change to the kernel's own file, but not to those of the functions it calls."""
        return (*super()._index_key(sig, codegen), *_callees_digests(self._py_func.__module__))


@cache
def _no_bitcode() -> bytes:
    return llvm.parse_assembly("").as_bitcode()


@cache
def _callees_digests(name: str) -> list[bytes]:
    found, waiting = {name}, [name]
    while waiting:
        for value in list(vars(sys.modules[waiting.pop()]).values()):
            for callee in list(vars(value).values()) if _is_ours(value) else [value]:
                if isinstance(callee, Dispatcher) and (module := callee.py_func.__module__) not in found:
                    found.add(module)
                    waiting.append(module)
    return [_digest(module) for module in sorted(found - {name})]


def _is_ours(value: object) -> bool:
    return isinstance(value, ModuleType) and value.__name__.startswith("shapelift.")


@cache
def _digest(module: str) -> bytes:
    return hashlib.sha256(Path(str(sys.modules[module].__file__)).read_bytes()).digest()
