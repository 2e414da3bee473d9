"""Thirty-two bytes as one value inside Numba kernels.

LLVM will not vectorise a loop over the disparities of one pixel, so the matcher says it outright.
These are LLVM's portable vector operations: one register with AVX2, two with NEON. Loads and stores
take a flat byte array and check no bounds.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

LANES = 32
_BYTE = ir.IntType(8)
_VECTOR = ir.VectorType(_BYTE, LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


_lanes = _LanesType("lanes")
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(signature: Any, emit: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel function that compiles to what `emit(builder, *arguments)` builds."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        values = [
            context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
            for kind, value in zip(signature.args, arguments, strict=True)
        ]
        result = emit(builder, *values)
        return context.get_dummy_value() if signature.return_type == types.void else result

    typers = (
        lambda _context, a: (signature, generate),
        lambda _context, a, b: (signature, generate),
        lambda _context, a, b, c: (signature, generate),
    )
    return intrinsic(typers[len(signature.args) - 1])


def _llvm(name: str, result: Any = _VECTOR) -> Callable[..., Any]:
    def emit(builder: Any, *values: Any) -> Any:
        kind = ir.FunctionType(result, [value.type for value in values])
        suffix = f"v{values[0].type.count}{values[0].type.element}"
        return builder.call(builder.module.declare_intrinsic(f"llvm.{name}.{suffix}", (), kind), values)

    return emit


def _address(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _pick(indices: list[int]) -> Callable[..., Any]:
    order = ir.Constant(ir.VectorType(ir.IntType(32), LANES), indices)
    return lambda builder, a, b: builder.shuffle_vector(a, b, order)


def _splat(builder: Any, byte: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), byte, ir.IntType(32)(0))
    return _pick([0] * LANES)(builder, first, first)


def _mean(builder: Any, a: Any, b: Any) -> Any:
    wide = ir.VectorType(ir.IntType(16), LANES)
    ones = wide([1] * LANES)
    total = builder.add(builder.add(builder.zext(a, wide), builder.zext(b, wide)), ones)
    return builder.trunc(builder.lshr(total, ones), _VECTOR)


def _distance(builder: Any, a: Any, b: Any) -> Any:
    return builder.sub(_llvm("umax")(builder, a, b), _llvm("umin")(builder, a, b))


def _select(builder: Any, mask: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.icmp_signed("<", mask, _VECTOR(None)), a, b)


def _cheapest(builder: Any, a: Any) -> Any:
    # Pairing each byte with its lane's number lets one 16-bit minimum find both.
    numbers, words = _VECTOR(list(range(LANES))), ir.VectorType(ir.IntType(16), LANES // 2)
    halves = (
        [at for lane in range(LANES) if lane & 8 == half for at in (lane, LANES + lane)] for half in (0, 8)
    )
    pairs = [builder.bitcast(_pick(order)(builder, numbers, a), words) for order in halves]
    return _llvm("vector.reduce.umin", words.element)(builder, _llvm("umin", words)(builder, *pairs))


_bytes, _binary = types.uint8[::1], _lanes(_lanes, _lanes)

load = _operation(_lanes(_bytes, types.intp), lambda b, data, at: b.load(_address(b, data, at), align=1))
store = _operation(
    types.void(_bytes, types.intp, _lanes), lambda b, data, at, a: b.store(a, _address(b, data, at), align=1)
)
splat = _operation(_lanes(types.uint8), _splat)
add = _operation(_binary, _llvm("uadd.sat"))
"""Stops at 255."""
subtract = _operation(_binary, _llvm("usub.sat"))
"""Stops at 0."""
minimum = _operation(_binary, _llvm("umin"))
mean = _operation(_binary, _mean)
"""Rounds up."""
distance = _operation(_binary, _distance)
select = _operation(_lanes(_lanes, _lanes, _lanes), _select)
"""The second argument where the first is over 127, else the third."""
differing_bits = _operation(_binary, lambda builder, a, b: _llvm("ctpop")(builder, builder.xor(a, b)))
lowest = _operation(types.uint8(_lanes), _llvm("vector.reduce.umin", _BYTE))
cheapest = _operation(types.uint16(_lanes), _cheapest)
"""256 times the lowest value, plus the first lane that holds it."""
lane_above = _operation(_binary, _pick(list(range(1, LANES + 1))))
"""Each lane's upper neighbour; the last takes it from the second argument."""
lane_below = _operation(_binary, _pick([2 * LANES - 1, *range(LANES - 1)]))
