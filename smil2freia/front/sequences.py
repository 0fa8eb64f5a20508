"""Translates operations on tuples, lists, ranges and the program's arguments."""

from __future__ import annotations

from collections.abc import Callable

from smil2freia.front import numbers
from smil2freia.front.context import Context
from smil2freia.front.values import NONE, Items, Range, Scalar, Value, describe, is_a, scalar
from smil2freia.ir.scalars import Type

MAX_ITEMS = 20_000
_ZERO = scalar(0)


def _int(context: Context, op: str, a: Scalar, b: Scalar) -> Scalar:
    """Apply an operator to two ints. Here "<" gives their minimum, and ">" their maximum."""
    result = (
        numbers.extreme(context, op, a, b)
        if op in ("<", ">")
        else numbers.arithmetic(context, op, a, b)
    )
    assert isinstance(result, Scalar)
    return result


def known_range(values: Range) -> range | None:
    parts = [each.known.value for each in (values.start, values.stop, values.step) if each.known]
    return range(*parts) if len(parts) == 3 and not values.is_argv else None


def items_of(context: Context, value: Value, what: str) -> list[Value]:
    value = context.usable(value)
    if isinstance(value, Items):
        return list(value.items)
    if is_a(value, Type.STR):
        require_few(context, len(letters := context.constant(value, what)))
        return [scalar(each) for each in letters]
    if not isinstance(value, Range):
        context.refuse(f"{what} must be a tuple, a list or a range, not {describe(value)}")
    found = constant_range(context, value, f"the length of {what}")
    require_few(context, len(found))
    return [scalar(each) for each in found]


def constant_range(context: Context, values: Range, what: str) -> range:
    """Return a range that must be known, cut off after one item too many."""
    parts = (context.constant(each, what) for each in (values.start, values.stop, values.step))
    return range(*parts)[: MAX_ITEMS + 1]


def require_few(context: Context, count: int) -> None:
    if count > MAX_ITEMS:
        context.refuse(f"a compiled list or unrolled loop has at most {MAX_ITEMS} items")


def length(context: Context, value: Value) -> Scalar:
    if isinstance(value, Items):
        return scalar(len(value.items))
    if isinstance(value, Scalar) and value.type is Type.STR:
        found = numbers.call("py_length", Type.INT, value, bounds=(0, 2**48))
        return scalar(len(value.known.value)) if value.known else found
    if not isinstance(value, Range):
        context.refuse(f"{describe(value)} has no length")
    if value.step.known and value.step.known.value == 1:
        return _int(context, ">", _int(context, "-", value.stop, value.start), _ZERO)
    steps = _int(context, "//", _int(context, "-", value.start, value.stop), value.step)
    return _int(context, ">", _int(context, "-", _ZERO, steps), _ZERO)


def member_at(context: Context, values: Range, number: Scalar) -> Scalar:
    """Return the item of a range that has this value, or the argument that has this index."""
    return (
        numbers.call("py_argument", Type.STR, number, line=context.line)
        if values.is_argv
        else number
    )


def _at_index(
    context: Context, count: int, index: Scalar, use: Callable[[int], Value | None]
) -> Value:
    """Call `use` with the index. One that is unknown becomes a binary search among all indices."""
    if index.known:
        if not -count <= index.known.value < count:
            context.refuse(f"the index {index.known.value} is out of range for {count} items")
        return use(index.known.value) or NONE
    context.prefer_unrolling()
    index = context.simple(index, "index")
    is_inside = numbers.both(
        numbers.compare(">=", index, scalar(-count)), numbers.compare("<", index, scalar(count))
    )
    context.require(
        is_inside if count else scalar(False), "IndexError", "the index is out of range"
    )
    position = (
        index
        if index.range[0] >= 0
        else context.simple(_int(context, "%", index, scalar(count)), "index")
    )

    def among(low: int, high: int) -> Value:
        if high - low == 1:
            return use(low) or NONE
        middle = (low + high) // 2
        is_low = numbers.compare("<", position, scalar(middle))
        return numbers.choose(
            context, is_low, lambda: among(low, middle), lambda: among(middle, high)
        )

    return among(0, count)


