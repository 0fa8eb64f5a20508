"""The tests that an exact integer fits the type that holds it.

Within a loop, a variable from outside it is held exactly and tested once, after the loop. So is an
array of int32 that a block only adds to. That keeps sums parallel, and gives every target and
number of threads the same error.
"""

from __future__ import annotations

from dataclasses import field, replace

from hisui.front.bit_patterns import with_sign_bit
from hisui.front.context import Context
from hisui.front.hashes import is_hash_update
from hisui.front.values import Numbers, convert_implicitly, promoted, type_name
from hisui.ir import statements as s
from hisui.ir.exprs import (
    MAX_EXTENT,
    ZERO,
    Buffer,
    Expr,
    Name,
    cast,
    convert,
    extents,
    make,
    names_in,
    read,
)
from hisui.ir.ops import COMMUTATIVE, Border, Op
from hisui.ir.rename import plain_name
from hisui.ir.types import F16, F64, I32, I64, INT, Type
from vsoc.support.diagnostics import Span
from vsoc.support.records import record

_PARALLEL_AXES = 3  # the most that a stage has


@record
class StoreCheck(s.Check):
    """Tests the variable in `numbers`, which has just been stored to."""


@record
class SumCheck(s.Check):
    """Tests the element to which the next scatter into the buffer adds the term."""

    buffer: Buffer = field(kw_only=True)
    term: Expr = field(kw_only=True)


def fits(value: Expr, kind: Type) -> Expr:
    low, high = max(kind.low, value.type.low), min(kind.high, value.type.high)
    return (value >= low) & (value <= high)


def overflow_message(what: str, kind: Type) -> str:
    remedy = f"cast to ({kind.name}) if it should wrap"
    remedy = remedy if kind is I64 else f"use (long), or {remedy}"
    shown = "is too large for" if kind is I64 else "would be {0}, which does not fit"
    return f"{what} {shown} ({type_name(kind)}): {remedy}"


def checked(
    context: Context, value: Numbers, kind: Type, what: str, span: Span
) -> tuple[Expr, ...]:
    """Convert a value without a cast, and test that an integer fits."""
    value = with_sign_bit(value, kind)
    items = convert_implicitly(value, kind, span)
    for each in value.items if not kind.is_real else ():
        if not kind.holds(each.low, each.high):
            context.check(fits(each, kind), overflow_message(what, kind), span, cast(I64, each))
    return items


def as_element(
    context: Context, value: Numbers, kind: Type, name: str, span: Span
) -> tuple[Expr, ...]:
    """Convert a value for an array. It must fit an int or a long; other types act as pixels."""
    if kind in (I32, I64) or kind.is_real:
        wide = F64 if value.type is F64 and kind is F16 else promoted(kind)  # to round only once
        items = checked(context, value, wide, f"an element of '{name}'", span)
    else:
        items = value.powers or value.items
    return tuple(convert(Op.SAT, kind, each) for each in items)


def updated_element(context: Context, old: Expr, value: Numbers, name: str, span: Span) -> Expr:
    """Convert an element's new value. An update by one operation keeps that form."""
    (new,) = value.items
    is_of_ints = old.type is I32 and old.op is Op.READ
    if is_of_ints and new.type in (INT, I64) and is_hash_update(old, new, bool(context.block)):
        return cast(I32, new)
    if not is_of_ints or new.type is not INT:
        return as_element(context, value, old.type, name, span)[0]
    exact_old = cast(INT, old)
    is_update = new.op in COMMUTATIVE and exact_old in new.args
    if not (is_update or (new.op is Op.SUB and new.args[0] is exact_old)):
        return as_element(context, value, I32, name, span)[0]
    term = new.args[new.args[0] is exact_old]
    if new.op not in (Op.ADD, Op.SUB):
        joined = replace(value, items=(term,))
        return make(new.op, old, *as_element(context, joined, I32, name, span))
    message = overflow_message(f"an element of '{name}'", I32)
    term = -term if new.op is Op.SUB else term
    context.out.append(
        SumCheck(fits(new, I32), message, span, (new,), buffer=old.buffer, term=term)
    )
    return old + cast(I32, term)


# ---- Testing once, after the loop ----


