"""Spells scalar expressions in C++, with the functions of csrc/hisui/kernel.h."""

from __future__ import annotations

import math

from hisui.ir.exprs import Buffer, Expr, extent_name
from hisui.ir.ops import COMPARISONS, Border, Guard, Op
from hisui.ir.printer import operation_text
from hisui.ir.types import BOOL, F32, I32, I64, U64, Number, Type
from hisui.loops.cpu.parallel import PART, PLAN
from hisui.loops.vectors import INTERIOR, SEGMENT
from hisui.targets.writer import LANDING, c_type, mask_shift_count

FUNCTIONS = {
    Op.MIN: "minimum",
    Op.MAX: "maximum",
    Op.ABS: "magnitude",
    Op.SQRT: "square_root",
    Op.FMA: "fused_multiply_add",
}
"""The operations that are functions, on numbers and on vectors alike."""

_MEMBERS = {
    PART.left: "part.x0",
    PART.right: "part.x1",
    PART.top: "part.y0",
    PART.bottom: "part.y1",
    PLAN.parts: "plan.parts",
    PLAN.may_stream: "plan.stream",
    PLAN.batch_rows: "plan.batch_rows",
    INTERIOR.begin: "interior.begin",
    INTERIOR.end: "interior.end",
    SEGMENT.first: "segment.first",
    SEGMENT.length: "segment.count",
    SEGMENT.is_patched: "segment.is_patched",
    SEGMENT.streams: "segment.streams",
    SEGMENT.limit: "segment.end",
}
"""The variables that nodes provide are members of the runtime's structs."""


def literal(value: Number, kind: Type) -> str:
    """Spells a number so that it has exactly this type."""
    if kind is BOOL:
        return "true" if value else "false"
    if kind.is_real:
        suffix = "f" if kind is F32 else ""
        if math.isfinite(value):
            return f"({value!r}{suffix})" if math.copysign(1, value) < 0 else f"{value!r}{suffix}"
        special = f'__builtin_nan{suffix}("")' if math.isnan(value) else f"__builtin_inf{suffix}()"
        return f"(-{special})" if math.copysign(1, value) < 0 else special
    if value == kind.low and kind in (I32, I64):
        return f"INT{kind.bits}_MIN"
    if kind is I32:
        return f"({value})" if value < 0 else str(value)
    return f"{c_type(kind)}({value}{'u' if kind is U64 else ''})"


def element(buffer: Buffer, x: str, y: str, channel: int) -> str:
    """Spells a reference to one sample of a buffer."""
    if buffer.channels == 1:
        return f"at<{c_type(buffer.type)}>({buffer}, {x}, {y})"
    return f"at<{c_type(buffer.type)}, {buffer.channels}>({buffer}, {x}, {y}, {channel})"


def node_text(node: Expr, args: list[str]) -> str:
    """Spells one legal operation, given the text of its operands."""
    kind, op = c_type(node.type), node.op
    match op:
        case Op.CONST:
            return literal(node.value, node.type)
        case Op.VAR:
            return _MEMBERS.get(node) or node.name
        case Op.EXTENT:
            return f"{node.buffer}.{extent_name(node.axis)}"
        case Op.INSIDE:
            return f"inside({node.buffer}, {args[0]}, {args[1]})"
        case Op.READ:
            return _read_text(node, args)
        case Op.SELECT:
            return f"({args[0]} ? {args[1]} : {args[2]})"
        case Op.CAST | Op.TRUNCATE:
            return f"{kind}({args[0]})"
        case Op.BITS:
            return f"bits_as<{kind}>({args[0]})"
        case Op.ASSUME:
            return args[0]
        case Op.NOT if node.type is BOOL:
            return f"!{args[0]}"
        case Op.DIV | Op.MOD if Guard.DIVISOR in node.guards:
            return f"{'divide' if op == Op.DIV else 'modulo'}({args[0]}, {args[1]})"
    if op in FUNCTIONS:
        return f"{FUNCTIONS[op]}({', '.join(args)})"
    last = node.args[-1]
    if last.is_const and last.type in (I64, U64) and I32.holds(last.value, last.value):
        args = [args[0], literal(last.value, I32)]  # the other operand widens it
    return _operator_text(node, mask_shift_count(node, args))


def _operator_text(node: Expr, args: list[str]) -> str:
    text = operation_text(node.op, args)
    is_promoted = node.type.bytes < 4 and node.op not in COMPARISONS
    return c_type(node.type) + text if is_promoted else text


def _read_text(node: Expr, args: list[str]) -> str:
    buffer, channel, border = node.buffer, node.channel, node.border
    x, y = args[:2]
    if border in LANDING:
        x = f"{LANDING[border]}({x}, {buffer}.columns())"
        y = f"{LANDING[border]}({y}, {buffer}.height)"
    text = element(buffer, x, y, channel)
    return (
        f"(inside({buffer}, {x}, {y}) ? {text} : {args[2]})" if border == Border.CONSTANT else text
    )
