"""Variables that hold numbers: their types, and what a store into one does.

A variable without a declared type has the one that all its values need. That shows only at the
later stores, so they note it in `Findings`, and the function is lowered again.
"""

from __future__ import annotations

from dataclasses import replace

from hisui.errors import SourceError
from hisui.front.bit_patterns import with_sign_bit
from hisui.front.context import Context
from hisui.front.overflow import StoreCheck, checked, fits, overflow_message
from hisui.front.values import (
    Numbers,
    Past,
    Slot,
    broadcast,
    common_type,
    convert_implicitly,
    converted,
    describe,
    operand_type,
)
from hisui.ir import statements as s
from hisui.ir.exprs import Expr, cast, const
from hisui.ir.ops import Op
from hisui.ir.types import BOOL, F64, I32, I64, INT, U64, Type
from vsoc.support.diagnostics import Span


def slot_for(context: Context, name: str, declared: Type | None, span: Span) -> Slot:
    return Slot(name, declared, (name, span, *(each.site for each in context.calls)))


def define(context: Context, slot: Slot, value: Numbers, span: Span) -> Numbers:
    """Make a variable that later statements may change, and give it its first value."""
    variable = declare(context, slot, value)
    items = for_store(context, variable, value, len(variable.items), span)
    store(context, variable, dict(enumerate(items)), span, is_first=True)
    return variable


def declare(context: Context, slot: Slot, like: Numbers) -> Numbers:
    """Make a variable without a value, for values like this and those that later stores need."""
    count = len(like.items) if like.is_pixel and not slot.declared else 0
    kind = slot.declared or (like.type if like.type is BOOL else operand_type(like.type))
    kind, count = context.findings.types.get(slot.site, (kind, count))
    is_hash = _is_int(kind) and slot.site in context.findings.hashes
    if _is_int(kind):  # it is held exactly, so that a sum can be tested at its end
        kind = I32 if is_hash else INT
    if count:
        items = context.channel_variables(slot.name, kind, count)
    else:
        items = (context.variable(slot.name, kind),)
    context.slots.update(dict.fromkeys(items, slot))
    past = context.findings.pasts.get(slot.site, Past.NONE)
    return Numbers(items, bool(count), is_variable=True, slot=slot, is_hash=is_hash, past=past)


def name_value(context: Context, slot: Slot, value: Numbers, span: Span) -> Numbers:
    """Return the value of a variable that never changes, which is a mere name for it."""
    kind = slot.declared or value.type
    is_hash = kind in (I32, INT) and (value.is_hash or slot.site in context.findings.hashes)
    items = convert_implicitly(value, kind, span) if slot.declared else value.items
    if is_hash:
        items = tuple(cast(I32, each) for each in items)
    elif slot.declared and kind.is_signed and not kind.is_real:
        items = checked(context, value, kind, f"'{slot.name}'", span)
    # Only a variable that never changes has bounds, and sizes are known by theirs.
    named = tuple(
        each
        if each.op == Op.VAR and each.type is I32 and each.low >= 0
        else context.temporary(each, slot.name)
        for each in items
    )
    context.slots.update(
        {new: slot for new, old in zip(named, items, strict=True) if new is not old}
    )
    is_pixel = value.is_pixel and not slot.declared
    is_lost = not slot.declared and value.quotient and value.quotient.is_fraction
    quotient = value.quotient if is_lost else None
    result = Numbers(
        named, is_pixel, slot=slot, is_hash=is_hash, quotient=quotient, past=value.past
    )
    if slot.declared or not kind.is_real:
        return result
    powers = tuple(context.temporary(each, slot.name) for each in value.powers)
    return replace(result, literal=value.literal, powers=powers)


