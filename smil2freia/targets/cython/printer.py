"""Prints a program as Python over FREIA's Cython wrapper, which is the paper's first route."""

from __future__ import annotations

import builtins
import keyword
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath

from smil2freia.ir.graph import Node
from smil2freia.ir.recursion import deep_recursion
from smil2freia.ir.scalars import Const, Expr, Type, Var, negated
from smil2freia.ir.statements import (
    Apply,
    Assign,
    Bind,
    Block,
    Body,
    Call,
    Comment,
    Compose,
    Create,
    Exit,
    Field,
    For,
    Function,
    If,
    Label,
    Leave,
    Load,
    Loop,
    Measure,
    Pieces,
    Print,
    Program,
    Require,
    Reserve,
    Resize,
    Save,
    Statement,
    Swap,
    closing_label,
    mentioned_in,
    walk,
)
from smil2freia.targets.naming import Namer

_FORMAT = 2  # cython_runtime.py knows which it can run
_OURS = ("sys", "rt", "main", "leaving")
_CYTHON_S = "include cimport cdef cpdef ctypedef NULL sizeof DEF IF ELIF ELSE"
_RESERVED = {*keyword.kwlist, *dir(builtins), *_OURS, *_CYTHON_S.split()}
_INFIX = "+ - * / // % & | ^ < <= > >= == != and or"
_TEMPLATES = {
    **{name: f"({{}} {name} {{}})" for name in _INFIX.split()},
    **{name: f"{{}}.{name}" for name in ("bpp", "width", "height")},
    "py_add": "rt.fitting({} + {})",
    "py_subtract": "rt.fitting({} - {})",
    "py_multiply": "rt.fitting({} * {})",
    "py_floor_divide": "rt.fitting({} // {})",
    "py_modulo": "({} % {})",
    "py_modulo_real": "({} % {})",
    "py_floor_divide_real": "({} // {})",
    "py_divide": "({} / {})",
    "py_divide_ints": "({} / {})",
    "py_shift_right": "({} >> {})",
    "py_int": "rt.fitting(int({}))",
    "py_parse_int": "rt.fitting(int({}))",
    "py_parse_float": "float({})",
    "not": "(not {})",
    "negate": "(-{})",
    "choose": "({1} if {0} else {2})",
    "top": "(2 ** {} - 1)",
    "int": "int({})",
    "float": "float({})",
    "fabs": "abs({})",
    "py_round_to": "round({}, {})",
    "py_printable": "{}",
    "py_length": "len({})",
    "py_contains": "({1} in {0})",
    "py_starts_with": "{}.startswith({})",
    "py_ends_with": "{}.endswith({})",
    "argc": "len(sys.argv)",
    "py_argument": "sys.argv[{}]",
    "py_has_argument": "({2} in sys.argv[{0}:{1}])",
    "type_name": '("UINT" + str({}))',
    "has_points": "bool({}.points)",
    "smil_transposed": "{}.transposed()",
    "smil_with_point": "{}.with_point({}, {})",
    "connexity": "(6 if {}.odd else 8)",
}


def _method(function: str) -> str:
    """Return the wrapper's name for a C function."""
    first, *others = function.removeprefix("freia_").removeprefix("common_").split("_")
    name = first + "".join(word[0].upper() + word[1:] for word in others)
    return f"_{name}" if first == "smil" else name  # our helpers are no part of FREIA's API


def _comments(text: str) -> list[str]:
    lines = (
        "".join(expr if expr.isprintable() else " " for expr in line).strip()
        for line in text.split("\n")
    )
    return [f"## {line}".rstrip() for line in lines]  # a single # could start a directive


