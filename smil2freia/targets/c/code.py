"""The lines of a C function as they are written, with its names and what its variables hold."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from smil2freia.ir.kernels import Kernel
from smil2freia.ir.scalars import Const, Type, Var
from smil2freia.ir.statements import (
    Label,
    Program,
)
from smil2freia.ops.shapes import Shape
from smil2freia.targets.c import syntax
from smil2freia.targets.c.syntax import Expressions
from smil2freia.targets.naming import Namer

_WIDTH = 100


class Shared(Protocol):
    """What the functions of a file have in common."""

    program: Program
    namer: Namer
    globals: list[Var]
    counted: set[Var]
    kernels: dict[Kernel, str]

    def constant(self, constant: Const) -> str: ...

    def element(self, shape: Shape, size: int | None) -> tuple[str, list[str]]:
        """Return a kernel's name, and the first time also the macros that define it."""


class Code:
    def __init__(self, file: Shared, written: set[Var]) -> None:
        self.file, self.namer = file, Namer(syntax.is_reserved, file.namer)
        self.c = Expressions(self.name, self.kernel)
        self.lines: list[str] = []
        self.extras: dict[str, str] = {}
        """The declarations of the variables that the IR does not have, by name."""
        self.loops: list[tuple[Label, Label | None]] = []
        """Where `break` and `continue` go."""
        self.written = written
        """The variables that may hold an image already."""
        self._depth = 1

    def name(self, thing: Var | Const) -> str:
        """Return the C name of a variable, or of a constant that is defined at the file's top."""
        return (
            self.namer(thing, thing.name) if isinstance(thing, Var) else self.file.constant(thing)
        )

    def kernel(self, shape: Const, size: int | None = None) -> str:
        """Return the name of an element's 3x3 kernel, which is defined here if it is new."""
        name, macros = self.file.element(shape.value, size)
        self.lines += macros
        return name

    def extra(self, wish: str, kind: str, start: str = "") -> str:
        """Declare a variable that the IR does not have, and return its name."""
        name = self.namer(("extra", wish), wish)
        self.extras[name] = f"{kind}{name} = {start};" if start else f"{kind}{name};"
        return name

    def line(self, text: str) -> None:
        self.lines.append("  " * self._depth + text)

    def call(self, function: str, *arguments: str, start: str = "", end: str = ";") -> None:
        """Write a call, with long lines wrapped under its first argument."""
        line = f"{start}{function}("
        margin = " " * min(len(line), 40)
        for index, argument in enumerate(arguments):
            if index and 2 * self._depth + len(line) + len(argument) + 3 > _WIDTH:
                self.line(line.rstrip())
                line = margin
            line += argument + (", " if index + 1 < len(arguments) else "")
        self.line(f"{line}){end}")

    @contextmanager
    def braces(self, head: str) -> Iterator[None]:
        self.line(f"{head} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self.line("}")

    def store(self, var: Var, value: str, *, is_new: bool = False) -> None:
        """Write an assignment that counts references. With `is_new` the value brings its own."""
        name = self.name(var)
        if var.type is Type.IMAGE:
            value = value if is_new else f"smil_share({value})"
            is_empty = var not in self.written and not self.loops
            self.line(f"{name} = {value};" if is_empty else f"smil_assign(&{name}, {value});")
        elif var in self.file.counted:
            self.line(f"py_set(&{name}, {value});")
        else:
            self.line(f"{name} = {value};")
