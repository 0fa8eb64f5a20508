"""Merges the functions that came out alike at several calls, and drops unused parameters."""

from __future__ import annotations

from dataclasses import fields, is_dataclass, replace
from typing import Any

from smil2freia.ir.graph import Node
from smil2freia.ir.scalars import Const, Var, may_fail, vars_in
from smil2freia.ir.statements import (
    Call,
    Comment,
    Function,
    Label,
    Program,
    Statement,
    mentioned_in,
    transform,
    walk,
)
from smil2freia.passes.report import Report


def merge_duplicate_functions(program: Program, report: Report) -> None:
    shared = program.globals()
    used_elsewhere = {
        var for f in program.functions for e in walk(f.body) for var in _failing_arguments(e)
    }
    kept: dict[object, Function] = {}
    merged: dict[Function, tuple[Function, list[bool]]] = {}

    def redirected(statement: Statement) -> list[Statement]:
        if not isinstance(statement, Call):
            return [statement]
        function, wanted = merged[statement.function]
        arguments = tuple(
            each for each, is_wanted in zip(statement.arguments, wanted, strict=True) if is_wanted
        )
        return [replace(statement, function=function, arguments=arguments)]

    for function in program.functions:
        function.body = transform(function.body, redirected)
        if function is not program.entry:
            used = mentioned_in(function.body) | vars_in(function.results) | shared | used_elsewhere
            wanted = [each in used for each in function.parameters]
            function.parameters = tuple(each for each in function.parameters if each in used)
            merged[function] = kept.setdefault(_structural_key(function, shared), function), wanted
    program.functions = [*kept.values(), program.entry]


def _failing_arguments(statement: Statement) -> list[Var]:
    """List the parameters whose argument must be evaluated, whether they are used or not."""
    pairs = (
        zip(statement.function.parameters, statement.arguments, strict=True)
        if isinstance(statement, Call)
        else ()
    )
    return [parameter for parameter, argument in pairs if may_fail(argument)]


def _structural_key(function: Function, shared: set[Var]) -> object:
    """Return a key that is equal for functions that differ only in their variables and labels."""
    numbers: dict[object, int] = {}

    def form(thing: Any) -> object:
        if isinstance(thing, Label) or (isinstance(thing, Var) and thing not in shared):
            return numbers.setdefault(thing, len(numbers)), getattr(thing, "type", None)
        if isinstance(thing, list | tuple):
            return tuple(form(each) for each in thing if not isinstance(each, Comment))
        if isinstance(thing, Node):
            return form(thing.var)
        if is_dataclass(thing) and not isinstance(thing, Var | Const | Function):
            return type(thing), *(form(getattr(thing, each.name)) for each in fields(thing))
        return thing

    return function.name, form((function.parameters, function.body, function.results))
