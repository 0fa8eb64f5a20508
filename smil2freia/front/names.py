"""Reads and assigns names, and knows the members of the modules that a script may import."""

from __future__ import annotations

import ast
import builtins
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from smil2freia import smil
from smil2freia.front import numbers
from smil2freia.front.context import Context, Scope, is_immutable
from smil2freia.front.state import Name
from smil2freia.front.values import (
    NONE,
    Conflict,
    Maybe,
    Mixed,
    Picture,
    Range,
    Ref,
    Scalar,
    Static,
    Value,
    describe,
    is_a,
    is_number,
    scalar,
)
from smil2freia.ir.scalars import Const, Type, Var
from smil2freia.ir.statements import Assign
from smil2freia.smil import _missing
from vsoc.support.diagnostics import did_you_mean


@dataclass(frozen=True)
class Module:
    name: str
    description = "a module"


@dataclass(frozen=True)
class Stream:
    number: int
    description = "a stream"


SMIL, SYS, PACKAGE, MORPHO = map(Module, ("smil", "sys", "smil2freia", "Morpho"))
MODULES = {"smilPython": SMIL, "smil2freia.smil": SMIL, "smil2freia": PACKAGE, "sys": SYS}
PROVIDED = [name for name in smil.__all__ if name not in _missing.NAMES]
ONLY_SMIL = "a compiled script may use only SMIL and sys"


def member(context: Context, module: Module, name: str) -> Value:
    if module == SYS:
        return _of_sys(context, name)
    if module == PACKAGE and name == "smil":
        return Static(SMIL)
    known = {SMIL: PROVIDED, MORPHO: ["getDefaultSE", "setDefaultSE"]}.get(module, ["smil"])
    if module == SMIL and name in _missing.NAMES:
        context.refuse(_missing.absence(name))
    if name not in known:
        context.refuse(f"{module.name} has no `{name}`", did_you_mean(name, known))
    return from_smil(context, getattr(smil, name))


def from_smil(context: Context, thing: Any) -> Value:
    """Return the value for a member of SMIL, or for a module that a jitted function refers to."""
    if thing is sys or thing is smil.Morpho:
        return Static(SYS if thing is sys else MORPHO)
    if isinstance(thing, type(sys)):
        context.refuse(f"the module '{thing.__name__}' cannot be compiled", ONLY_SMIL)
    return scalar(thing) if isinstance(thing, int) else Static(thing)


def _of_sys(context: Context, name: str) -> Value:
    if name == "argv" and context.is_hosted:
        context.refuse("a jitted function cannot read sys.argv", "pass the value as an argument")
    found: dict[str, Value] = {
        "argv": Range(
            scalar(0), numbers.call("argc", Type.INT, bounds=(1, 2**31)), scalar(1), True
        ),
        "exit": Static(sys.exit),
        "maxsize": scalar(2**63 - 1),
        "stdout": Static(Stream(1)),
        "stderr": Static(Stream(2)),
    }
    if name not in found:
        context.refuse(f"sys.{name} cannot be compiled", f"these can: {', '.join(found)}")
    return found[name]


def key_of(context: Context, name: str) -> Name:
    """Return the name with the scope to which it belongs, by Python's rules."""
    scope = context.scope
    while scope.parent:
        if scope.symbols and name in scope.symbols.globals:
            return Name(scope.module, name)
        if name in (scope.symbols.locals if scope.symbols else scope.names):
            break
        scope = scope.parent
    return Name(scope, name)


def load(context: Context, name: str) -> Value:
    key = key_of(context, name)
    value = context.state.values.get(key)
    if isinstance(value, Maybe) and not value.or_none:
        context.require(value.is_present, "NameError", f"'{name}' has no value yet")
        value = context.state.values[key] = value.value
    if isinstance(value, Conflict):
        context.usable(value, f"`{name}`")
    if isinstance(value, Picture) and value.node.var:
        return context.state.picture(value.node.var)
    return value or _outside(context, key.scope, name)