class _Writer:
    def __init__(self, program: Program) -> None:
        self._program, self._globals = program, program.globals()
        self._outer = self._namer = Namer(_RESERVED.__contains__)
        for function in program.functions[:-1]:
            self._outer(function, function.name)
        for var in sorted(self._globals, key=lambda var: var.serial):
            self._outer(var, var.name)
        self.constants: dict[str, str] = {}
        self.lines: list[str] = []
        self._depth = 0
        self._loops: list[tuple[Label, Label | None]] = []  # for break and continue
        self._numbers: dict[Label, int] = {}

    def _line(self, text: str) -> None:
        self.lines.append("    " * self._depth + text)

    @contextmanager
    def _suite(self, head: str) -> Iterator[None]:
        self._line(f"{head}:")
        self._depth, start = self._depth + 1, len(self.lines)
        yield
        if all(line.lstrip().startswith("#") for line in self.lines[start:]):
            self._line("pass")
        self._depth -= 1

    def _expr(self, expr: Expr | Node) -> str:
        if isinstance(expr, Node):
            return self._expr(expr.parameters[0])
        if isinstance(expr, Var):
            return self._namer(expr, expr.name)
        if isinstance(expr, Const):
            return self._constant(expr)
        if expr.name == "kernel" and isinstance(expr.arguments[0], Const):
            name = self._outer(expr, "kernel")
            self.constants[name] = f"rt.kernel({self._expr(expr.arguments[0])})"
            return name
        parts = [self._expr(each) for each in expr.arguments]
        if expr.name in _TEMPLATES:
            return _TEMPLATES[expr.name].format(*parts)
        return (
            f"[{', '.join(parts)}]"
            if expr.name == "reals"
            else f"rt.{expr.name}({', '.join(parts)})"
        )

    def _constant(self, constant: Const) -> str:
        value = constant.value
        text = (
            f"float('{value}')"
            if isinstance(value, float) and not math.isfinite(value)
            else ascii(value)
        )
        if constant.type is Type.SHAPE:
            text = f"rt.Shape({value.points}, {value.odd}, 1)"
        if not constant.label and constant.type is not Type.SHAPE:
            return f"({text})" if text.startswith("-") else text
        name = self._outer(constant.label or constant, constant.label or "shape")
        self.constants[name] = text
        return name

    def _list(self, *items: Expr | Node) -> str:
        return ", ".join(map(self._expr, items))

    def _text(self, pieces: Pieces) -> str:
        parts = [
            f"format({self._expr(expr.value)}, {expr.spec!a})"
            if isinstance(expr, Field)
            else ascii(expr)
            for expr in pieces
        ]
        return " + ".join(parts) or '""'

    def function(self, function: Function) -> None:
        self._namer = Namer(_RESERVED.__contains__, self._outer)
        name = "main" if function is self._program.entry else self._outer(function, function.name)
        given = {
            var: self._namer(("given", var), var.name) if var in self._globals else self._expr(var)
            for var in function.parameters
        }
        self.lines += ["", "", *(line for each in function.comments for line in _comments(each))]
        with self._suite(f"def {name}({', '.join(given.values())})"):
            written = {*(var for each in walk(function.body) for var in each.writes()), *given}
            if shared := sorted(map(self._expr, written & self._globals)):
                self._line(f"global {', '.join(shared)}")
            self.lines += [
                f"    {self._expr(var)} = {text}"
                for var, text in given.items()
                if var in self._globals
            ]
            own = sorted(
                mentioned_in(function.body) - self._globals - set(given), key=lambda var: var.serial
            )
            self._line(f"{' = '.join(['leaving', *map(self._expr, own)])} = 0")
            self._body(function.body)
            if function.results:
                self._line(f"return {self._list(*function.results)}")

    def _body(self, body: Body) -> None:
        for statement in body:
            self._statement(statement)

    def _statement(self, statement: Statement) -> None:
        expr, line = self._expr, self._line
        match statement:
            case Comment(text):
                self.lines += ["    " * self._depth + each for each in _comments(text)]
            case Assign(target, value) | Bind(target, value):
                line(f"{expr(target)} = {expr(value)}")
            case Compose(target, pieces):
                line(f"{expr(target)} = {self._text(pieces)}")
            case Print(pieces, stream, flushes):
                options = ", file=sys.stderr" if stream == 2 else ""
                if flushes:
                    options += ", flush=True"
                line(f'print({self._text(pieces)}, end=""{options})')
            case Require(condition, kind, pieces, number):
                with self._suite(f"if {expr(negated(condition))}"):
                    line(f"raise rt.Stop({number}, {kind!r}, {self._text(pieces)})")
            case Exit(code):
                line(f"sys.exit({expr(code)})")
            case Call(function, arguments, results):
                call = f"{self._outer(function, function.name)}({self._list(*arguments)})"
                line(f"{self._list(*results)} = {call}" if results else call)
            case Create(target, format) | Reserve(target, format):
                line(f"{expr(target)} = rt.image({self._list(*format)})")
            case Resize(image, width, height):
                line(f"rt.resize({self._list(image, width, height)})")
            case Swap(first, second):
                line(f"{self._list(first, second)} = {self._list(second, first)}")
            case Apply(function, output, inputs, parameters):
                is_subject = not inputs or statement.primitive.is_method_of_output
                subject, *others = (
                    (output, *inputs) if is_subject else (inputs[0], output, *inputs[1:])
                )
                call = f"{expr(subject)}.{_method(function)}({self._list(*others, *parameters)})"
                line(f"rt.check({call})")
            case Measure(target, function, image, parameters):
                line(
                    f"{expr(target)} = {expr(image)}.{_method(function)}({self._list(*parameters)})"
                )
            case Load(target, into, path, bpp, status):
                names = ", ".join(expr(each) if each else "_" for each in (target, status))
                options = f"{expr(into) if into else None}, {status is None}"
                line(f"{names} = rt.read({self._list(path, bpp)}, {options})")
            case Save(image, path, status):
                call = f"rt.write({self._list(image, path)}, {status is None})"
                line(f"{expr(status)} = {call}" if status else call)
            case If() | Block() | Loop() | For() | Leave():
                self._control(statement)

    def _control(self, statement: If | Block | Loop | For | Leave) -> None:
        match statement:
            case If(condition, body, otherwise):
                with self._suite(f"if {self._expr(condition)}"):
                    self._body(body)
                if otherwise:
                    with self._suite("else"):
                        self._body(otherwise)
            case Leave(label):
                if label not in self._loops[-1]:
                    self._line(
                        f"leaving = {self._numbers.setdefault(label, len(self._numbers) + 1)}"
                    )
                self._line("continue" if label is self._loops[-1][1] else "break")
            case Block(label, body) if self._loops and label is self._loops[-1][1]:
                self._body(body)
            case Block(label, body):
                self._loop("for _ in (0,)", label, body)
            case Loop(label, body):
                self._loop("while True", label, body)
            case For(label, target, start, stop, step, body):
                self._loop(
                    f"for {self._expr(target)} in range({self._list(start, stop, step)})",
                    label,
                    body,
                )

    def _loop(self, head: str, label: Label, body: Body) -> None:
        """Write a loop. Python has no goto, so a jump out of several leaves them one by one."""
        self._loops.append((label, closing_label(body)))
        with self._suite(head):
            self._body(body)
        self._loops.pop()
        inner = {each.label for each in walk(body) if isinstance(each, Block | Loop | For)}
        further = {each.label for each in walk(body) if isinstance(each, Leave)} - inner - {label}
        if not further:
            return
        for target, jump in zip(self._loops[-1], ("break", "continue"), strict=True):
            if target and target in further:
                with self._suite(f"if leaving == {self._numbers[target]}"):
                    self._line("leaving = 0")
                    self._line(jump)
        if further - set(self._loops[-1]):
            with self._suite("if leaving"):
                self._line("break")


@deep_recursion()
def python_source(program: Program) -> str:
    writer, name = _Writer(program), PurePath(program.file).name
    for function in program.functions:
        writer.function(function)
    lines = [
        "# cython: language_level=3, infer_types=False",
        *_comments(f"Compiled from {name} by smil2freia."),
        "import sys",
        "",
        "from smil2freia.targets import cython_runtime as rt",
        "",
        f"rt.require_format({_FORMAT})",
        *(f"{constant} = {value}" for constant, value in writer.constants.items()),
        *writer.lines,
        "",
        "",
        f"rt.run(main, {name!a})",
    ]
    return "".join(f"{line}\n" for line in lines)
