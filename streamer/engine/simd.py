"""Eight floats as one value in compiled code, so that a step takes eight states at a time.

LLVM maps the type to whatever vector registers the processor has. Left to vectorise the loops by
itself, it spends more on alias checks and remainders than on a model of 16 states.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from streamer.jit.arrays import Floats

WIDTH = 8
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _SimdType(types.Type):  # type: ignore[misc]
    pass


_SIMD = _SimdType("Simd")
register_model(_SimdType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def simd_zeros(*shape: int) -> Floats:
    """Zeros whose rows are padded to whole SIMD vectors, and start on a cache line."""
    shape = (*shape[:-1], -(-shape[-1] // WIDTH) * WIDTH)
    spare = np.zeros(math.prod(shape) + WIDTH)
    skip = -spare.ctypes.data // spare.itemsize % WIDTH
    return spare[skip : skip - WIDTH].reshape(shape)


def _shuffled(builder: Any, first: Any, second: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(ir.IntType(32), WIDTH)(order))


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    vector = builder.insert_element(_VECTOR(ir.Undefined), value, ir.IntType(32)(0))
    return _shuffled(builder, vector, vector, [0] * WIDTH)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    row, column = arguments[1:3]
    offset = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
    return builder.bitcast(builder.gep(array.data, [offset]), _VECTOR.as_pointer())


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    @type_callable(symbol)  # type: ignore[untyped-decorator]
    def result_type(_context: Any) -> Any:
        return lambda a, b: _SIMD if a == _SIMD and b in (_SIMD, types.float64) else None

    def codegen(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return getattr(builder, instruction)(arguments[0], _spread(builder, arguments[1]), flags=["contract"])

    lower_builtin(symbol, _SIMD, _SIMD)(codegen)
    lower_builtin(symbol, _SIMD, types.float64)(codegen)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


def _instruction(result: Any) -> Callable[[Callable[..., Any]], Any]:
    """Make a function of `emit(builder, value)`. A result of None means the argument's own type."""

    def define(emit: Callable[..., Any]) -> Any:
        def codegen(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return emit(builder, arguments[0])

        return intrinsic(lambda _context, value: ((result or value)(value), codegen))

    return define


def _folded(builder: Any, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    for half in (4, 2, 1):
        vector = combine(vector, _shuffled(builder, vector, vector, [lane ^ half for lane in range(WIDTH)]))
    return builder.extract_element(vector, ir.IntType(32)(0))


spread = _instruction(_SIMD)(_spread)


@_instruction(types.float64)
def sum_of(builder: Any, vector: Any) -> Any:
    return _folded(builder, vector, builder.fadd)


@_instruction(types.float64)
def largest_of(builder: Any, vector: Any) -> Any:
    return _folded(builder, vector, lambda a, b: _larger(builder, a, b))


def _integers_like(value: Any) -> Any:
    return ir.VectorType(ir.IntType(64), WIDTH) if value.type == _VECTOR else ir.IntType(64)


@_instruction(None)
def power_of_two(builder: Any, exponent: Any) -> Any:
    """2^exponent, for a whole exponent from -1022 to 1023, as a float or as a SIMD vector."""
    integers = _integers_like(exponent)
    biased = builder.fadd(exponent, exponent.type(2.0**52 + 1023))  # now in the lowest bits
    return builder.bitcast(builder.shl(builder.bitcast(biased, integers), integers(52)), exponent.type)


@_instruction(None)
def exponent_of(builder: Any, value: Any) -> Any:
    """floor(log2 value), as a float or as a SIMD vector."""
    integers = _integers_like(value)
    biased = builder.lshr(builder.bitcast(value, integers), integers(52))
    return builder.sitofp(builder.sub(biased, integers(1023)), value.type)


@_instruction(_SIMD)
def nearest_whole(builder: Any, vector: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [_VECTOR])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, signature, f"llvm.rint.v{WIDTH}f64"), [vector]
    )


@intrinsic  # type: ignore[untyped-decorator]
def where_positive(_context: Any, vector: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` or the float `otherwise`."""

    def codegen(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        is_positive = builder.fcmp_ordered(">", arguments[0], _VECTOR(0.0))
        return builder.select(is_positive, arguments[1], _spread(builder, arguments[2]))

    return _SIMD(vector, then, types.float64), codegen


@intrinsic  # type: ignore[untyped-decorator]
def any_above(_context: Any, vector: Any, floor: Any) -> Any:
    def codegen(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        are_above = builder.fcmp_ordered(">", arguments[0], _spread(builder, arguments[1]))
        return builder.icmp_unsigned(
            "!=", builder.bitcast(are_above, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0)
        )

    return types.boolean(vector, types.float64), codegen


@intrinsic  # type: ignore[untyped-decorator]
def larger(_context: Any, a: Any, b: Any) -> Any:
    def codegen(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _larger(builder, arguments[0], _spread(builder, arguments[1]) if a == _SIMD else arguments[1])

    return a(a, b), codegen


@intrinsic  # type: ignore[untyped-decorator]
def preceding(_context: Any, previous: Any, current: Any) -> Any:
    """Each lane's left neighbour: the last of `previous`, then all but the last of `current`."""

    def codegen(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _shuffled(builder, arguments[0], arguments[1], list(range(WIDTH - 1, 2 * WIDTH - 1)))

    return _SIMD(previous, current), codegen


@intrinsic  # type: ignore[untyped-decorator]
def read_simd(_context: Any, matrix: Any, row: Any, column: Any) -> Any:
    """matrix[row, column : column + WIDTH], of a C-contiguous matrix."""

    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return (_SIMD(matrix, types.intp, types.intp), codegen) if matrix.layout == "C" else None


@intrinsic  # type: ignore[untyped-decorator]
def write_simd(_context: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=8)

    return (types.void(matrix, types.intp, types.intp, vector), codegen) if matrix.layout == "C" else None
