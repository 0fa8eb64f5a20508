"""The built-in functions of Python that can be compiled, and the methods of strings."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable
from functools import reduce
from typing import Any, NoReturn

from smil2freia.front import numbers, operators, sequences, text
from smil2freia.front.context import Context, Unreachable
from smil2freia.front.names import Stream
from smil2freia.front.state import as_real
from smil2freia.front.values import (
    FALSE,
    NONE,
    Items,
    Maybe,
    Mixed,
    Range,
    Scalar,
    Static,
    Value,
    describe,
    is_a,
    is_number,
    is_whole,
    scalar,
)
from smil2freia.ir.scalars import Type, is_constant
from smil2freia.ir.statements import Exit, Print

_ZERO = scalar(0)


def _number(context: Context, given: Value, name: str) -> numbers.Number:
    value = context.usable(given)
    if not (isinstance(value, Scalar | Mixed) and is_number(value)):
        context.refuse(f"{name}() needs a number, not {describe(value)}")
    return value


def _folded(function: Callable[..., Any], *values: Value) -> Scalar | None:
    """Call the function now. Return None if an argument is unknown, or if the program must stop."""
    known = [each.known.value for each in values if isinstance(each, Scalar) and each.known]
    try:
        result = function(*known) if len(known) == len(values) else None
    except (ValueError, OverflowError):
        return None
    return scalar(result) if is_constant(result) and numbers.fits(result) else None


def _int(context: Context, x: Value = _ZERO, /) -> Scalar:
    x = context.usable(x)
    if isinstance(x, Scalar) and x.type is Type.STR:
        return _folded(int, x) or numbers.call("py_parse_int", Type.INT, x, line=context.line)
    return numbers.truncated(context, _number(context, x, "int"))


def _float(context: Context, x: Value = _ZERO, /) -> Scalar:
    x = context.usable(x)
    if isinstance(x, Scalar) and x.type is Type.STR:
        return _folded(float, x) or numbers.call("py_parse_float", Type.FLOAT, x, line=context.line)
    return as_real(_number(context, x, "float"))


def _bool(context: Context, x: Value = FALSE, /) -> Scalar:
    return operators.truth(context, x)


def _str(context: Context, x: Value | None = None, /) -> Scalar:
    return text.composed(context, text.shown(context, x) if x else ())


def _repr(context: Context, x: Value, /) -> Scalar:
    return text.composed(context, text.shown(context, x, "r"))


def _format(context: Context, x: Value, spec: Value | None = None, /) -> Scalar:
    return text.composed(
        context, text.formatted(context, x, context.constant(spec, "a format") if spec else "")
    )


def _abs(context: Context, x: Value, /) -> Value:
    value = _number(context, x, "abs")
    if isinstance(value, Scalar) and is_whole(value):
        value = context.simple(numbers.as_int(value))
        result = numbers.extreme(context, ">", value, numbers.negative(context, value))
        return (
            result
            if value.known
            else Scalar(
                operators.as_scalar(result).expr,
                bounds=(0, min(max(map(abs, value.range)), 2**63 - 1)),
            )
        )
    real = as_real(value)
    bounds = real.bounds and (0.0, max(map(abs, real.bounds)))
    size = _folded(abs, real) or numbers.call("fabs", Type.FLOAT, real, bounds=bounds)
    return Mixed(size, value.is_int) if isinstance(value, Mixed) else size


def _round(context: Context, number: Value, ndigits: Value = NONE) -> Value:
    value = _number(context, number, "round")
    digits = None if ndigits == NONE else numbers.whole(context, context.usable(ndigits), "ndigits")
    is_quick = not digits or digits.range[0] > -1000  # Python would compute 10 ** -ndigits
    if is_quick and (folded := _folded(round, value, *([digits] if digits else []))):
        return folded
    if digits and not is_a(value, Type.FLOAT):
        digits = numbers.within(context, digits, 0, 2**63 - 1, "ndigits of a compiled round()")
    if isinstance(value, Scalar) and is_whole(value):
        return numbers.as_int(value)
    real = as_real(value)
    bounds = real.bounds and (real.bounds[0] - 1, real.bounds[1] + 1)
    if digits is None:
        return numbers.truncated(context, numbers.call("rint", Type.FLOAT, real, bounds=bounds))
    result = numbers.call("py_round_to", Type.FLOAT, real, digits, line=context.line, bounds=bounds)
    return Mixed(result, value.is_int) if isinstance(value, Mixed) else result


def _extreme(name: str, op: str) -> Callable[..., Value]:
    def find(context: Context, first: Value, /, *others: Value) -> Value:
        given = (
            [first, *others]
            if others
            else sequences.items_of(context, first, f"what {name}() takes")
        )
        if not given:
            context.refuse(f"{name}() needs at least one number")
        values = [_number(context, each, name) for each in given]
        return reduce(lambda a, b: numbers.extreme(context, op, a, b), values)

    return find


def _sum(context: Context, items: Value, /, start: Value = _ZERO) -> Value:
    terms = sequences.items_of(context, items, "what sum() takes")
    if sum(not is_whole(each) for each in (start, *terms)) > 2 and sys.version_info >= (3, 12):
        context.refuse(
            "sum() of floats cannot be compiled: Python compensates its rounding", "use +"
        )
    return reduce(
        lambda a, b: context.held(operators.binary(context, "+", a, b), "total"), terms, start
    )


def _len(context: Context, x: Value, /) -> Scalar:
    return sequences.length(context, context.usable(x))


def _pow(context: Context, base: Value, exp: Value) -> Value:
    return operators.binary(context, "**", base, exp)


def _divmod(context: Context, a: Value, b: Value, /) -> Items:
    x, y = (context.frozen(_number(context, each, "divmod"), "value") for each in (a, b))
    return Items(tuple(numbers.arithmetic(context, op, x, y) for op in ("//", "%")))


def _range(
    context: Context, first: Value, second: Value | None = None, third: Value | None = None, /
) -> Range:
    given = (first, second, third or scalar(1)) if second else (_ZERO, first, scalar(1))
    start, stop, step = (
        numbers.whole(context, context.usable(each), "a bound of range()") for each in given
    )
    step = context.simple(step, "step")
    context.require(numbers.compare("!=", step, _ZERO), "ValueError", "the step of range() is 0")
    return Range(start, stop, step)


def _sequence(is_list: bool) -> Callable[..., Items]:
    def make(context: Context, items: Value | None = None, /) -> Items:
        return Items(
            tuple(sequences.items_of(context, items, "the sequence") if items else ()), is_list
        )

    return make


def _print(
    context: Context,
    *values: Value,
    sep: Value = NONE,
    end: Value = NONE,
    file: Value = NONE,
    flush: Value = FALSE,
) -> Value:
    if file != NONE and not (isinstance(file, Static) and isinstance(file.thing, Stream)):
        context.refuse("a compiled print() writes to sys.stdout or sys.stderr")
    if not all(each == NONE or is_a(each, Type.STR) for each in (sep, end)):
        context.refuse("`sep` and `end` must be strings")
    between = (" ",) if sep == NONE else text.shown(context, context.frozen(sep, "sep"))
    pieces = text.separated(between, (text.shown(context, each) for each in values))
    pieces += ("\n",) if end == NONE else text.shown(context, end)
    stream = file.thing.number if isinstance(file, Static) and file.thing else 1
    context.emit(Print(text.joined(pieces), stream, flushes=flush != FALSE))
    return NONE


def leave(context: Context, status: Value = NONE, /) -> NoReturn:
    """Translate `sys.exit(status)`."""
    if isinstance(status, Maybe):
        inner = status.value
        context.branch(status.is_present, lambda: leave(context, inner), lambda: leave(context))
    status = context.usable(status)
    if status != NONE and not is_whole(status):
        _print(context, status, file=Static(Stream(2)))
        status = scalar(1)
    context.emit(
        Exit(numbers.whole(context, _ZERO if status == NONE else status, "the status").expr)
    )
    raise Unreachable


FUNCTIONS: dict[Any, Callable[..., Value]] = {
    int: _int,
    float: _float,
    bool: _bool,
    str: _str,
    repr: _repr,
    format: _format,
    abs: _abs,
    round: _round,
    min: _extreme("min", "<"),
    max: _extreme("max", ">"),
    sum: _sum,
    pow: _pow,
    divmod: _divmod,
    len: _len,
    range: _range,
    print: _print,
    sys.exit: leave,
    list: _sequence(True),
    tuple: _sequence(False),
}
_SIGNATURES = {thing: inspect.signature(function) for thing, function in FUNCTIONS.items()}


def call(context: Context, thing: Any, arguments: list[Value], keywords: dict[str, Value]) -> Value:
    try:
        _SIGNATURES[thing].bind(context, *arguments, **keywords)
    except TypeError as error:
        context.refuse(f"this call of {thing.__name__}() cannot be compiled: {error}")
    return FUNCTIONS[thing](context, *arguments, **keywords)


def _longest_result(method: str, owner: str, *arguments: Any) -> int:
    """Return how long a string method's result can be, without calling it."""
    match method, arguments:
        case "center" | "ljust" | "rjust" | "zfill", [int(width), *_]:
            return width
        case "expandtabs", [int(width)]:
            return len(owner) + owner.count("\t") * width
        case "replace", [str(old), str(new), *_]:
            return len(owner) + owner.count(old) * (len(new) - len(old))
    return len(owner)


