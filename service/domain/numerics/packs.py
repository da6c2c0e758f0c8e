"""A pack: eight floats that a kernel adds and multiplies as one.

A filter waits on its own last step, so running it for eight sets of parameters costs little more than for one, and
a finite-difference gradient comes with the value. numba vectorises only long loops, so this spells out LLVM's vector
type, which compiles on any processor. An array of packs is a float64 array whose last axis has length `PACK`.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_jitable, register_model, type_callable

from service.domain.numerics.kernels import Floats, Function

PACK = 8
LOCAL_ROWS = 64  # packs that a kernel may keep on its stack
_VECTOR = ir.VectorType(ir.DoubleType(), PACK)


class _Pack(types.Type):  # type: ignore[misc]
    pass


_pack = _Pack("pack")
register_model(_Pack)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _widened(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    first = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), PACK)(None))


def _define(operation: Any, instruction: str) -> None:
    def typer(left: Any, right: Any) -> Any:
        return _pack if _pack in (left, right) and {left, right} <= {_pack, types.float64} else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(*(_widened(builder, value) for value in arguments), flags=("contract",))

    type_callable(operation)(lambda context: typer)
    for pair in ((_pack, _pack), (_pack, types.float64), (types.float64, _pack)):
        lower_builtin(operation, *pair)(generate)


for _name, _instruction in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _define(getattr(operator, _name), _instruction)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row = context.cast(builder, arguments[1], signature.args[1], types.intp)
    return cgutils.gep(builder, array.data, builder.mul(row, row.type(PACK)))


def _load(typing: Any, array: Any, row: Any) -> Any:
    """The pack in one row of an array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, _VECTOR.as_pointer()), align=8)

    return _pack(array, row), generate


def _store(typing: Any, array: Any, row: Any, value: Any) -> Any:
    """Set one row of an array to a pack, or to a float throughout."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), _VECTOR.as_pointer())
        builder.store(_widened(builder, arguments[2]), address, align=8)
        return context.get_dummy_value()

    return types.none(array, row, value), generate


def _spread(typing: Any, value: Any) -> Any:
    """A pack of one float throughout."""
    return _pack(types.float64), lambda context, builder, signature, arguments: _widened(builder, arguments[0])


def _element(typing: Any, value: Any, index: Any) -> Any:
    """One float of a pack."""
    return types.float64(_pack, types.intp), lambda context, builder, _, arguments: builder.extract_element(*arguments)


def _any_above(typing: Any, value: Any, limit: Any) -> Any:
    """Whether some element exceeds a float. One that is NaN does not."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        above = builder.fcmp_ordered(">", arguments[0], _widened(builder, arguments[1]))
        return builder.icmp_unsigned("!=", builder.bitcast(above, ir.IntType(PACK)), ir.IntType(PACK)(0))

    return types.boolean(_pack, types.float64), generate


def _of_each(name: str) -> Any:
    """One of LLVM's functions of a float, as one of a pack."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{PACK}f64"), arguments)

    return intrinsic(lambda typing, value: (_pack(_pack), generate))


def _local_zeros(typing: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = cgutils.alloca_once(builder, ir.ArrayType(_VECTOR, LOCAL_ROWS), zfill=True)
        return builder.bitcast(rows, ir.DoubleType().as_pointer())

    return types.CPointer(types.float64)(), generate


def _leave_loops_to_caller(typing: Any) -> Any:
    """For an `inlined` function: LLVM first optimises it alone, and never unrolls a loop for a second time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return types.none(), generate


load, store, spread, element, any_above = map(intrinsic, (_load, _store, _spread, _element, _any_above))
log, sqrt = _of_each("log"), _of_each("sqrt")
_local_pointer, leave_loops_to_caller = intrinsic(_local_zeros), intrinsic(_leave_loops_to_caller)


def uncounted(function: Function) -> Function:
    """A short part of a kernel, where counting references to its arrays would cost more than its work.

    It must neither allocate an array nor return one.
    """
    return cast("Function", numba.njit(forceinline=True, error_model="numpy", _nrt=False)(function))


def inlined(*arguments: object) -> Callable[[Function], Function]:
    """Compile a part of a kernel that is copied into each caller, where its constant arguments are folded in."""
    compiler = numba.njit([arguments], cache=True, forceinline=True, error_model="numpy")
    return cast("Callable[[Function], Function]", compiler)


@numba.njit(inline="always")  # type: ignore[untyped-decorator]
def local_zeros() -> Any:
    """`LOCAL_ROWS` packs on the caller's stack. Those that it reaches only by constant numbers stay in registers."""
    return numba.carray(_local_pointer(), (LOCAL_ROWS, PACK))


@register_jitable  # type: ignore[untyped-decorator]
def aligned_zeros(rows: int) -> Floats:
    """An array of packs that each lie within one line of the cache, where a store is quickest to read back."""
    room = np.zeros((rows + 1) * PACK)
    first = -(np.intp(room.ctypes.data) // room.itemsize) % PACK
    return room[first : first + rows * PACK].reshape(rows, PACK)
