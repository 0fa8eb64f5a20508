"""Types, names and numbers in OpenCL C."""

from __future__ import annotations

import math
from pathlib import Path

from hisui.ir.exprs import Name, name_text
from hisui.ir.types import BOOL, F32, I32, I64, Number, Type

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}


def prelude() -> str:
    return Path(__file__).with_name("prelude.cl").read_text("utf-8")


def stored_as(kind: Type) -> str:
    """NumPy's name for `c_type`."""
    return "uint8" if kind is BOOL else kind.name


def c_type(kind: Type) -> str:
    """As memory and arguments have it, which is never bool."""
    if kind.is_real:
        return "float" if kind is F32 else "double"
    return "u" * (not kind.is_signed) + _INTEGERS[kind.bytes]


def c_name(name: Name) -> str:
    """OpenCL has macros such as M_PI_2, but none in small letters that ends as the IR's names."""
    text = name_text(name)
    return text if text[0].islower() else f"v__{text}"  # no name of the IR starts so


def literal(value: Number, kind: Type) -> str:
    if kind.is_real and not math.isfinite(value):
        return f"({c_type(kind)}){'NAN' if math.isnan(value) else '-' * (value < 0) + 'INFINITY'}"
    if value == kind.low and kind in (I32, I64):
        return f"{c_type(kind).upper()}_MIN"
    suffix = {"float": "f", "uint": "U", "long": "L", "ulong": "UL"}.get(c_type(kind), "")
    text = f"{value!r}{suffix}"
    return f"({text})" if text.startswith("-") else text
