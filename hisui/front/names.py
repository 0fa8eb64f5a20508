"""The mistakes that show without knowing any argument's type, so that parsing can report them."""

from __future__ import annotations

from collections.abc import Iterator

from hisui.errors import SourceError
from hisui.front import syntax
from hisui.front.builtins import ARITIES, RANGES
from hisui.front.expressions import PREDEFINED
from hisui.front.syntax import Function, Module, Node
from vsoc.support.diagnostics import Diagnostic, did_you_mean

_MAX_ERRORS = 20


def check_names(module: Module) -> None:
    constants = {syntax.root_name(node.parts[0]) for node in module.constants}
    found = list(_unknown(module, module.constants, constants))
    for function in module.functions.values():
        own = {each.name for each in (*function.inputs, *function.outputs)}
        found += _unknown(module, list(function.body), constants | own)
        found += _recursion(module, function)
    if found:
        raise SourceError(found[:_MAX_ERRORS])


def _unknown(module: Module, body: list[Node], given: set[str | None]) -> Iterator[Diagnostic]:
    nodes = list(syntax.walk(body))
    units = (syntax.root_name(node.parts[0]) for node in nodes if node.kind == "each")
    known = [name for name in (*given, *syntax.replaced(body), *units, *PREDEFINED) if name]
    functions = [*module.functions, *ARITIES, *RANGES, "emit"]
    for node in nodes:
        names = (
            known
            if node.kind == "name"
            else functions
            if node.kind == "apply"
            else list(module.functions)
        )
        if node.kind in ("name", "apply", "call") and node.value not in names:
            noun = "name" if node.kind == "name" else "function"
            yield Diagnostic(
                f"unknown {noun} '{node.value}'", node.span, did_you_mean(node.value, names)
            )


def _recursion(module: Module, function: Function) -> Iterator[Diagnostic]:
    reached = [function]
    for caller in reached:
        for node in syntax.walk(caller.body):
            callee = module.functions.get(node.value) if node.kind in ("call", "apply") else None
            if callee is function:
                yield Diagnostic(
                    f"'{function.name}' calls itself, and there is no recursion", node.span
                )
                return
            if callee and callee not in reached:
                reached.append(callee)
