"""Expressions, strings and comments in C. A script's text stays text in all of them."""

from __future__ import annotations

import math
import re
import textwrap
from collections.abc import Callable
from enum import IntEnum
from importlib import resources
from typing import NamedTuple

from smil2freia.ir.scalars import Const, Expr, Op, Type, Var

TYPES = {
    Type.BOOL: "bool ",
    Type.INT: "long long ",
    Type.FLOAT: "double ",
    Type.STR: "const char *",
    Type.SHAPE: "const smil_shape *",
    Type.IMAGE: "freia_data2d *",
}
# C's keywords, and what the standard headers that we include declare in glibc or macOS.
_RESERVED = frozenset(resources.files(__package__).joinpath("reserved.txt").read_text().split())
_OURS = re.compile(
    r"(?i:freia|smil)\w*|py_\w+|e\d+(_s|_shape|_offsets)?|\w+_t|U?INT\w*_(MAX|MIN|C)"
    r"|(FD|IOPOL|MAC_OS|TARGET_OS)_\w+"
)
_ESCAPES = {"\n": "\\n", "\t": "\\t", '"': '\\"', "\\": "\\\\"}


def is_reserved(name: str) -> bool:
    return name in _RESERVED or bool(_OURS.fullmatch(name))


def string(text: str) -> str:
    characters = map(chr, text.encode("utf-8", "surrogateescape"))
    body = "".join(_ESCAPES.get(e, e if " " <= e <= "~" else f"\\{ord(e):03o}") for e in characters)
    return '"' + re.sub(r"(?<=\?)\?", r"\\?", body) + '"'  # no trigraphs


def comment(text: str) -> list[str]:
    first, _, rest = text.partition("\n")
    lines = [first, *textwrap.dedent(rest).split("\n")] if rest else [first]
    lines = ["".join(e if e.isprintable() else " " for e in line).rstrip() for line in lines]
    lines = [re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)", " ", line) for line in lines]
    lines = [re.sub(r"\\$", r"\\.", line) for line in lines]
    lines[-1] += " */"
    return [f"/* {lines[0]}", *(f"   {line}".rstrip() for line in lines[1:])]


