"""A Numba type for 16 float32 channels at once, read from and written to float32 or bfloat16 arrays.

Rows of 16 to 128 channels are too short for the compiler's own vectoriser, and NumPy has no bfloat16:
here it is a uint16 array holding the upper halves of floats. LLVM maps the lanes to whatever the CPU has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from llvmlite import ir
from numba import extending
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable

from shapelift.mesh.nn.fusion import WIDTH

intrinsic: Any = extending.intrinsic  # its own type would ask callers for the typing context
_FLOATS, _WORDS, _HALVES = (ir.VectorType(t, WIDTH) for t in (ir.FloatType(), ir.IntType(32), ir.IntType(16)))


def as_array(tensor: torch.Tensor) -> np.ndarray:
    """The memory of a contiguous tensor, as kernels take it."""
    tensor = tensor.detach()
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


class _Lanes(types.Type):
    pass


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _address(context: Any, builder: Any, array_type: Any, arguments: Any) -> Any:
    array = context.make_array(array_type)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, array_type, array, arguments[1:3])
    return builder.bitcast(first, (_HALVES if array_type.dtype == types.uint16 else _FLOATS).as_pointer())


@intrinsic
def load(_: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + WIDTH]."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        stored = builder.load(_address(context, builder, array, arguments), align=2)
        if stored.type == _FLOATS:
            return stored
        return builder.bitcast(builder.shl(builder.zext(stored, _WORDS), _WORDS([16] * WIDTH)), _FLOATS)

    return _lanes(array, types.intp, types.intp), generate


@intrinsic
def store(_: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    """array[row, column : column + WIDTH] = value."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        stored = arguments[3]
        if array.dtype == types.uint16:
            rounded = builder.add(builder.bitcast(stored, _WORDS), _WORDS([0x8000] * WIDTH))
            stored = builder.trunc(builder.lshr(rounded, _WORDS([16] * WIDTH)), _HALVES)
        builder.store(stored, _address(context, builder, array, arguments), align=2)

    return types.none(array, types.intp, types.intp, _lanes), generate


@intrinsic
def zeros(_: Any) -> Any:
    return _lanes(), lambda *_: _FLOATS(None)


@intrinsic
def where_positive(_: Any, test: Any, value: Any) -> Any:
    """`value` in the lanes where `test` is above zero or NaN, and zero elsewhere."""

    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        positive = builder.fcmp_unordered(">", arguments[0], _FLOATS(None))
        return builder.select(positive, arguments[1], _FLOATS(None))

    return _lanes(_lanes, _lanes), generate


@intrinsic
def magnitude(_: Any, value: Any) -> Any:
    def generate(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        bits = builder.and_(builder.bitcast(arguments[0], _WORDS), _WORDS([0x7FFFFFFF] * WIDTH))
        return builder.bitcast(bits, _FLOATS)

    return _lanes(_lanes), generate


def _define(function: Callable[..., Any], instruction: str) -> None:
    type_callable(function)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(function, _Lanes, _Lanes)(
        lambda _, builder, __, arguments: getattr(builder, instruction)(*arguments, flags=("contract",))
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
