"""The loop IR as text. A node prints as its name and its fields, so a new one needs no code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import fields
from enum import Enum

from hisui.ir import statements as s
from hisui.ir.exprs import Expr, Name
from hisui.ir.printer import declared, header, plain_text, spell, statement_text
from hisui.loops.nodes import Block, Let, Local, Node, Range, Symbol, While
from hisui.loops.vectors import (
    Address,
    Operation,
    Pointer,
    Register,
    VectorAssign,
    VectorLet,
    VectorLocal,
)


def show_loops(function: s.Function) -> str:
    """Returns a function's text, which is the same from run to run."""
    return "\n".join([header(function), *_lines(function.body)]) + "\n"


def _lines(body: s.Body) -> Iterator[str]:
    for statement in body:
        speller = _Speller()
        head = speller.statement(statement)
        lines = [*speller.shared, head, *_lines(getattr(statement, "body", ()))]
        if isinstance(statement, s.If) and statement.otherwise:
            lines += ["else:", *_lines(statement.otherwise)]
        yield from (f"  {line}" for line in lines)


def _declared(name: Name | Symbol) -> str:
    if isinstance(name, Register):
        return f"{name}: <{name.lane}>"
    if isinstance(name, Pointer):
        return f"{name}: *{name.element}"
    return name.name if isinstance(name, Symbol) else declared(name)


def _node_text(node: Expr, args: list[str]) -> str:
    text = plain_text(node, args)
    guards = ", ".join(str(each.name).lower() for each in node.guards)
    return f"guard<{guards}>({text})" if guards else text


class _Speller:
    """Spells one statement. `shared` gets a line for each value that it uses several times."""

    def __init__(self) -> None:
        self.shared: list[str] = []

    def statement(self, statement: s.Statement) -> str:
        text = self._value
        match statement:
            case Let(target, value) | VectorLet(target, value):
                return f"let {_declared(target)} = {text(value)}"
            case Local(target, value) | VectorLocal(target, value):
                return f"var {_declared(target)} = {'0' if value is None else text(value)}"
            case VectorAssign(target, value):
                return f"{target} = {text(value)}"
            case Block(_, title):
                return f"block:  # {title}" if title else "block:"
            case Range():
                return self._range(statement)
            case While(condition):
                return f"while {text(condition)}:"
            case Node():
                return self._node(statement)
        return statement_text(statement, self._exprs(statement.exprs()))

    def _range(self, loop: Range) -> str:
        words = [f"for {loop.index.name} in {self._value(loop.start)}..{self._value(loop.stop)}"]
        if loop.step != 1:
            words.append(f"step {loop.step}")
        if loop.is_backward:
            words.append("backward")
        if loop.unroll_hint is not None:
            words.append(f"unroll hint {loop.unroll_hint}")
        request = "" if loop.request is None else f"  # {loop.request}"
        return f"{', '.join(words)}:{request}"

    def _node(self, node: Node) -> str:
        text = re.sub("(?<=.)(?=[A-Z])", "_", type(node).__name__).lower()
        defaults = {each.name: each.default for each in fields(node)}
        arguments = [
            f"{name}={self._value(value)}"
            for name, value in node.arguments().items()
            if value not in (None, (), defaults[name])
        ]
        if arguments:
            text += f"({', '.join(arguments)})"
        if names := ", ".join(map(_declared, node.defines())):
            text = f"{names} = {text}" if arguments else f"{text} {names}"
        return f"{text}:" if hasattr(node, "body") else text

    def _exprs(self, roots: list[Expr]) -> list[str]:
        def bind(_: Expr, text: str) -> str:
            self.shared.append(f"%{len(self.shared)} = {text}")
            return f"%{len(self.shared) - 1}"

        return spell(roots, _node_text, bind)

    def _value(self, value: object) -> str:
        match value:
            case Expr():
                return self._exprs([value])[0]
            case Operation(op, lane, operands, constants):
                parameters = ", ".join(map(str, (lane, *constants)))
                return f"{op}<{parameters}>({', '.join(map(self._value, operands))})"
            case Address(base, offset, displacement):
                sign = "-" if displacement < 0 else "+"
                moved = f" {sign} {abs(displacement)}" if displacement else ""
                return f"&{base}[{self._value(offset)}{moved}]"
            case Enum():
                return value.name.lower()
            case str():
                return repr(value)
            case tuple() if type(value).__str__ is object.__str__:
                items = list(map(self._value, value))
                if names := getattr(value, "_fields", None):
                    items = [f"{name}={item}" for name, item in zip(names, items, strict=True)]
                return f"({', '.join(items)})"
        return str(value)
