"""Indented text in a language like C, and the spellings that such languages share."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from hisui.ir.exprs import Expr
from hisui.ir.ops import Border, Guard
from hisui.ir.statements import Body, If
from hisui.ir.types import BOOL, F32, F64, Type

LANDING = {Border.CLAMP: "clamped", Border.MIRROR: "mirrored", Border.WRAP: "wrapped"}
"""For each border rule that lands on a pixel, its function in csrc/hisui/borders.h."""


def c_type(kind: Type) -> str:
    return {BOOL: "bool", F32: "float", F64: "double"}.get(kind) or f"{kind.name}_t"


def c_string(text: str) -> str:
    """Returns a string literal in which any text stays text."""
    plain = frozenset(range(32, 127)) - frozenset(b'"\\?')
    data = text.encode(errors="replace")
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + '"'


def bare(text: str) -> str:
    """Returns an expression without the brackets around the whole of it, if it has any."""
    if not text.startswith("("):
        return text
    depth = 0
    for index, letter in enumerate(text):
        if letter == "(":
            depth += 1
        elif letter == ")":
            depth -= 1
        if depth == 0:
            return text[1:-1] if index == len(text) - 1 else text
    return text


def mask_shift_count(node: Expr, args: list[str]) -> list[str]:
    """Return an operation's operands, with a shift's count masked if its guard asks for that."""
    if Guard.SHIFT_COUNT in node.guards:
        return [args[0], f"({args[1]} & {node.type.bits - 1})"]
    return args


class Writer:
    """Collects the lines of a file, and makes names for a printer's own temporaries."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self._indent = 0
        self._numbers = itertools.count()

    def line(self, text: str = "") -> None:
        self.lines.append("  " * self._indent + text if text else "")

    @contextmanager
    def block(self, head: str, tail: str = "}") -> Iterator[None]:
        self.line(f"{head} {{".strip())
        self._indent += 1
        try:
            yield
        finally:
            self._indent -= 1
        self.line(tail)

    def branch(self, statement: If, condition: str, write: Callable[[Body], None]) -> None:
        with self.block(f"if ({condition})"):
            write(statement.body)
        if statement.otherwise:
            self.lines.pop()
            with self.block("} else"):
                write(statement.otherwise)

    def counted(self, kind: str, index: str, start: str, stop: str) -> AbstractContextManager[None]:
        """Opens a loop whose bounds are evaluated once."""
        end = self.name("stop")
        return self.block(
            f"for ({kind} {index} = {start}, {end} = {stop}; {index} < {end}; ++{index})"
        )

    def name(self, stem: str = "t") -> str:
        """The IR's names have an underscore before their number, so these cannot meet them."""
        return f"{stem}{next(self._numbers)}"

    def define(self, kind: str, text: str, stem: str = "t") -> str:
        """Writes the definition of a new constant, and returns its name."""
        self.line(f"const {kind} {(name := self.name(stem))} = {text};")
        return name