def for_store(
    context: Context, variable: Numbers, value: Numbers, count: int, span: Span
) -> tuple[Expr, ...]:
    """Convert a value for that many of a variable's channels."""
    slot = variable.slot
    assert slot is not None
    if slot.declared:
        require_one_number(slot.name, value, span)
    elif _grow(context, variable, value):
        return (const(0, variable.type),) * count  # this lowering is thrown away
    if variable.type is INT and value.past not in variable.past:
        pasts = context.findings.pasts
        pasts[slot.site] = pasts.get(slot.site, Past.NONE) | value.past
        context.findings.are_new = True
    if slot.declared and not variable.is_hash:
        value = with_sign_bit(value, slot.declared, variable.items[0])
    if value.type is U64 and variable.type in (I64, INT):
        value = Numbers(checked(context, value, I64, f"'{slot.name}'", span))
    if value.type.is_real and slot.declared:
        convert_implicitly(value, slot.declared, span)
    items = convert_implicitly(value, variable.type, span)
    if variable.is_hash and slot.declared:
        items = tuple(cast(I32, cast(slot.declared, each)) for each in items)
    return broadcast(items, count, span)


def store(
    context: Context,
    variable: Numbers,
    channels: dict[int, Expr],
    span: Span,
    *,
    is_first: bool = False,
) -> None:
    """Write converted channels, given by index, and test that they fit a declared type."""
    targets = [variable.items[index] for index in channels]
    if is_first:
        context.out += map(s.Assign, targets, channels.values())
    else:
        context.assign(targets, channels.values())
    slot = variable.slot
    if slot and (kind := slot.declared) and variable.type is INT:
        (target,), (value,) = targets, channels.values()
        if not kind.holds(value.low, value.high):
            message = overflow_message(f"'{slot.name}'", kind)
            context.out.append(StoreCheck(fits(target, kind), message, span, (target,)))


def may_redeclare(old: Numbers, kind: Type | None) -> bool:
    """Tell whether a variable has the type with which it is declared again."""
    own = (old.slot.declared if old.slot else None) or (I32 if old.type is INT else old.type)
    return kind in (None, own)


def as_result(context: Context, value: Numbers) -> Numbers:
    """Return a value in the type in which it leaves the program.

    An `int` without a declaration leaves as a long, unless it is sure to fit.
    """
    if value.slot and value.slot.declared:
        return converted(value, value.slot.declared)
    if value.type is not INT:
        return value
    from hisui.analysis.value_ranges import ValueRanges

    uses = tuple(s.Assign(context.variable("result", INT), each) for each in value.items)
    ranges = ValueRanges.of_function(s.Function("", (), (), (*context.out, *uses)))
    is_short = all(ranges.variables[each.target].fits(I32) for each in uses)
    return converted(value, I32 if is_short else I64)


def require_one_number(name: str, value: Numbers, span: Span) -> None:
    if len(value.items) > 1:
        hint = f"leave its type out, as in {name} = 0; or pick a channel, as in p.R"
        raise SourceError(f"'{name}' is one number, but this is {describe(value)}", span, hint=hint)


def _is_int(kind: Type) -> bool:
    """Tell whether a type is `int`, or a shorter one with a sign."""
    return kind is INT or (kind.is_signed and not kind.is_real and kind.bytes <= I32.bytes)


def _grow(context: Context, variable: Numbers, value: Numbers) -> bool:
    """Note a value that needs another type or more channels, and tell whether this is one."""
    assert variable.slot is not None
    known, site = context.findings.types, variable.slot.site
    old = variable.type, len(variable.items) if variable.is_pixel else 0
    kind, count = known.get(site, old)
    if kind is not BOOL and (value.type.is_real or value.type is U64):
        if not kind.is_real:
            context.findings.integers.add(site)
        needs_double = value.powers and site in context.findings.integers
        kind = F64 if needs_double else common_type(Numbers((const(0, kind),)), value)
    if not count and len(value.items) > 1:
        count = len(value.items)
    if (kind, count) == old:
        return False
    known[site] = kind, count
    context.findings.are_new = True
    return True
