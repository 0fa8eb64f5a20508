"""Translates Python's operators, on values of any type."""

from __future__ import annotations

from smil2freia.front import elements, images, numbers, pictures, sequences, text
from smil2freia.front.context import Context
from smil2freia.front.values import (
    FALSE,
    NONE,
    TRUE,
    Items,
    Maybe,
    Mixed,
    Picture,
    Range,
    Ref,
    Scalar,
    Static,
    Value,
    describe,
    is_a,
    is_number,
    is_whole,
    scalar,
)
from smil2freia.ir.graph import apply
from smil2freia.ir.scalars import Type


def truth(context: Context, value: Value) -> Scalar:
    if isinstance(value, Maybe):
        inner = value.value
        return as_scalar(
            numbers.choose(context, value.is_present, lambda: truth(context, inner), lambda: FALSE)
        )
    value = context.usable(value)
    if isinstance(value, Scalar) and value.type is Type.BOOL:
        return value
    if isinstance(value, Scalar | Mixed):
        return numbers.compare("!=", value, scalar("" if is_a(value, Type.STR) else 0))
    if isinstance(value, Items | Range):
        return truth(context, sequences.length(context, value))
    return images.truth(context, value) if isinstance(value, Picture) else scalar(value != NONE)


def as_scalar(value: Value) -> Scalar:
    assert isinstance(value, Scalar)
    return value


def unary(context: Context, op: str, operand: Value) -> Value:
    value = context.usable(operand)
    if isinstance(value, Picture) and op != "+":
        return pictures.pending(context, apply("not", value.node), value)
    if not (isinstance(value, Scalar | Mixed) and is_number(value)):
        context.refuse(f"`{op}` cannot take {describe(value)}")
    if op == "~":
        return numbers.arithmetic(
            context, "-", scalar(-1), numbers.whole(context, value, "its operand")
        )
    if op == "-":
        return numbers.negative(context, value)
    return numbers.as_int(value) if isinstance(value, Scalar) and is_whole(value) else value


def binary(
    context: Context, op: str, left: Value, right: Value, *, in_place: bool = False
) -> Value:
    a = context.usable(left)
    if op == "%" and is_a(a, Type.STR):
        return text.composed(
            context, text.by_percent(context, context.constant(a, "a format string"), right)
        )
    b = context.usable(right)
    if isinstance(a, Picture) or isinstance(b, Picture):
        return images.operator(context, op, a, b, in_place=in_place)
    if (
        isinstance(a, Scalar | Mixed)
        and isinstance(b, Scalar | Mixed)
        and is_number(a)
        and is_number(b)
    ):
        return numbers.arithmetic(context, op, a, b)
    if op == "+" and is_a(a, Type.STR) and is_a(b, Type.STR):
        return text.composed(context, (*text.shown(context, a), *text.shown(context, b)))
    if op == "|" and (pairs := elements.pairs_of(context, Items((a, b)))):
        return Static(pairs)
    if op == "+" and in_place and isinstance(a, Items) and a.is_list:
        sequences.method(context, left, "extend", [b])
        return left
    if op == "+" and isinstance(a, Items) and isinstance(b, Items) and a.is_list == b.is_list:
        sequences.require_few(context, a.weight + b.weight)
        return Items(a.items + b.items, a.is_list)
    for whole, times in ((a, b), (b, a)) if op == "*" else ():
        is_changed = in_place and isinstance(whole, Items) and whole.is_list
        if (
            is_whole(times)
            and (isinstance(whole, Items) or is_a(whole, Type.STR))
            and not is_changed
        ):
            count = context.constant(times, "the number of repetitions")
            if isinstance(whole, Items):
                sequences.require_few(context, count * whole.weight)
                return Items(context.frozen(whole, "item").items * count, whole.is_list)
            part = context.constant(whole, "a repeated string")
            text.require_short(context, count * len(part))
            return scalar(part * count)
    context.refuse(f"`{op}` cannot take {describe(a)} and {describe(b)}")


def _is_none(value: Value) -> Scalar:
    return numbers.negation(value.is_present) if isinstance(value, Maybe) else scalar(value == NONE)


