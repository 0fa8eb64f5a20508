"""Calls of the script's own functions.

The body is translated at each call, with what is known there. Optimised, it goes in the caller's
code. Otherwise it becomes a function of the IR, and a later pass merges those that came out alike.
"""

from __future__ import annotations

import ast
import inspect
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from smil2freia.front import names
from smil2freia.front.context import Context, JumpTarget, NeedsConstant, Scope, Unreachable
from smil2freia.front.flow import Checkpoint
from smil2freia.front.source import Definition
from smil2freia.front.state import Name
from smil2freia.front.values import (
    NONE,
    Element,
    Items,
    Picture,
    Ref,
    Scalar,
    Value,
    atoms,
    map_atoms,
)
from smil2freia.ir.scalars import Expr, Type, Var
from smil2freia.ir.statements import Call, Function

_MAX_CALL_DEPTH = 40


@dataclass(frozen=True, eq=False)
class Closure:
    """A function of the script, with the scope in which it was defined."""

    node: Definition
    scope: Scope
    defaults: dict[str, Value]
    description = "a function"

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "lambda")

    def signature(self) -> inspect.Signature:
        arguments, kinds = self.node.args, inspect.Parameter
        groups = (
            (arguments.posonlyargs, kinds.POSITIONAL_ONLY),
            (arguments.args, kinds.POSITIONAL_OR_KEYWORD),
            ([arguments.vararg] if arguments.vararg else [], kinds.VAR_POSITIONAL),
            (arguments.kwonlyargs, kinds.KEYWORD_ONLY),
        )
        return inspect.Signature(
            [
                inspect.Parameter(each.arg, kind, default=self.defaults.get(each.arg, kinds.empty))
                for group, kind in groups
                for each in group
            ]
        )


def default_nodes(node: Definition) -> dict[str, ast.expr]:
    positional = [*node.args.posonlyargs, *node.args.args]
    last = zip(
        positional[len(positional) - len(node.args.defaults) :], node.args.defaults, strict=True
    )
    pairs = [*last, *zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)]
    return {parameter.arg: default for parameter, default in pairs if default}