def string_method(
    context: Context, owner: Scalar, name: str, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    if name == "format":
        template = context.constant(owner, "a format string")
        # A field may be unused, or used twice.
        held = [context.frozen(each, "value") for each in arguments]
        return text.composed(context, text.by_braces(context, template, held, keywords))
    given = [context.usable(each) for each in arguments]
    if name == "join" and len(given) == 1 and not keywords:
        parts = [
            context.usable(each) for each in sequences.items_of(context, given[0], "what is joined")
        ]
        if not all(is_a(each, Type.STR) for each in parts):
            context.refuse("join() needs strings")
        between = text.shown(context, context.frozen(owner, "separator"))
        pieces = text.separated(between, (text.shown(context, each) for each in parts))
        return text.composed(context, pieces)
    if name in ("startswith", "endswith") and len(given) == 1 and is_a(given[0], Type.STR):
        function = "py_starts_with" if name == "startswith" else "py_ends_with"
        found = numbers.call(function, Type.BOOL, owner, operators.as_scalar(given[0]))
        return _folded(getattr(str, name), owner, given[0]) or found
    if name.startswith("_") or not hasattr(str, name) or name == "encode" or keywords:
        context.refuse(f"a string has no method `{name}` that can be compiled")
    known = [context.constant(each, f"a string for {name}()") for each in (owner, *given)]
    text.require_short(context, _longest_result(name, *known))
    try:
        result = getattr(str, name)(*known)
    except (TypeError, ValueError, OverflowError, MemoryError) as error:
        context.refuse(f"{name}(): {error}")
    if isinstance(result, list | tuple):
        sequences.require_few(context, len(result))
        return Items(tuple(map(scalar, result)), isinstance(result, list))
    return scalar(result) if is_constant(result) else context.refuse(f"{name}() cannot be compiled")
