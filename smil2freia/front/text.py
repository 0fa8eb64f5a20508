"""Python's three ways of formatting, as pieces of text and fields."""

from __future__ import annotations

import re
import string
from collections.abc import Iterable

from smil2freia.front import numbers
from smil2freia.front.context import Context
from smil2freia.front.state import as_real
from smil2freia.front.values import (
    NONE,
    Items,
    Maybe,
    Mixed,
    Scalar,
    Value,
    describe,
    is_number,
    is_whole,
    scalar,
)
from smil2freia.ir.scalars import Const, Op, Type, Var
from smil2freia.ir.statements import Compose, Field, Pieces

_MAX_PLACES = 10_000
_MAX_CHARACTERS = 1 << 20
_SPEC = re.compile(
    r"(?:.?[<>=^])?[-+ ]?(#?)0?(\d*)[,_]?(?:\.(\d+))?([sdboxXeEfFgG%]?)", re.S | re.A
)
_CONVERSION = re.compile(r"%([-+ #0]*)(\d*)(?:\.(\d*))?[hlL]?(.?)", re.S | re.A)
_SAMPLES = {Type.INT: 0, Type.FLOAT: 0.0, Type.STR: ""}


def literal(context: Context, text: str) -> str:
    if any(each == "\0" or "\ud800" <= each <= "\udfff" for each in text):
        context.refuse("a compiled string cannot hold a null character or a lone surrogate")
    return text


def require_short(context: Context, length: int) -> None:
    if length > _MAX_CHARACTERS:
        context.refuse(f"a constant string has at most {_MAX_CHARACTERS:,} characters")


def joined(pieces: Iterable[str | Field]) -> Pieces:
    """Merge the constant pieces that are next to each other, and drop the empty ones."""
    result: list[str | Field] = []
    for piece in pieces:
        if isinstance(piece, str) and result and isinstance(result[-1], str):
            result[-1] += piece
        elif piece:
            result.append(piece)
    return tuple(result)


def separated(separator: Pieces, parts: Iterable[Pieces]) -> Pieces:
    """Return the pieces of all parts, with the separator between each two."""
    pieces: list[str | Field] = []
    for index, part in enumerate(parts):
        if index > 0:
            pieces += separator
        pieces += part
    return tuple(pieces)


def composed(context: Context, pieces: Iterable[str | Field]) -> Scalar:
    """Return the string that the pieces make."""
    pieces = list(pieces)
    require_short(context, sum(len(each) for each in pieces if isinstance(each, str)))
    match joined(pieces):
        case ():
            return scalar("")
        case (str(text),):
            return scalar(text)
        case (Field(value, ""),) if value.type is Type.STR:
            return Scalar(value)
        case parts:
            context.emit(Compose(target := Var("text", Type.STR), parts))
            return Scalar(target)


def shown(context: Context, value: Value, conversion: str = "s") -> Pieces:
    """Return the pieces of `str(value)` for the conversion "s", and of `repr(value)` for "r"."""
    if isinstance(value, Maybe):
        inner = value.value
        text = context.branch(
            value.is_present,
            lambda: composed(context, shown(context, inner, conversion)),
            lambda: scalar("None"),
        )
        return shown(context, text)
    value = context.usable(value)
    if value == NONE:
        return ("None",)
    if isinstance(value, Items):
        items = separated((", ",), (shown(context, each, "r") for each in value.items))
        end = "]" if value.is_list else ",)" if len(value.items) == 1 else ")"
        return ("[" if value.is_list else "(", *items, end)
    if conversion != "s" and isinstance(value, Scalar) and value.type is Type.STR:
        if isinstance(value.expr, Op) and value.expr.name == "type_name":
            return ("'", Field(value.expr), "'")
        text = context.constant(value, "a string that is shown with its quotes")
        return ((ascii if conversion == "a" else repr)(text),)
    if not isinstance(value, Scalar | Mixed):
        context.refuse(f"{describe(value)} cannot be shown as text in a compiled script")
    return formatted(context, value, "")


