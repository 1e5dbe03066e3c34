"""Sixteen floats that compiled code works on at once.

The inner loop of every clustering method is "the distance from one point to many". `Lanes` lets
that loop keep its totals in vector registers, on any processor, and still read as arithmetic:

- `+`, `-`, `*`, `/` and `abs` work lane by lane.
- `<`, `<=`, `==` and `!=` give a mask, an integer with a bit for each lane. A lane that holds NaN
  sets no bit, not even for `!=`.

For rough work at twice the speed, a lane can instead hold a *pair* of single-precision floats.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH, QUAD = 16, 4
Lanes = Any
"""Stands for the compiled type in annotations."""

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)
_PAIRS = ir.VectorType(ir.FloatType(), 2 * WIDTH)


def block_count(n_items: int) -> int:
    """How many blocks of `WIDTH` hold that many items."""
    return -(-n_items // WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_LANES = _LanesType()


def _address(context: Any, builder: Any, kinds: Any, arguments: Any, run: Any = _VECTOR) -> Any:
    """Where the lanes named by the first two arguments, an array and an index, begin."""
    array_type, index_type = kinds[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    if isinstance(index_type, types.BaseTuple):
        block, column = cgutils.unpack_tuple(builder, arguments[1])
        index = builder.add(builder.mul(block, builder.extract_value(array.shape, 1)), column)
    else:
        index = arguments[1]
    if context.enable_boundscheck:
        whole_blocks = builder.sdiv(array.nitems, index.type(run.count))
        cgutils.do_boundscheck(context, builder, index, whole_blocks)
    return builder.gep(builder.bitcast(array.data, run.as_pointer()), [index])


def _is_plain(array: Any) -> bool:
    return bool(array.dtype == types.float64 and array.layout == "C")


@intrinsic
def load(_typing: Any, array: Any, index: Any) -> Any:
    """The `index`th run of `WIDTH` floats in an array; in three dimensions, `array[index]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(
            _address(context, builder, signature.args, arguments), align=8, typ=_VECTOR
        )

    return (_LANES(array, index), generate) if _is_plain(array) else None


@intrinsic
def store(_typing: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write lanes to where `load` would read them."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature.args, arguments), align=8)

    return (types.void(array, index, lanes), generate) if _is_plain(array) else None


@intrinsic
def look_up(_typing: Any, values: Any, places: Any) -> Any:
    """For each lane, the cell of a flat array at the place that the lane holds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        found = _VECTOR(ir.Undefined)
        for lane in map(cgutils.int32_t, range(WIDTH)):
            place = builder.fptosi(builder.extract_element(arguments[1], lane), cgutils.intp_t)
            if context.enable_boundscheck:
                cgutils.do_boundscheck(context, builder, place, array.nitems)
            value = builder.load(builder.gep(array.data, [place]))
            found = builder.insert_element(found, value, lane)
        return found

    return (_LANES(values, places), generate) if _is_plain(values) else None


@intrinsic
def add_quad(_typing: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """Add the `start`th run of `QUAD` floats of one array to the `at`th of another."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        quad = ir.VectorType(ir.DoubleType(), QUAD)
        to = _address(context, builder, signature.args[:2], arguments[:2], quad)
        origin = _address(context, builder, signature.args[2:], arguments[2:], quad)
        total = builder.fadd(*(builder.load(one, align=8, typ=quad) for one in (to, origin)))
        builder.store(total, to, align=8)

    is_plain = _is_plain(target) and _is_plain(source)
    return (types.void(target, types.int64, source, types.int64), generate) if is_plain else None


def _instruction(result: Any, *operands: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function that emits LLVM code into one that compiled code calls on `operands`."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return emit(builder, *arguments)

        typed = (result(*operands), generate)
        typer = [
            lambda _typing, first: typed,
            lambda _typing, first, second: typed,
            lambda _typing, first, second, third: typed,
        ][len(operands) - 1]
        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return define


def _call(builder: Any, name: str, *operands: Any, result: Any = _VECTOR, **flags: Any) -> Any:
    shape = ir.FunctionType(result, [operand.type for operand in operands])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, operands, **flags)


@_instruction(_LANES, types.float64)
def spread(builder: Any, value: Any) -> Any:
    """One number in every lane."""
    first = builder.insert_element(_VECTOR(ir.Undefined), value, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, WIDTH)(None))


@_instruction(_LANES, _LANES, _LANES)
def lesser(builder: Any, first: Any, second: Any) -> Any:
    """The smaller of each pair; the second where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", first, second), first, second)


@_instruction(_LANES, _LANES, _LANES)
def greater(builder: Any, first: Any, second: Any) -> Any:
    """The larger of each pair; the second where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", first, second), first, second)


@_instruction(_LANES, types.int64, _LANES, _LANES)
def choose(builder: Any, mask: Any, if_set: Any, if_clear: Any) -> Any:
    """Take each lane from one side or the other, by its bit in the mask."""
    bits = builder.trunc(mask, ir.IntType(WIDTH))
    flags = builder.bitcast(bits, ir.VectorType(cgutils.bool_t, WIDTH))
    return builder.select(flags, if_set, if_clear)


@_instruction(_LANES, _LANES)
def square_root(builder: Any, lanes: Any) -> Any:
    """The square root of each lane."""
    return _call(builder, "sqrt", lanes)


@_instruction(_LANES, _LANES, _LANES, _LANES)
def add_product(builder: Any, total: Any, first: Any, second: Any) -> Any:
    """`total + first * second`, in one instruction and one rounding where the processor can."""
    return _call(builder, "fmuladd", first, second, total)


@_instruction(_LANES, _LANES, _LANES)
def add_square(builder: Any, total: Any, lanes: Any) -> Any:
    """`add_product(total, lanes, lanes)`."""
    return _call(builder, "fmuladd", lanes, lanes, total)


@_instruction(types.float64, _LANES)
def least(builder: Any, lanes: Any) -> Any:
    """The smallest lane. None may be NaN."""
    return _call(builder, "vector.reduce.fmin", lanes, result=ir.DoubleType(), fastmath=("nnan",))


@_instruction(types.float64, _LANES)
def greatest(builder: Any, lanes: Any) -> Any:
    """The largest lane. None may be NaN."""
    return _call(builder, "vector.reduce.fmax", lanes, result=ir.DoubleType(), fastmath=("nnan",))


@_instruction(types.float64, _LANES)
def total_of(builder: Any, lanes: Any) -> Any:
    """The sum of the lanes, added half to half so that every processor rounds it alike."""
    half = WIDTH
    while half := half // 2:
        places = [lane ^ half for lane in range(WIDTH)]
        lanes = builder.fadd(lanes, _pick(builder, lanes, lanes, places))
    return builder.extract_element(lanes, cgutils.int32_t(0))


@_instruction(types.float64, _LANES, types.int64)
def lane_value(builder: Any, lanes: Any, lane: Any) -> Any:
    """The number in one lane."""
    return builder.extract_element(lanes, lane)


@_instruction(types.int64, types.int64)
def first_lane(builder: Any, mask: Any) -> Any:
    """The lowest lane whose bit is set. `mask &= mask - 1` then clears that bit."""
    return builder.cttz(mask, cgutils.false_bit)


def _pick(builder: Any, first: Any, second: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.VectorType(cgutils.int32_t, len(places))(places)
    )


@_instruction(_LANES, _LANES, _LANES)
def pair_up(builder: Any, first: Any, second: Any) -> Any:
    """Two numbers in each lane, rounded to single precision."""
    places = [lane + side for lane in range(WIDTH) for side in (0, WIDTH)]
    return builder.bitcast(builder.fptrunc(_pick(builder, first, second, places), _PAIRS), _VECTOR)


@_instruction(_LANES, _LANES, _LANES, _LANES)
def add_squared_gaps(builder: Any, *operands: Any) -> Any:
    """`total + (first - second) ** 2`, where all three hold pairs."""
    total, first, second = (builder.bitcast(lanes, _PAIRS) for lanes in operands)
    gaps = builder.fsub(first, second)
    squares = builder.fmul(gaps, gaps, flags=["contract"])
    return builder.bitcast(builder.fadd(total, squares, flags=["contract"]), _VECTOR)


@_instruction(_LANES, _LANES)
def sum_of_pair(builder: Any, lanes: Any) -> Any:
    """Each lane's pair added up, as an ordinary number."""
    pairs = builder.bitcast(lanes, _PAIRS)
    sides = (_pick(builder, pairs, pairs, [*range(side, 2 * WIDTH, 2)]) for side in (0, 1))
    return builder.fpext(builder.fadd(*sides), _VECTOR)


def _define_operator(function: Any, result: Any, emit: Callable[..., Any]) -> None:
    @type_callable(function)
    def infer(_context: Any) -> Any:
        return lambda left, right: result if left == right == _LANES else None

    @lower_builtin(function, _LanesType, _LanesType)
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return emit(builder, *arguments)


def _comparison(sign: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(sign, left, right), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return emit


_define_operator(operator.add, _LANES, ir.IRBuilder.fadd)
_define_operator(operator.iadd, _LANES, ir.IRBuilder.fadd)
_define_operator(operator.sub, _LANES, ir.IRBuilder.fsub)
_define_operator(operator.mul, _LANES, ir.IRBuilder.fmul)
_define_operator(operator.truediv, _LANES, ir.IRBuilder.fdiv)
_define_operator(operator.lt, types.int64, _comparison("<"))
_define_operator(operator.le, types.int64, _comparison("<="))
_define_operator(operator.eq, types.int64, _comparison("=="))
_define_operator(operator.ne, types.int64, _comparison("!="))


@type_callable(abs)
def _infer_abs(_context: Any) -> Any:
    return lambda lanes: _LANES if lanes == _LANES else None


@lower_builtin(abs, _LanesType)
def _generate_abs(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
    return _call(builder, "fabs", *arguments)
