"""Types, names and numbers in OpenCL C."""

from __future__ import annotations

import math
from pathlib import Path

from hisui.ir.exprs import Name, name_text
from hisui.ir.types import BOOL, F32, I32, I64, Number, Type
from hisui.schedule.gpu.profile import Profile

_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_SUFFIXES = {"float": "f", "uint": "U", "long": "L", "ulong": "UL"}


def prelude() -> str:
    """Return the text with which every program begins."""
    return Path(__file__).with_name("prelude.cl").read_text("utf-8")


def build_options(profile: Profile) -> list[str]:
    """Return the options for the device's compiler."""
    options = ["-cl-std=CL1.2", "-w"]
    if profile.divides_exactly:
        options.append("-cl-fp32-correctly-rounded-divide-sqrt")
    return options


def cl_type(kind: Type) -> str:
    """Spell a type. A truth value is a uchar, since memory and parameters cannot hold a bool."""
    if kind.is_real:
        return "float" if kind is F32 else "double"
    return _INTEGERS[kind.bytes] if kind.is_signed else f"u{_INTEGERS[kind.bytes]}"


def numpy_type(kind: Type) -> str:
    """Return NumPy's name for what `cl_type` spells."""
    return "uint8" if kind is BOOL else kind.name


def cl_name(name: Name) -> str:
    """Spell a name so that it is none of OpenCL's macros, such as M_PI_2.

    No macro in small letters ends as the IR's names do, and no name of the IR starts with v__.
    """
    text = name_text(name)
    return text if text[0].islower() else f"v__{text}"


def literal(value: Number, kind: Type) -> str:
    """Spell a number so that it has this type, or int if the type is narrower."""
    if kind.is_real and math.isnan(value):
        return f"({cl_type(kind)})NAN"
    if kind.is_real and math.isinf(value):
        return f"({cl_type(kind)}){'-INFINITY' if value < 0 else 'INFINITY'}"
    if value == kind.low and kind in (I32, I64):
        return f"{cl_type(kind).upper()}_MIN"
    text = f"{value!r}{_SUFFIXES.get(cl_type(kind), '')}"
    return f"({text})" if text.startswith("-") else text