def formatted(context: Context, value: Value, spec: str) -> Pieces:
    """Return the pieces of `format(value, spec)`."""
    if not spec and not isinstance(value, Scalar | Mixed):
        return shown(context, value)
    value = context.usable(value)
    if isinstance(value, Mixed):
        return _either(context, context.frozen(value, "value"), spec)
    if not isinstance(value, Scalar):
        context.refuse(f"{describe(value)} cannot take the format '{spec}'")
    if value.type is Type.BOOL and spec:
        value = numbers.as_int(value)
    match = _SPEC.fullmatch(spec)
    if any(float(digits) > _MAX_PLACES for digits in re.findall(r"\d+", spec)):
        context.refuse(f"a format's width and precision are at most {_MAX_PLACES}")
    try:
        text = format(value.known.value if value.known else _SAMPLES.get(value.type, ""), spec)
    except (ValueError, OverflowError) as error:
        context.refuse(f"the format '{spec}' does not suit {describe(value)}: {error}")
    if value.known and (context.optimising or isinstance(value.expr, Const) or not match):
        return (literal(context, text),)
    if match and is_whole(value) and match[4] and match[4] in "eEfFgG%":
        value = as_real(value)
    if not match or (match[1] and value.type is Type.FLOAT):
        context.refuse(f"the format '{spec}' cannot be compiled")
    if value.type is Type.FLOAT and spec and not value.bounds:
        value = numbers.call("py_printable", Type.FLOAT, value)
    return (Field(value.expr, spec),)


def _either(context: Context, value: Mixed, spec: str) -> Pieces:
    if spec[-1:] and spec[-1] in "eEfFgG%":
        return formatted(context, value.real, spec)
    if spec[-1:] and spec[-1] in "dboxX":
        return formatted(context, numbers.whole(context, value, "the formatted value"), spec)
    text = context.branch(
        value.is_int,
        lambda: composed(context, formatted(context, numbers.truncated(context, value), spec)),
        lambda: composed(context, formatted(context, value.real, spec)),
    )
    return shown(context, text)


def field(context: Context, value: Value, conversion: str | None, spec: str) -> Pieces:
    """Return the pieces of the field `{value!conversion:spec}`."""
    if conversion and not spec:
        return shown(context, value, conversion)
    if conversion:
        value = composed(context, shown(context, value, conversion))
    return formatted(context, value, spec)


def by_percent(context: Context, template: str, given: Value) -> Pieces:
    """Return the pieces of `template % given`."""
    values = list(given.items) if isinstance(given, Items) and not given.is_list else [given]
    pieces: list[str | Field] = []
    end = 0
    for match in _CONVERSION.finditer(template):
        pieces.append(template[end : match.start()])
        end = match.end()
        if match[0] == "%%":
            pieces.append("%")
        elif not values:
            context.refuse("there are not enough values for the format string")
        else:
            pieces += _converted(context, match, values.pop(0))
    if values:
        context.refuse("there are more values than the format string takes")
    return (*pieces, template[end:])


def _converted(context: Context, match: re.Match[str], value: Value) -> Pieces:
    flags, width, digits, kind = match.groups()
    precision = "" if digits is None else f".{digits or 0}"
    if kind in ("s", "r", "a"):
        align = ("<" if "-" in flags else ">") if width else ""
        return field(context, value, kind, align + width + precision)
    is_int = kind in ("d", "i", "u", "x", "X", "o")
    if not (is_int or kind in ("e", "E", "f", "F", "g", "G")) or (is_int and precision):
        context.refuse(f"the format '{match[0]}' cannot be compiled")
    number = context.usable(value)
    if not (isinstance(number, Scalar | Mixed) and is_number(number)):
        context.refuse(f"'{match[0]}' needs a number, not {describe(number)}")
    if kind in "diu":
        number, kind = numbers.truncated(context, number), "d"
    sign = "+" if "+" in flags else " " if " " in flags else ""
    zero = "0" if "0" in flags and "-" not in flags else ""
    align = "<" if "-" in flags else ""
    alternate = "#" if "#" in flags else ""
    spec = align + sign + alternate + zero + width + precision + kind
    return formatted(context, number, spec)


def by_braces(
    context: Context, template: str, values: list[Value], named: dict[str, Value]
) -> Pieces:
    """Return the pieces of `template.format(*values, **named)`."""
    automatic = iter(range(len(template)))

    def pieces_of(text: str) -> Pieces:
        pieces: list[str | Field] = []
        for before, name, spec, conversion in string.Formatter().parse(text):
            pieces.append(before)
            if name is None:
                continue
            name = name or str(next(automatic))
            value = dict(enumerate(values)).get(int(name)) if name.isdecimal() else named.get(name)
            if value is None or conversion not in (None, "s", "r", "a"):
                context.refuse(
                    f"the format string's field '{name}' has no value that can be compiled"
                )
            inner = context.constant(composed(context, pieces_of(spec or "")), "a format")
            pieces += field(context, value, conversion, inner)
        return tuple(pieces)

    try:
        return pieces_of(template)
    except ValueError as error:
        context.refuse(f"the format string is wrong: {error}")
