"""Four float64 values side by side, as a Numba type with `+`, `-`, `*` and `/`.

Numba's own vectorizer checks for overlap and peels a remainder each time a loop starts, which on
a row of 50 values costs more than the arithmetic. Arrays here are C-ordered and indexed flat.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from leastwise.loops.padding import LANES

# What annotations call the type, which exists only in compiled code.
Lanes = Any
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_VECTOR, _WHOLES = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(_I64, LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_LANES = _LanesType("Lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _pick(builder: Any, left: Any, right: Any, *lanes: int) -> Any:
    return builder.shuffle_vector(left, right, ir.Constant(ir.VectorType(_I32, LANES), list(lanes)))


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    return _pick(builder, builder.insert_element(empty, value, _I32(0)), empty, 0, 0, 0, 0)


def _as_lanes(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """Every argument as lanes: a number is repeated."""
    return [
        value if kind == _LANES else _repeat(builder, context.cast(builder, value, kind, types.f8))
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any = _VECTOR) -> Any:
    """Of the element that the first two arguments name."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.bitcast(builder.gep(data, [values[1]]), kind.as_pointer())


def _define_operator(operation: Callable[..., Any], instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        return _LANES if _LANES in (left, right) else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _as_lanes(context, builder, signature, values)
        return getattr(builder, instruction)(*operands, flags=("contract",))

    type_callable(operation)(lambda _: result_type)
    for pair in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
        lower_builtin(operation, *pair)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, "i" + _name), _instruction)


@intrinsic
def repeated(_: Any, value: Any) -> Any:
    return _LANES(value), lambda *call: _as_lanes(*call)[0]


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=8)

    return _LANES(array, types.i8), generate


@intrinsic
def side_by_side(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        lanes = ir.Constant(_VECTOR, ir.Undefined)
        for number, value in enumerate(values):
            lanes = builder.insert_element(lanes, value, _I32(number))
        return lanes

    return _LANES(*[types.f8] * LANES), generate


@intrinsic
def value_at(_: Any, array: Any, at: Any) -> Any:
    """`array[at]`, without the test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, ir.DoubleType()))

    return types.f8(array, types.i8), generate


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        kind, lanes = ir.VectorType(context.get_value_type(array.dtype), LANES), values[2]
        lanes = lanes if kind == _VECTOR else builder.fptrunc(lanes, kind)
        builder.store(lanes, _address(context, builder, signature, values, kind), align=4)

    return types.void(array, types.i8, _LANES), generate


def _prefetcher(locality: int) -> Callable[..., Any]:
    @intrinsic
    def ask(_: Any, array: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
            address = _address(context, builder, signature, values, ir.IntType(8))
            hints = _I32(0), _I32(locality), _I32(1)
            _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, *hints)

        return types.void(array, types.i8), generate

    return ask


# Both ask for `array[at]` to be fetched, which does no harm out of bounds. The second is for a
# value that is read only once, and should push nothing else out of the cache.
prefetch, prefetch_once = _prefetcher(3), _prefetcher(0)


@intrinsic
def lane(_: Any, lanes: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(*values)

    return types.f8(_LANES, types.i8), generate


@intrinsic
def totals(_: Any, a: Any, b: Any, c: Any, d: Any) -> Any:
    """The sum of each argument's lanes, side by side."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def halves(pair: Any, low: tuple[int, ...], high: tuple[int, ...]) -> Any:
            return builder.fadd(_pick(builder, *pair, *low), _pick(builder, *pair, *high))

        pairs = [halves(pair, (0, 4, 2, 6), (1, 5, 3, 7)) for pair in (values[:2], values[2:])]
        return halves(pairs, (0, 1, 4, 5), (2, 3, 6, 7))

    return _LANES(a, b, c, d), generate


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = builder.fadd(values[0], _pick(builder, values[0], values[0], 2, 3, 2, 3))
        return builder.fadd(*(builder.extract_element(pairs, _I32(k)) for k in (0, 1)))

    return types.f8(_LANES), generate


@intrinsic
def root(_: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _call(builder, "llvm.sqrt.v4f64", _VECTOR, values[0])

    return _LANES(lanes), generate


@intrinsic
def if_above(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then if left > right else otherwise`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right, then, otherwise = _as_lanes(context, builder, signature, values)
        return builder.select(builder.fcmp_ordered(">", left, right), then, otherwise)

    return _LANES(left, right, then, otherwise), generate


@intrinsic
def as_exponent(_: Any, lanes: Any) -> Any:
    """The floats whose exponent fields are the lowest bits of these."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.shl(builder.bitcast(values[0], _WHOLES), ir.Constant(_WHOLES, [52] * LANES))
        return builder.bitcast(bits, _VECTOR)

    return _LANES(lanes), generate
