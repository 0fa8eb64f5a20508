"""Indented text, in C++ or OpenCL C."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from hisui.ir.statements import Body, Check, If
from hisui.ir.types import BOOL, F32, F64, Type


def c_type(kind: Type) -> str:
    return {BOOL: "bool", F32: "float", F64: "double"}.get(kind) or f"{kind.name}_t"


def c_string(text: str) -> str:
    """A literal in which any text stays text."""
    plain = frozenset(range(32, 127)) - frozenset(b'"\\?')
    data = text.encode(errors="replace")
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:03o}" for byte in data) + '"'


def bare(text: str) -> str:
    """Without brackets around the whole."""
    depth = 0
    for index, letter in enumerate(text):
        depth += (letter == "(") - (letter == ")")
        if depth == 0:
            return text[1:-1] if index == len(text) - 1 and text[0] == "(" else text
    return text


class Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.checks: dict[Check, int] = {}
        self._indent = 0
        self._numbers = itertools.count()

    def line(self, text: str = "") -> None:
        self.lines.append("  " * self._indent + text if text else "")

    def insert(self, place: int, text: str) -> None:
        """Before an earlier line of this block, once what follows it is known."""
        self.lines.insert(place, "  " * self._indent + text)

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
        """A loop whose bounds are evaluated once."""
        end = self.name("stop")
        return self.block(
            f"for ({kind} {index} = {start}, {end} = {stop}; {index} < {end}; ++{index})"
        )

    def name(self, stem: str = "t") -> str:
        """The IR's names have an underscore before their number, so these cannot meet them."""
        return f"{stem}{next(self._numbers)}"

    def define(self, kind: str, text: str, stem: str = "t") -> str:
        self.line(f"const {kind} {(name := self.name(stem))} = {text};")
        return name