def item(context: Context, whole: Value, index: Scalar) -> Value:
    if isinstance(whole, Items):
        return _at_index(context, len(whole.items), index, whole.items.__getitem__)
    if not isinstance(whole, Range):
        return item(context, Items(tuple(items_of(context, whole, "what is indexed"))), index)
    if whole.is_argv and whole.start == _ZERO and getattr(whole.stop.expr, "name", "") == "argc":
        return member_at(context, whole, index)
    index, count = context.simple(index, "index"), context.simple(length(context, whole), "length")
    position = numbers.choice(
        numbers.compare("<", index, _ZERO), _int(context, "+", index, count), index
    )
    position = context.simple(position, "index")
    is_inside = numbers.both(
        numbers.compare(">=", position, _ZERO), numbers.compare("<", position, count)
    )
    context.require(is_inside, "IndexError", "the index is out of range")
    return member_at(
        context, whole, _int(context, "+", whole.start, _int(context, "*", position, whole.step))
    )


def sliced(context: Context, whole: Value, bounds: list[Value]) -> Value:
    parts = [
        None if e == NONE else context.constant(numbers.whole(context, e, "a slice"), "a slice")
        for e in bounds
    ]
    start, stop, step = parts
    if step == 0:
        context.refuse("a slice's step cannot be 0")
    if isinstance(whole, Range) and whole.is_argv and step in (None, 1) and (start or 0) >= 0:
        end = whole.stop
        if stop is not None:
            wanted = _int(context, "+", whole.stop if stop < 0 else whole.start, scalar(stop))
            end = _int(context, "<", wanted, end)
        return Range(_int(context, "+", whole.start, scalar(start or 0)), end, whole.step, True)
    if is_a(whole, Type.STR):
        return scalar(context.constant(whole, "a string that is sliced")[slice(*parts)])
    if not isinstance(whole, Items):
        context.refuse(f"this slice of {describe(whole)} cannot be compiled")
    return Items(whole.items[slice(*parts)], whole.is_list)


def unpacked(context: Context, value: Value, count: int) -> list[Value]:
    value = context.usable(value)
    if isinstance(value, Range) and value.is_argv:
        is_right = numbers.compare("==", length(context, value), scalar(count))
        context.require(is_right, "ValueError", f"expected {count} arguments to unpack")
        positions = [_int(context, "+", value.start, scalar(index)) for index in range(count)]
        return [member_at(context, value, each) for each in positions]
    items = items_of(context, value, "what is unpacked")
    if len(items) != count:
        context.refuse(f"{len(items)} values cannot be unpacked into {count}")
    return items


def change(context: Context, owner: Value, edit: Callable[[list[Value]], object]) -> None:
    """Let `edit` change a list's items in place."""
    contents = context.usable(owner)
    if not (isinstance(contents, Items) and contents.is_list):
        context.refuse(f"{describe(contents)} cannot be changed")
    ref, items = context.changeable(owner), list(contents.items)
    edit(items)
    require_few(context, len(items))
    context.state.values[ref] = Items(tuple(items), True)


def set_item(context: Context, owner: Value, index: Scalar, value: Value) -> None:
    held = context.held(value, "item")
    count = len(items_of(context, owner, "what is indexed"))
    _at_index(
        context, count, index, lambda at: change(context, owner, lambda e: e.__setitem__(at, held))
    )


def method(context: Context, owner: Value, name: str, arguments: list[Value]) -> Value:
    if name not in ("append", "extend") or len(arguments) != 1:
        context.refuse(f"`{name}` of a list or a tuple cannot be compiled")
    added = arguments if name == "append" else items_of(context, arguments[0], "what is added")
    held = [context.held(each, "item") for each in added]
    change(context, owner, lambda items: items.extend(held))
    return NONE


def backwards(context: Context, values: Range) -> Range:
    last_index = _int(context, "-", length(context, values), scalar(1))
    last = _int(context, "+", values.start, _int(context, "*", last_index, values.step))
    before = _int(context, "-", values.start, values.step)
    return Range(last, before, _int(context, "-", _ZERO, values.step), values.is_argv)