def literal(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        if value == -(2**63):
            return "(-9223372036854775807LL - 1)"
        return f"{value}LL" if abs(value) >= 2**31 else str(value)
    if isinstance(value, float) and math.isnan(value):
        return '__builtin_nan("")'
    if isinstance(value, float) and math.isinf(value):
        return "-__builtin_inf()" if value < 0 else "__builtin_inf()"
    return string(value) if isinstance(value, str) else repr(value)


class _Level(IntEnum):
    ATOM, UNARY, PRODUCT, SUM, COMPARISON, LOGIC = range(6)


class _Text(NamedTuple):
    """An expression's C, with the precedence of its outermost operator."""

    text: str
    level: _Level = _Level.ATOM
    narrow: str = ""
    """It is "int" or "unsigned" for an integer that is not a `long long`."""

    def within(self, level: int) -> str:
        """Return the text, in parentheses if it binds more loosely than this level."""
        return self.text if self.level <= level else f"({self.text})"

    def widened(self) -> _Text:
        return (
            _Text(f"(long long){self.within(_Level.UNARY)}", _Level.UNARY) if self.narrow else self
        )


_ARITHMETIC = {"*": "*", "/": "/", "//": "/", "%": "%", "+": "+", "-": "-"}
_FUNCTIONS = {"fabs": "__builtin_fabs", "rint": "__builtin_rint"}


class Expressions:
    def __init__(
        self, name_of: Callable[[Var | Const], str], kernel_of: Callable[[Const], str]
    ) -> None:
        """`name_of` names variables, named constants and shapes, and `kernel_of` 3x3 kernels."""
        self._name_of, self._kernel_of = name_of, kernel_of

    def __call__(self, expr: Expr) -> str:
        return self._text(expr).text

    def wide(self, expr: Expr) -> str:
        """Return the C of an expression, as a `long long` if it is an integer."""
        return self._text(expr).widened().text

    def operand(self, expr: Expr) -> str:
        """Return the C of an expression that can stand before `?`."""
        return self._text(expr).within(_Level.COMPARISON)

    def _text(self, expr: Expr) -> _Text:
        if isinstance(expr, Op):
            return self._operation(expr)
        if isinstance(expr, Var) or expr.label or expr.type is Type.SHAPE:
            name = self._name_of(expr)
            return _Text(name, _Level.UNARY if name.startswith("&") else _Level.ATOM)
        text = literal(expr.value)
        narrow = "int" if expr.type is Type.INT and abs(expr.value) < 2**31 else ""
        return _Text(text, _Level.UNARY if text.startswith("-") else _Level.ATOM, narrow)

    def _operation(self, op: Op) -> _Text:
        match op.name, op.arguments:
            case "kernel", (Const() as shape,):
                return _Text(self._kernel_of(shape))
            case "kernel", (Op("smil_transposed", (shape,)),):
                return _Text(f"smil_reflected_kernel({self(shape)})")
            case "connexity", (Op("smil_transposed", (shape,)),):
                return self._text(Op("connexity", (shape,), Type.INT))
            case "top", (Op("bpp", (image,)),):
                return _Text(f"SMIL_MAX({self(image)})", narrow="int")
            case "top", (bpp,):
                return _Text(
                    f"{self.operand(Op('==', (bpp, Const(8, Type.INT)), Type.BOOL))} ? 255 : 65535",
                    _Level.LOGIC,
                    "int",
                )
            case "type_name", (bpp,):
                return _Text(
                    f'{self._text(bpp).within(_Level.SUM)} == 8 ? "UINT8" : "UINT16"', _Level.LOGIC
                )
            case "argc", ():
                return _Text("smil_argc", narrow="int")
        parts = [self._text(each) for each in op.arguments]
        match op.name, parts:
            case (("bpp" | "width" | "height" | "kernel" | "connexity"), [whole]):
                narrow = {"kernel": "", "connexity": "int"}.get(op.name, "unsigned")
                return _Text(f"{whole.within(_Level.ATOM)}->{op.name}", narrow=narrow)
            case "has_points", [whole]:
                return _Text(f"{whole.within(_Level.ATOM)}->count > 0", _Level.COMPARISON)
            case (("int" | "float"), [value]):
                return _Text(
                    f"({TYPES[op.type].strip()}){value.within(_Level.UNARY)}", _Level.UNARY
                )
            case "not", [value]:
                return _Text(f"!{value.within(_Level.UNARY)}", _Level.UNARY)
            case "negate", [value]:
                return _Text(f"-{value.widened().within(_Level.ATOM)}", _Level.UNARY)
            case "choose", [condition, yes, no]:
                if yes.narrow != no.narrow:
                    yes, no = (
                        each.widened() if each.narrow == "unsigned" else each for each in (yes, no)
                    )
                texts = (each.within(_Level.COMPARISON) for each in (condition, yes, no))
                return _Text("{} ? {} : {}".format(*texts), _Level.LOGIC, yes.narrow and no.narrow)
            case "reals", [*values]:
                return _Text(f"(const double[]){{{', '.join(each.text for each in values)}}}")
            case _, [a, b] if op.name in ("and", "or") or not op.name.isidentifier():
                return _binary(op, a, b)
        arguments = [each.text for each in parts]
        if op.line:
            arguments.append(str(max(op.line, 0)))
        narrow = "int" if op.name == "strcmp" else ""
        return _Text(f"{_FUNCTIONS.get(op.name, op.name)}({', '.join(arguments)})", narrow=narrow)


def _binary(op: Op, a: _Text, b: _Text) -> _Text:
    if op.name in ("and", "or"):
        left = (
            a.text
            if getattr(op.arguments[0], "name", "") == op.name and isinstance(op.arguments[0], Op)
            else a.within(_Level.COMPARISON)
        )
        return _Text(
            f"{left} {'&&' if op.name == 'and' else '||'} {b.within(_Level.COMPARISON)}",
            _Level.LOGIC,
        )
    if op.name in _ARITHMETIC or op.name in "&|^":
        a = a.widened() if b.narrow else a
        if op.name not in _ARITHMETIC:
            return _Text(
                f"{a.within(_Level.UNARY)} {op.name} {b.within(_Level.UNARY)}", _Level.LOGIC
            )
        level = _Level.SUM if op.name in "+-" else _Level.PRODUCT
        return _Text(f"{a.within(level)} {_ARITHMETIC[op.name]} {b.within(level - 1)}", level)
    if {a.narrow, b.narrow} == {"int", "unsigned"} and not (a.text.isdigit() or b.text.isdigit()):
        a, b = (each.widened() if each.narrow == "unsigned" else each for each in (a, b))
    return _Text(f"{a.within(_Level.SUM)} {op.name} {b.within(_Level.SUM)}", _Level.COMPARISON)


_PLAIN_NUMBER = re.compile(r"([<>]?)([+ ]?)(0?)(\d*)(\.\d+)?([deEfFgG]?)")


def conversion(value: Expr, spec: str) -> str | None:
    """Return printf's conversion that does just what the Python format does, if there is one."""
    if value.type in (Type.STR, Type.BOOL) or (value.type is Type.FLOAT and not spec):
        return None if spec else "%s"
    match = _PLAIN_NUMBER.fullmatch(spec)
    if not match:
        return None
    align, sign, zero, width, precision, kind = match.groups("")
    if (zero and (align or getattr(value, "name", "") == "py_printable")) or (
        value.type is Type.FLOAT and not kind
    ):
        return None
    flags = ("-" if align == "<" else "") + sign + zero
    return f"%{flags}{width.lstrip('0')}{precision}{'lld' if value.type is Type.INT else kind}"
