"""Float16 becomes its bits, so that no later pass and no target needs to know the type.

Programs only load and store it. Each conversion is spelt out in integer operations and exact real
ones, which give the same bits on every machine, even one that flushes subnormal floats to zero.
"""

from __future__ import annotations

import struct
from dataclasses import replace

from hisui.ir import statements as s
from hisui.ir.exprs import (
    ABOUT_A_BUFFER,
    Buffer,
    Expr,
    Name,
    assume,
    cast,
    const,
    convert,
    make,
    opaque,
    read,
    select,
    var,
    with_args,
    with_buffer,
)
from hisui.ir.ops import Border, Op
from hisui.ir.rename import rename
from hisui.ir.types import F16, F32, F64, I32, I64, U16

_SIGN, _INFINITY, _NAN, _LEAST_NORMAL = 0x8000, 0x7C00, 0x7E00, 0x0400
_FRACTION_BITS, _BIAS = 10, 15
_LAST_PLACE = 2.0**-24  # of a subnormal
_LAYOUTS = {F32: (I32, 23, 127), F64: (I64, 52, 1023)}
"""For each real type: the integer of its size, the bits of its fraction, and its bias."""
_ANY_BITS = var("bits", U16)


def halves_to_bits(function: s.Function) -> s.Function:
    """Give each float16 buffer and variable the type uint16, with the same bits."""
    used = (*function.inputs, *s.written_in(function.body))
    names = {name: _as_bits(name) for name in used if name.type is F16}
    if not names:
        return function
    body = s.transform(s.transform(function.body, _without_scatter), _table_of_bits)
    done: dict[Expr, Expr] = {}
    for node in s.nodes_in(body):
        done[node] = _lowered(node, done)
    inputs, outputs = (
        tuple(names.get(name, name) for name in side)
        for side in (function.inputs, function.outputs)
    )
    return replace(
        function, inputs=inputs, outputs=outputs, body=rename(body, names, replaced=done)
    )


def _as_bits(name: Name) -> Name:
    return replace(name, type=U16) if isinstance(name, Buffer) else var(name.name, U16)


def _without_scatter(statement: s.Statement) -> s.Body:
    """Spell a scatter as a load and a store, since its operation does not apply to bits."""
    if not (isinstance(statement, s.Scatter) and statement.buffer.type is F16):
        return (statement,)
    buffer, indices = statement.buffer, statement.indices
    olds = (read(buffer, indices, channel, Border.CLAMP) for channel in range(buffer.channels))
    values = (
        cast(F16, make(statement.op, cast(F32, old), cast(F32, new)))
        for old, new in zip(olds, statement.values, strict=True)
    )
    return (s.Store(buffer, indices, tuple(values), statement.is_inside),)


def _table_of_bits(statement: s.Statement) -> s.Body:
    if not (isinstance(statement, s.Table) and statement.buffer.type is F16):
        return (statement,)
    return (replace(statement, rows=tuple(tuple(map(_bits_of, row)) for row in statement.rows)),)


def _bits_of(value: float) -> int:
    return int(struct.unpack("<H", struct.pack("<e", value))[0]) if value == value else _NAN


def _lowered(node: Expr, done: dict[Expr, Expr]) -> Expr:
    """Return a node with bits for each float16. `done` has its operands in that form."""
    args, is_half = tuple(done[arg] for arg in node.args), node.type is F16
    if node.op in ABOUT_A_BUFFER and node.buffer.type is F16:
        moved = with_buffer(node, replace(node.buffer, type=U16))
        like = _ANY_BITS if is_half else node
        return opaque(node.op, like.type, args, moved.data, like)
    if node.op is Op.VAR and is_half:
        return var(node.name, U16)
    if node.is_const and is_half:
        return const(_bits_of(node.value), U16)
    if node.op is Op.CAST and is_half:
        source = node.args[0]
        is_copy = source.op is Op.CAST and source.type.is_real and source.args[0].type is F16
        return done[source.args[0]] if is_copy else _encoded(args[0])
    if node.op is not Op.SELECT and any(arg.type is F16 for arg in node.args):
        assert not is_half, f"float16 has no {node.op}"
        pairs = zip(node.args, args, strict=True)
        args = tuple(_decoded(new) if old.type is F16 else new for old, new in pairs)
    return with_args(node, args)


def _decoded(half: Expr) -> Expr:
    """Return the float that has the value of these bits."""
    _, fraction_bits, bias = _LAYOUTS[F32]
    wide = cast(I32, half)
    size, rebias = wide & _SIGN - 1, bias - _BIAS << fraction_bits
    moved = (size << fraction_bits - _FRACTION_BITS) + rebias
    normal = select(size < _INFINITY, moved, moved + rebias)  # twice gives the highest exponent
    subnormal = convert(Op.BITS, I32, cast(F32, size) * _LAST_PLACE)
    sign = (wide & _SIGN) << 16
    return convert(Op.BITS, F32, select(size < _LEAST_NORMAL, subnormal, normal) | sign)


def _encoded(value: Expr) -> Expr:
    """Return the bits of the nearest float16, ties to even. All NaNs become the same one."""
    if not value.type.is_real:  # a float is exact for each integer that does not give infinity
        value = cast(F32, convert(Op.SAT, I32, value))
    integer, fraction_bits, bias = _LAYOUTS[value.type]
    dropped, bits = fraction_bits - _FRACTION_BITS, convert(Op.BITS, integer, value)
    size = bits & integer.high
    rebiased = size - (bias - _BIAS << fraction_bits)
    rounded = rebiased + ((1 << dropped - 1) - 1) + (size >> dropped & 1) >> dropped
    normal = make(Op.MIN, rounded, const(_INFINITY, integer))
    # Adding a number that has the last place of a subnormal rounds to that place.
    shifter = const(_LAST_PLACE * 2.0**fraction_bits, value.type)
    shifted = convert(Op.BITS, value.type, size) + shifter
    subnormal = convert(Op.BITS, integer, shifted) - convert(Op.BITS, integer, shifter)
    is_subnormal = rebiased < _LEAST_NORMAL << dropped
    half = select(is_subnormal, subnormal, normal) | bits >> integer.bits - 16 & _SIGN
    is_nan = size > 2 * bias + 1 << fraction_bits
    return cast(U16, assume(select(is_nan, const(_NAN, integer), half), 0, int(U16.high)))
