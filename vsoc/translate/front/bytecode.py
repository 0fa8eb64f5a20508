"""CPython's bytecode becomes our own operations. No other module knows about Python versions."""

from __future__ import annotations

import dis
import functools
import inspect
import linecache
import sys
from collections.abc import Iterator
from dataclasses import replace
from types import CodeType
from typing import Any

from vsoc.support.diagnostics import Span
from vsoc.translate.errors import TranslationError
from vsoc.translate.front.operations import Name, Op
from vsoc.translate.front.tail_merging import merge_copied_exits, merge_copied_tests

VERSIONS = ((3, 11), (3, 12), (3, 13), (3, 14))

_IGNORED = {
    *("RESUME", "NOP", "CACHE", "EXTENDED_ARG", "PRECALL", "PUSH_NULL", "NOT_TAKEN", "TO_BOOL"),
    *("COPY_FREE_VARS", "MAKE_CELL", "KW_NAMES"),
}
_UNARY = {"UNARY_POSITIVE": "+", "UNARY_NEGATIVE": "-", "UNARY_INVERT": "~", "UNARY_NOT": "not"}
_PLAIN: dict[str, Name] = {
    "LOAD_CONST": "constant",
    "LOAD_SMALL_INT": "constant",
    "LOAD_GLOBAL": "load_outer",
    "LOAD_DEREF": "load_outer",
    "LOAD_ATTR": "load_attribute",
    "LOAD_METHOD": "load_attribute",
    "STORE_GLOBAL": "store_outer",
    "STORE_DEREF": "store_outer",
    "STORE_ATTR": "store_attribute",
    "STORE_SUBSCR": "store_item",
    "BUILD_TUPLE": "tuple",
    "UNPACK_SEQUENCE": "unpack",
    "BUILD_STRING": "join",
    "POP_TOP": "pop",
    "POP_ITER": "pop",
    "COPY": "copy",
    "SWAP": "swap",
    "RETURN_VALUE": "return",
}
_CONVERSIONS = (None, str, repr, ascii)

# What to call unsupported Python, by a part of the opcode's name. The first that matches counts.
_CONSTRUCTS = (
    (("AND_CLEAR", "LIST_APPEND"), "a comprehension"),
    (("LIST",), "a list"),
    (("MAP", "DICT"), "a dictionary"),
    (("MAKE_FUNCTION", "CLOSURE", "BUILD_CLASS"), "a nested function, class or comprehension"),
    (("BUILD_SET", "SET_UPDATE"), "a set"),
    (("SLICE",), "a slice"),
    (("DELETE",), "`del`"),
    (("IMPORT",), "`import`"),
    (("ASSERTION", "COMMON_CONSTANT"), "`assert`"),
    (("RAISE",), "`raise`"),
    (("WITH", "LOAD_SPECIAL"), "`with`"),
    (("MATCH",), "this pattern of `match`"),
    (("CALL_FUNCTION_EX", "UNPACK_EX"), "unpacking with * or **"),
    (("SUPER",), "super()"),
)
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def read(code: CodeType) -> list[Op]:
    """Return the operations of a code object.

    Unsupported Python becomes an operation too, which is an error only where it is reached.
    """
    if sys.implementation.name != "cpython" or sys.version_info[:2] not in VERSIONS:
        known = ", ".join(f"{major}.{minor}" for major, minor in VERSIONS)
        raise TranslationError(f"the translator reads the bytecode of CPython {known} only")
    span = Span(code.co_filename, code.co_firstlineno)
    if code.co_flags & _SUSPENDS:
        return [Op("unsupported", "a generator or coroutine", span)]
    if code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS):
        return [Op("unsupported", "a parameter with * or **", span)]

    linecache.checkcache(code.co_filename)  # it may have been edited and loaded again
    bytecode = dis.Bytecode(code)
    # The normal path through a `try` has no instruction of its own.
    guarded = {entry.start for entry in bytecode.exception_entries}  # type: ignore[attr-defined]
    ops: list[Op] = []
    positions: dict[int, dis.Positions | None] = {}
    index_at: dict[int, int] = {}
    keywords: tuple[str, ...] = ()
    previous = "RESUME"
    for instruction in bytecode:
        index_at[instruction.offset] = len(ops)
        before, span = span, _span(code, instruction) or span
        if instruction.offset in guarded:
            positions[len(ops)] = instruction.positions
            ops.append(Op("unsupported", "`try`", before if previous == "NOP" else span))
        if instruction.opname == "KW_NAMES":
            keywords = code.co_consts[instruction.arg or 0]
        elif instruction.opname == "CALL_KW":
            keywords = ops.pop().argument
        for name, argument, *target in _translate(instruction, keywords):
            positions[len(ops)] = instruction.positions
            ops.append(Op(name, argument, span, *target))
        if instruction.opname in ("CALL", "CALL_KW"):
            keywords = ()
        previous = instruction.opname
    ops = [op if op.target is None else replace(op, target=index_at[op.target]) for op in ops]
    ops = _pair_loops(ops)
    if sys.version_info < (3, 14):
        ops = merge_copied_tests(ops)
    if sys.version_info >= (3, 12):
        has_columns = any(column for _, _, column, _ in code.co_positions())
        ops = merge_copied_exits(ops, positions if has_columns else None)
    return ops