def defer_checks(body: s.Body, context: Context) -> s.Body:
    """Move the tests of sums out of their loops, and make all tests plain checks."""
    if not any(isinstance(each, StoreCheck | SumCheck) for each in s.walk(body)):
        return body

    def plain(each: s.Statement) -> s.Body:
        if isinstance(each, StoreCheck | SumCheck):
            return (s.Check(each.condition, each.message, each.span, each.numbers),)
        return (each,)

    body = s.transform(_after_loops(body, set()), lambda each: _with_tallies(each, context))
    return s.transform(body, plain)


def _after_loops(body: s.Body, outer: set[Name]) -> s.Body:
    """`outer` has the variables that got a value before this body."""
    result: list[s.Statement] = []
    known = set(outer)
    for each in body:
        late: dict[Name, s.Statement] = {}
        if isinstance(each, s.For | s.Loop | s.Stage):
            checks = [e for e in each.descendants if isinstance(e, StoreCheck)]
            moved = {e for e in checks if e.numbers[0] in known}
            for check in (e for e in checks if e in moved):
                late.setdefault(check.numbers[0], check)
            each = _without(each, moved) if moved else each
        result += [s.with_bodies(each, lambda part: _after_loops(part, known)), *late.values()]
        known.update(each.writes())
    return tuple(result)


def _without(statement: s.Statement, unwanted: set[StoreCheck]) -> s.Statement:
    return s.transform([statement], lambda each: () if each in unwanted else (each,))[0]


def _with_tallies(stage: s.Statement, context: Context) -> s.Body:
    """Let a stage add up exact tallies in place of its arrays of int32, which then take them."""
    if not isinstance(stage, s.Stage):
        return (stage,)
    before: list[s.Statement] = []
    after: list[s.Statement] = []
    checks = {e.buffer: e for e in reversed(stage.descendants) if isinstance(e, SumCheck)}
    for array, check in checks.items():
        uses = [each for each in stage.descendants if array in each.reads()]
        pairs = dict(zip(uses[1::2], uses[::2], strict=False))
        if array not in stage.arrays or len(uses) % 2 or not all(map(_is_sum, pairs.items())):
            continue
        tally = replace(context.buffer_like(plain_name(array), array), type=INT)
        stage = _redirected(stage, pairs, array, tally)
        is_large = any(getattr(each, "may_be_large", False) for each in pairs)
        before.append(s.Allocate(tally, extents(array), zero=True))
        after.append(_add_tally(context, array, tally, check, in_parallel=is_large))
    return *before, stage, *after


def _is_sum(pair: tuple[s.Statement, s.Statement]) -> bool:
    """Tell whether a scatter and the check before it add a term that does not read the array."""
    scatter, check = pair
    return (
        isinstance(check, SumCheck)
        and isinstance(scatter, s.Scatter)
        and check.buffer not in names_in([check.term])
    )


def _redirected(
    stage: s.Stage, checks: dict[s.Statement, s.Statement], array: Buffer, tally: Buffer
) -> s.Stage:
    def rule(each: s.Statement) -> s.Body:
        check = checks.get(each)
        if isinstance(each, s.Scatter) and isinstance(check, SumCheck):
            return (replace(each, buffer=tally, values=(check.term,)),)
        return () if isinstance(each, SumCheck) and each.buffer == array else (each,)

    arrays = stage.arrays - {array} | {tally}
    return replace(stage, body=s.transform(stage.body, rule), arrays=arrays)


def _add_tally(
    context: Context, array: Buffer, tally: Buffer, check: SumCheck, *, in_parallel: bool
) -> s.Statement:
    at = tuple(context.variable("i", I32, (0, MAX_EXTENT)) for _ in range(array.rank))
    total = cast(INT, read(array, at, 0, Border.INSIDE)) + read(tally, at, 0, Border.INSIDE)
    body: s.Body = (
        s.Check(fits(total, I32), check.message, check.span, (total,)),
        s.Store(array, at, (cast(I32, total),), is_inside=True),
    )
    sizes, inner = extents(array), _PARALLEL_AXES if in_parallel else 0
    if inner:
        body = (s.Stage(at[:inner], s.whole(sizes[:inner]), body, span=check.span),)
    for index, size in zip(at[inner:], sizes[inner:], strict=True):
        body = (s.For(index, ZERO, size, body),)
    return body[0]