def _are_same(context: Context, a: Value, b: Value) -> Scalar:
    if isinstance(a, Picture) and isinstance(b, Picture):
        first, second = a.node.var, b.node.var
        if not (first and second and pictures.may_alias(context, first, second)):
            return FALSE
        if first is second:
            return TRUE
    elif is_a(a, Type.BOOL) and is_a(b, Type.BOOL):
        return numbers.compare("==", as_scalar(a), as_scalar(b))
    elif isinstance(a, Ref) and isinstance(b, Ref) and not {a, b} & context.state.uncertain:
        return scalar(a is b)
    context.refuse("this `is` cannot be compiled", "it can compare with None")


def _all_equal(context: Context, a: Items, b: Items) -> Scalar:
    if a.is_list != b.is_list or len(a.items) != len(b.items):
        return FALSE
    if any(isinstance(each, Picture) for each in (*a.items, *b.items)):
        context.refuse("tuples and lists of images cannot be compared")
    pairs = zip(a.items, b.items, strict=True)
    return numbers.both(*(as_scalar(compare(context, "==", *pair)) for pair in pairs))


def _contains(context: Context, whole: Value, wanted: Value) -> Scalar:
    if (
        isinstance(whole, Scalar)
        and isinstance(wanted, Scalar)
        and whole.type is wanted.type is Type.STR
    ):
        if whole.known and wanted.known:
            return scalar(wanted.known.value in whole.known.value)
        return numbers.call("py_contains", Type.BOOL, whole, wanted)
    wanted = Items((context.frozen(wanted, "wanted"),))
    if isinstance(whole, Range) and whole.is_argv and is_a(wanted.items[0], Type.STR):
        return numbers.call(
            "py_has_argument", Type.BOOL, whole.start, whole.stop, as_scalar(wanted.items[0])
        )
    result = FALSE
    for each in sequences.items_of(context, whole, "what `in` searches"):
        result = numbers.either(result, _all_equal(context, wanted, Items((each,))))
    return result


def compare(context: Context, op: str, left: Value, right: Value) -> Value:
    if op in ("is not", "not in"):
        return numbers.negation(
            as_scalar(compare(context, op.replace("not", "").strip(), left, right))
        )
    if NONE in (left, right) and op in ("is", "==", "!="):
        result = _is_none(right if left == NONE else left)
        return numbers.negation(result) if op == "!=" else result
    if op == "is":
        return _are_same(context, left, right)
    inner = [each.value if isinstance(each, Maybe) else each for each in (left, right)]
    is_optional = isinstance(left, Maybe) or isinstance(right, Maybe)
    has_image = any(isinstance(each, Picture) for each in inner)
    gives_image = has_image and all(isinstance(e, Picture) or is_number(e) for e in inner)
    if op in ("==", "!=") and is_optional and not gives_image:
        return holds(context, op, left, right)
    a, b = context.usable(left), context.usable(right)
    if op == "in":
        return _contains(context, b, a)
    if isinstance(a, Picture) or isinstance(b, Picture):
        return images.operator(context, op, a, b)
    if isinstance(a, Scalar | Mixed) and isinstance(b, Scalar | Mixed):
        if is_number(a) == is_number(b):
            return numbers.compare(op, a, b)
        if op in ("==", "!="):
            return scalar(op == "!=")
    if op in ("==", "!=") and isinstance(a, Items) and isinstance(b, Items):
        return (
            _all_equal(context, a, b) if op == "==" else numbers.negation(_all_equal(context, a, b))
        )
    context.refuse(f"`{op}` cannot compare {describe(a)} and {describe(b)}")


def holds(context: Context, op: str, left: Value, right: Value) -> Scalar:
    """Translate a comparison as a condition, where an image and None give the same type."""
    optional, other = (left, right) if isinstance(left, Maybe) else (right, left)
    if op not in ("==", "!=") or not isinstance(optional, Maybe):
        return truth(context, compare(context, op, left, right))
    return as_scalar(
        numbers.choose(
            context,
            optional.is_present,
            lambda: holds(context, op, optional.value, other),
            lambda: holds(context, op, NONE, other),
        )
    )