def loop_variables(code: CodeType, offset: int) -> list[str]:
    """Return the targets of the `for` loops around the instruction at this offset."""
    return [name for body, names in _loops(code) if offset in body for name in names]


@functools.lru_cache(maxsize=256)
def _loops(code: CodeType) -> list[tuple[range, list[str]]]:
    """Return the offsets and the target names of each `for` loop."""
    loops: list[tuple[range, list[str]]] = []
    is_target = False
    for each in dis.get_instructions(code):
        if each.opname == "FOR_ITER":
            loops.append((range(each.offset, each.argval), []))
        elif is_target and each.opname.startswith("STORE"):
            names = each.argval if isinstance(each.argval, tuple) else (each.argval,)
            loops[-1][1].extend(names[: each.opname.count("STORE")])
        goes_on = each.opname.startswith(("STORE", "UNPACK", "EXTENDED_ARG"))
        is_target = each.opname == "FOR_ITER" or (is_target and goes_on)
    return loops


def _translate(instruction: dis.Instruction, keywords: tuple[str, ...]) -> Iterator[Any]:
    """Yield an instruction's operations: each a name, an argument, and any jump's target."""
    opname, value = instruction.opname, instruction.argval
    flags = instruction.arg or 0
    if opname in _IGNORED:
        return
    if opname in _PLAIN:
        yield _PLAIN[opname], value
    elif opname.startswith(("LOAD_FAST", "STORE_FAST")) and "CLEAR" not in opname:
        actions = [word.lower() for word in opname.split("_") if word in ("LOAD", "STORE")]
        for action, name in zip(actions, value if len(actions) > 1 else [value], strict=True):
            yield f"{action}_local", name
    elif opname in _UNARY:
        yield "unary", _UNARY[opname]
    elif instruction.argrepr == "INTRINSIC_UNARY_POSITIVE":
        yield "unary", "+"
    elif opname == "BINARY_OP":
        yield "binary", instruction.argrepr.removesuffix("=")
    elif opname == "BINARY_SUBSCR":
        yield "binary", "[]"
    elif opname == "COMPARE_OP":
        yield "binary", value
    elif opname in ("IS_OP", "CONTAINS_OP"):
        yield "binary", "is" if opname == "IS_OP" else "in"
        if flags:
            yield "unary", "not"
    elif opname in ("CALL", "CALL_KW"):
        yield "call", (flags, keywords)
    elif opname == "RETURN_CONST":
        yield from (("constant", value), ("return", None))
    elif opname == "FORMAT_VALUE":
        yield "format", (_CONVERSIONS[flags & 3], bool(flags & 4))
    elif opname == "CONVERT_VALUE":
        yield "format", (_CONVERSIONS[flags], False)
    elif opname in ("FORMAT_SIMPLE", "FORMAT_WITH_SPEC"):
        yield "format", (None, opname == "FORMAT_WITH_SPEC")
    else:
        yield from _translate_control(opname, value)


def _translate_control(opname: str, target: int) -> Iterator[Any]:
    if opname.endswith("_OR_POP"):
        yield from (("copy", 1), ("branch", "TRUE" in opname, target), ("pop", None))
    elif opname.startswith("POP_JUMP") and opname.endswith("NONE"):
        yield from (("constant", None), ("binary", "is"), ("branch", "NOT" not in opname, target))
    elif opname.startswith("POP_JUMP"):
        yield "branch", opname.endswith("TRUE"), target
    elif opname.startswith("JUMP"):
        yield "jump", None, target
    elif opname == "GET_ITER":
        yield "for_start", None
    elif opname == "FOR_ITER":
        yield from (("for_next", None, target), ("for_value", None))
    elif opname == "END_FOR":
        if sys.version_info >= (3, 13):  # a pop follows, for an iterator that ours have dropped
            yield "constant", None
    else:
        matches = (what for parts, what in _CONSTRUCTS if any(part in opname for part in parts))
        yield "unsupported", next(matches, f"this construct ({opname})")


def _pair_loops(ops: list[Op]) -> list[Op]:
    """Give both tests of a `for` its exit as the target, and its body as the argument."""
    for index, op in enumerate(ops):
        if op.name != "for_start":
            continue
        if ops[index + 1].name == "for_next":
            ops[index + 1] = replace(ops[index + 1], argument=index + 2)
            ops[index] = replace(ops[index + 1], name="for_start")
        else:
            ops[index] = Op("unsupported", "a comprehension", op.span)
    return ops


def _span(code: CodeType, instruction: dis.Instruction) -> Span | None:
    where = instruction.positions
    if where is None or not where.lineno:
        return None
    # CPython counts columns in bytes.
    line = linecache.getline(code.co_filename, where.lineno).rstrip().encode(errors="replace")
    if where.col_offset is None or not line:
        return Span(code.co_filename, where.lineno)
    end = where.end_col_offset if where.end_lineno == where.lineno else None
    before, marked = line[: where.col_offset], line[where.col_offset : end]
    column, width = (len(part.decode(errors="replace")) for part in (before, marked))
    return Span(code.co_filename, where.lineno, column + 1, max(width, 1))