def _outside(context: Context, scope: Scope, name: str) -> Value:
    """Return the value of a name that the script has not assigned."""
    if scope.parent is None:
        if scope.host and (found := scope.host(name)):
            return found
        if scope.has_star and name in smil.__all__:
            return member(context, SMIL, name)
        if name == "__name__":
            return scalar("__main__")
        if name in ("exit", "quit") or hasattr(builtins, name):
            return Static(sys.exit if name in ("exit", "quit") else getattr(builtins, name))
    if scope.has_ended:
        message = f"`{name}` belongs to a call that has ended, which cannot be compiled"
        context.refuse(message, "pass it as an argument")
    if scope.symbols and name in scope.symbols.locals:
        context.refuse(f"`{name}` has no value yet")
    known = [key.name for key in context.state.values if isinstance(key, Name)]
    known += PROVIDED if scope.has_star else []
    context.refuse(f"`{name}` is not defined", did_you_mean(name, known))


def _declare(context: Context, key: Name, value: Value) -> None:
    """Refuse a change of a variable's type. A sum that starts as an int may go on as a float."""
    while isinstance(value, Maybe | Ref):
        value = value.value if isinstance(value, Maybe) else context.state.values[value]
    if value == NONE or isinstance(value, Conflict) or key.name == "_":
        return
    first = key.scope.declared.setdefault(key.name, value)
    if describe(first) == describe(value):
        return
    if all(is_number(each) and not is_a(each, Type.BOOL) for each in (first, value)):
        is_start = isinstance(first, Scalar) and first.type is Type.INT and first.known
        if (is_start and context.loops) or Mixed in (type(first), type(value)):
            return
    is_real = {describe(first), describe(value)} == {"an int", "a float"}
    context.refuse(
        f"`{key.name}` changes type: it was {describe(first)}, and is now {describe(value)}",
        "make both floats, as in 0.0, or use another name" if is_real else "use another name",
    )


def assign(context: Context, name: str, value: Value, *, is_lent: bool = False) -> None:
    """Assign a name. A value that `is_lent` outlasts the name, which can simply stand for it."""
    key = key_of(context, name)
    if not is_lent:
        _declare(context, key, value)
    context.state.values[key] = _stored(context, key, value, is_lent)


def _stored(context: Context, key: Name, value: Value, is_lent: bool) -> Value:
    scope, name = key
    if isinstance(value, Maybe):
        is_present = context.frozen(value.is_present, f"{name}_is_set")
        return Maybe(_stored(context, key, value.value, is_lent), is_present, value.or_none)
    source = value.expr if isinstance(value, Scalar) else None
    source = value.node.var if isinstance(value, Picture) else source
    if isinstance(source, Var) and source.name not in scope.source.changed_globals:
        is_lent |= context.optimising and source.is_users and is_immutable(source)
        if is_lent:
            return value
    if isinstance(value, Picture):
        return context.put(scope.own(name, Type.IMAGE), value)
    if not isinstance(value, Scalar):
        return context.held(value, name)
    if value.known and scope.parent is None and scope.is_fixed(name) and not context.calls:
        return value.held_in(replace(value.known, label=name))
    if value.known and (context.optimising or is_lent):
        return value if isinstance(value.expr, Const) else value.held_in(value.known)
    context.emit(Assign(var := scope.own(name, value.type), value.expr))
    return value.held_in(var)


def narrowed(
    context: Context, test: ast.expr, yes: Callable[[], Any], no: Callable[[], Any]
) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """Return the two sides of a test, each knowing what the test has found to be None or not."""

    def learn(node: ast.expr, holds: bool) -> None:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                learn(operand, not holds)
            case ast.BoolOp(op, [*_, last]) if isinstance(op, ast.And) == holds:
                if not any(isinstance(each, ast.Call) for each in ast.walk(node)):
                    for each in node.values[:-1]:
                        learn(each, holds)
                learn(last, holds)
            case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                key = key_of(context, name)
                if isinstance(value := context.state.values.get(key), Maybe):
                    context.state.values[key] = (
                        NONE if isinstance(op, ast.Is) == holds else value.value
                    )

    def side(holds: bool, run: Callable[[], Any]) -> Any:
        learn(test, holds)
        return run()

    return lambda: side(True, yes), lambda: side(False, no)
