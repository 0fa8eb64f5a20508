"""What operands mean: evaluating them, and finding the overload that their types fit."""

from __future__ import annotations

import ast
import builtins
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import CodeType
from typing import Any

from vsoc.asm.graph import Deferred, Position
from vsoc.asm.pools import Namespace, Operation, Scope
from vsoc.asm.syntax import AssemblyError, Block, Operand, Statement
from vsoc.support.diagnostics import Diagnostic, did_you_mean

_FOREIGN_LABEL = re.compile(r"(\w+)\s*:\s*(\w+)")


@dataclass(frozen=True)
class Context:
    """Where an operand stands."""

    namespace: Namespace
    scope: Scope
    find_namespace: Callable[[str], Namespace | None]


def resolve(statement: Statement, context: Context) -> tuple[Operation, list[Any]]:
    """The most specific overload that takes the statement's operands, and its arguments."""
    namespace = context.namespace
    overloads = namespace.operations.get(statement.mnemonic)
    if overloads is None:
        only_directives = all(name.startswith(".") for name in namespace.operations)
        raise AssemblyError(
            f"'{namespace.spelling}' has no operation '{statement.mnemonic}'",
            statement.span,
            hint="give it some, with .import or regmn"
            if only_directives and not statement.mnemonic.startswith(".")
            else did_you_mean(statement.mnemonic, namespace.operations),
        )
    values: dict[int, Any] = {}  # an expression is evaluated once, however many overloads ask

    def argument(index: int, type_name: str) -> Any:
        operand = statement.operands[index]
        if isinstance(operand, Block) or type_name == "block":
            if isinstance(operand, Block) and type_name == "block":
                return operand
            raise AssemblyError(f"operand {index + 1} is not of type {type_name}", operand.span)
        if type_name in namespace.types or type_name == "name":
            return _symbol(operand, type_name, namespace)
        if index not in values:
            values[index] = evaluate(operand, context)
        return _typed(values[index], type_name, operand)

    failures: dict[Operation, Diagnostic] = {}
    for overload in overloads:
        types = overload.types_for(len(statement.operands))
        if types is not None:
            try:
                return overload, [argument(index, name) for index, name in enumerate(types)]
            except AssemblyError as error:
                failures[overload] = error.diagnostics[0]
    if len(set(failures.values())) == 1:
        raise AssemblyError(set(failures.values()))
    wrong_count = Diagnostic("the number of operands differs")
    raise AssemblyError(
        f"no form of '{statement.mnemonic}' takes these operands",
        statement.span,
        notes=[
            Diagnostic(f"{overload}: {failures.get(overload, wrong_count).message}")
            for overload in overloads
        ],
    )


def _symbol(operand: Operand, type_name: str, namespace: Namespace) -> Any:
    symbols = namespace.types.get(type_name, {})
    if type_name == "name" and operand.text.isidentifier():
        return operand.text
    if operand.text in symbols:
        return symbols[operand.text]
    examples = ", ".join(list(symbols)[:8]) + (", ..." if len(symbols) > 8 else "")
    raise AssemblyError(
        f"'{operand.text}' is not of type {type_name}",
        operand.span,
        hint=f"that type has {examples}" if examples else None,
    )


def _typed(value: Any, type_name: str, operand: Operand) -> Any:
    if type_name == "str":
        if isinstance(value, str):
            return value
        raise AssemblyError(f"'{operand.text}' is not a string", operand.span)
    if not isinstance(value, Deferred):
        return _integer(value, operand)
    if type_name == "int":
        raise AssemblyError(f"'{operand.text}' is not a number that is known here", operand.span)
    return value


def _integer(value: Any, operand: Operand) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise AssemblyError(f"'{operand.text}' is not an integer", operand.span) from None


def evaluate(operand: Operand, context: Context) -> Any:
    """An operand's value as a Python expression; a Deferred if it names labels.

    A name is a label if one is in scope, then a constant, a global of the Python segments, or a
    built-in. Any other is taken for a label that is still to come.
    """
    text, span, scope = operand.text, operand.span, context.scope
    if text.isascii() and text.isdigit() and len(text) < 20:
        return int(text)
    if foreign := _FOREIGN_LABEL.fullmatch(text):
        return Deferred(span, lambda: {text: _foreign_label(foreign, operand, context)})

    code, names = (None, (text,)) if text.isidentifier() else _compile(operand)
    known: dict[str, Any] = {}
    pools = (context.namespace.constants, context.namespace.python, vars(builtins))
    for name in names:
        pool = next((pool for pool in pools if name in pool), None)
        if pool is not None and not scope.find(name):
            known[name] = pool[name]

    def find_labels() -> dict[str, Position]:
        return {name: scope.require(name, span) for name in names if name not in known}

    if code is None:
        return known[text] if known else Deferred(span, find_labels)

    def run(addresses: Mapping[str, int]) -> Any:
        try:
            return eval(code, {**known, **addresses})
        except Exception as error:
            raise AssemblyError(f"{type(error).__name__}: {error}", span) from error

    if len(known) == len(names):
        return run({})
    return Deferred(span, find_labels, lambda addresses: _integer(run(addresses), operand))


def _foreign_label(match: re.Match[str], operand: Operand, context: Context) -> Position:
    namespace = context.find_namespace(match[2])
    if namespace is None:
        raise AssemblyError(f"the namespace '{match[2]}' has no sections", operand.span)
    return Scope(namespace.labels).require(match[1], operand.span)


def _compile(operand: Operand) -> tuple[CodeType, tuple[str, ...]]:
    try:
        return _compile_text(operand.text)
    except (SyntaxError, ValueError, MemoryError):
        problem = f"'{operand.text}' is not an expression" if operand.text else "missing operand"
        raise AssemblyError(problem, operand.span) from None


@lru_cache(maxsize=4096)
def _compile_text(text: str) -> tuple[CodeType, tuple[str, ...]]:
    """The expression's code, and the names that it reads without binding them itself."""
    tree = ast.parse(text, mode="eval")
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    bound = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    bound |= {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    free = dict.fromkeys(node.id for node in names if node.id not in bound)
    return compile(tree, "<operand>", "eval"), tuple(free)