def call(
    context: Context, closure: Closure, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    """Translate a call, inline or as a function of the IR, and return its value."""
    if any(node is closure.node for node, _ in context.calls):
        context.refuse(f"`{closure.name}` calls itself, which cannot be compiled", "use a loop")
    if len(context.calls) >= _MAX_CALL_DEPTH:
        context.refuse(f"calls are nested more than {_MAX_CALL_DEPTH} deep")
    context.counters.count_call(len(context.calls))
    try:
        bound = closure.signature().bind(*arguments, **keywords)
    except TypeError as error:
        context.refuse(f"{closure.name}(): {error}")
    bound.apply_defaults()
    given = {name: Items(e) if isinstance(e, tuple) else e for name, e in bound.arguments.items()}
    if context.optimising or isinstance(closure.node, ast.Lambda):
        context.rewrites["inline a function"] += 1
        return run(context, closure, given)
    checkpoint = Checkpoint(context)
    context.retries.append("call")
    try:
        return _Outlining(context, keeps_constants=False).call(closure, given)
    except NeedsConstant:
        checkpoint.undo()
    finally:
        context.retries.pop()
    return _Outlining(context, keeps_constants=True).call(closure, given)


@contextmanager
def _entered(context: Context, closure: Closure, is_entry: bool) -> Iterator[Scope]:
    outer = context.scope, context.loops, context.returns, context.node
    source = closure.scope.source
    context.calls.append((closure.node, None if is_entry else context.span))
    context.scope, context.loops = Scope(source, source.symbols(closure.node), closure.scope), []
    try:
        yield context.scope
    finally:
        context.scope.has_ended = True
        context.scope, context.loops, context.returns, context.node = outer
        context.calls.pop()


def run(
    context: Context, closure: Closure, given: dict[str, Value], *, is_entry: bool = False
) -> Value:
    """Translate the function's body into the current code, and return its value."""
    node, end = closure.node, JumpTarget()
    body = (
        node.body
        if isinstance(node.body, list)
        else [ast.copy_location(ast.Return(node.body), node)]
    )
    with _entered(context, closure, is_entry) as scope:
        result = Name(Scope(scope.source), "result")
        context.returns = end, result

        def statements() -> None:
            for name, value in given.items():
                names.assign(context, name, value, is_lent=True)
            Context.run_body(context, body)
            finish(context, NONE)

        context.block(end, statements)
    return context.state.values.pop(result)


def finish(context: Context, value: Value) -> None:
    """Translate a `return` of this value."""
    assert context.returns
    end, result = context.returns
    is_own = isinstance(value, Picture) and value.node.var  # and so safe, as its scope ends here
    context.state.values[result] = value if is_own else context.held(value, result.name)
    for key in [
        key for key in context.state.values if getattr(key, "scope", None) is context.scope
    ]:
        del context.state.values[key]
    context.jump(end)


class _Outlining:
    """Makes a call a function of the IR.

    What varies in the arguments becomes its parameters, and what the body leaves becomes its
    results.
    """

    def __init__(self, context: Context, *, keeps_constants: bool) -> None:
        self._context, self._keeps_constants = context, keeps_constants
        self._passed: dict[Var, Scalar | Picture] = {}
        self._results: dict[Expr, Var] = {}
        self._seen: set[Ref] = set()

    def call(self, closure: Closure, given: dict[str, Value]) -> Value:
        context = self._context
        ready = {name: self._ready(value, name) for name, value in given.items()}
        before = dict(context.state.values)
        self._first_serial = Var("", Type.INT).serial
        inner = {name: self._parameters(value, name) for name, value in ready.items()}
        comments = closure.scope.source.comments.get(closure.node, [])  # type: ignore[arg-type]
        function = Function(closure.name, tuple(self._passed), (), [], tuple(comments))
        value: Value | None = None
        with context.writing(function.body), suppress(Unreachable):
            value = run(context, closure, inner)
        if value is not None:
            value = self._leave(closure.scope, before, value)
        function.results = tuple(self._results)
        context.functions.append(function)
        arguments = tuple(map(_expr_of, self._passed.values()))
        context.emit(Call(function, arguments, tuple(self._results.values())))
        if value is None:
            raise Unreachable
        return value

    def _ready(self, value: Value, name: str) -> Value:
        """Return an argument that is safe to pass.

        A variable is lent, unless the call may assign it.
        """
        changed = self._context.scope.source.changed_globals
        is_plain = isinstance(value, Scalar) or (isinstance(value, Picture) and value.node.var)
        if is_plain and not any(var.name in changed for var in self._context.vars_of(value)):
            return value
        return self._context.held(value, name)

    def _parameters(self, value: Value, name: str) -> Value:
        """Return the value as the callee sees it, with a parameter for each part that may vary."""
        state = self._context.state

        def passed(atom: Value, part: str, keeps_constants: bool = self._keeps_constants) -> Value:
            if isinstance(atom, Ref) and atom not in self._seen:
                self._seen.add(atom)
                contents = state.values[atom]
                if isinstance(contents, Element):
                    state.values[atom] = map_atoms(contents, part, lambda e, n: passed(e, n, True))
                else:
                    state.values[atom] = self._parameters(contents, part)
            if isinstance(atom, Picture):
                self._passed[var := Var(part, Type.IMAGE, is_users=True)] = atom
                state.traits[var] = self._context.traits(atom)
                return state.picture(var)
            if not isinstance(atom, Scalar) or (keeps_constants and atom.known):
                return atom.held_in(atom.known) if isinstance(atom, Scalar) and atom.known else atom
            self._passed[var := Var(part, atom.type, is_users=True)] = atom
            return atom.held_in(var) if keeps_constants else Scalar(var)

        return map_atoms(value, name, passed)

    def _leave(self, scope: Scope, before: dict[Name | Ref, Value], result: Value) -> Value:
        """Put what outlasts the call in terms of the caller's variables."""
        state, module_vars = self._context.state, scope.module.variables()
        for var, argument in self._passed.items():
            if isinstance(argument, Picture) and argument.node.var:
                state.traits[argument.node.var] = state.traits[var]

        def outside(atom: Value, name: str, is_returned: bool = False) -> Value:
            if not isinstance(atom, Scalar | Picture):
                return atom
            expr = _expr_of(atom)
            if isinstance(expr, Var) and expr in self._passed and not is_returned:
                return self._passed[expr]
            is_local = (
                isinstance(expr, Var)
                and expr.serial > self._first_serial
                and expr not in module_vars
            )
            if not (is_local or is_returned):
                return atom
            var = self._results.setdefault(expr, Var(name, expr.type))
            if isinstance(atom, Scalar):
                return atom.held_in(var)
            state.traits[var] = self._context.traits(atom)
            return state.picture(var)

        result = map_atoms(result, "result", lambda atom, name: outside(atom, name, True))
        changed = [key for key, value in state.values.items() if before.get(key) is not value]
        waiting = [key for key in changed if key in before or isinstance(key, Name)]
        waiting += [each for each in atoms(result) if isinstance(each, Ref) and each not in before]
        for key in waiting:  # it grows as new lists and elements are found
            state.values[key] = map_atoms(state.values[key], getattr(key, "name", "item"), outside)
            found = (each for each in atoms(state.values[key]) if isinstance(each, Ref))
            waiting += [
                each for each in dict.fromkeys(found) if each not in before and each not in waiting
            ]
        for key in set(changed) - set(waiting):
            del state.values[key]
        return result


def _expr_of(atom: Scalar | Picture) -> Expr:
    return atom.expr if isinstance(atom, Scalar) else atom.node.parameters[0]
