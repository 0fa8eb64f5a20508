"""Translates statements. One that is refused is reported, and the rest are still looked at."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Sequence

from smil2freia import smil
from smil2freia.front import (
    builtin_functions,
    elements,
    flow,
    functions,
    names,
    numbers,
    operators,
    sequences,
    text,
)
from smil2freia.front.context import Context, JumpTarget, NeedsConstant, Refusal, Use
from smil2freia.front.expressions import (
    OPERATORS,
    attribute,
    bind,
    closure,
    condition,
    evaluate,
    in_order,
    item,
    set_item,
)
from smil2freia.front.flow import Checkpoint
from smil2freia.front.iteration import Iteration, iteration_of
from smil2freia.front.names import MODULES, ONLY_SMIL, PACKAGE, SMIL, narrowed
from smil2freia.front.order import protected
from smil2freia.front.source import is_reported, stored_names
from smil2freia.front.state import Name
from smil2freia.front.values import FALSE, NONE, Conflict, Scalar, Static, Value, atoms
from smil2freia.ir.scalars import may_fail
from smil2freia.ir.statements import Comment

_MAX_UNROLLED = 32  # copies of a body, unless the loop cannot be compiled otherwise


def run_body(context: Context, body: Sequence[ast.stmt]) -> None:
    for node in body:
        context.node = node
        context.counters.count_statement()
        state, code, scope, loops = context.state, context.code, context.scope, list(context.loops)
        try:
            if context.has_comments and not isinstance(node, ast.FunctionDef):
                for comment in context.scope.source.comments.get(node, ()):
                    context.emit(Comment(comment))
            _run(context, node)
        except Refusal as refusal:
            if isinstance(refusal, NeedsConstant) and context.retries:
                raise
            context.state, context.code, context.scope, context.loops = state, code, scope, loops
            context.report(refusal)
            _go_on_after(context, node)


Context.run_body = run_body


def _go_on_after(context: Context, node: ast.stmt) -> None:
    """Check what is inside a refused statement, and keep its names from causing more errors."""
    for name in stored_names([node]):
        context.state.values[names.key_of(context, name)] = Conflict()
    if isinstance(node, ast.Return):
        functions.finish(context, Conflict())
    if isinstance(node, ast.If | ast.While | ast.For):
        for body in (node.body, node.orelse):
            state = context.state.copy()
            with flow.inside(context, JumpTarget(), JumpTarget()):
                context.path(lambda: run_body(context, body), [])  # noqa: B023
            context.state = state


def _run(context: Context, node: ast.stmt) -> None:
    context.use = _use_of(context, node)
    match node:
        case ast.Expr(ast.Constant(str(words))):
            if context.has_comments and words.strip():
                context.emit(Comment(words.strip()))
        case ast.Expr(value):
            _discard(context, evaluate(context, value, is_tested=False))
        case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.expr() as value):
            bind(context, target, evaluate(context, value, is_tested=context.use.is_read))
        case ast.Assign(targets, value):
            shared = context.held(evaluate(context, value), "value")
            for target in targets:
                bind(context, target, shared)
        case ast.AugAssign(target, op, value) if type(op) in OPERATORS:
            _update(context, target, OPERATORS[type(op)], value)
        case ast.If(test, body, otherwise):
            sides = narrowed(
                context, test, lambda: run_body(context, body), lambda: run_body(context, otherwise)
            )
            context.branch(condition(context, test), *sides)
        case ast.While():
            _while(context, node)
        case ast.For():
            _for(context, node)
        case ast.Break():
            context.jump(context.loops[-1].end)
        case ast.Continue():
            context.jump(context.loops[-1].again)
        case ast.Return(value):
            is_read = context.use.is_read
            result = evaluate(context, value, is_tested=is_read) if value else NONE
            functions.finish(context, result)
        case ast.FunctionDef(name):
            names.assign(context, name, closure(context, node))
        case ast.Import() | ast.ImportFrom():
            _import(context, node)
        case ast.Assert(test, message):
            failure = narrowed(
                context, test, lambda: None, lambda: _fail(context, "AssertionError", message)
            )
            context.branch(condition(context, test), *failure)
        case ast.Raise(ast.Call(ast.Name(kind), [] | [_] as given, [])):
            _fail(context, kind, given[0] if given else None)
        case ast.Raise(ast.Name(kind)):
            _fail(context, kind, None)
        case ast.Delete(targets) if all(isinstance(each, ast.Name) for each in targets):
            for name in stored_names(targets):
                names.load(context, name)
                context.state.values.pop(key := names.key_of(context, name), None)
                key.scope.declared.pop(name, None)
        case ast.Pass() | ast.Global() | ast.AnnAssign():
            pass
        case _ if is_reported(node):
            raise Refusal
        case _:
            context.refuse("this kind of statement cannot be compiled")


def _use_of(context: Context, node: ast.stmt) -> Use:
    """Return what the script does with the value of a statement's expression."""
    source, symbols = context.scope.source, context.scope.symbols
    if isinstance(node, ast.Return):
        return context.result_use
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return Use(not isinstance(node, ast.Expr), hasattr(node, "test"))
    stored = set(stored_names([node]))
    is_returned = bool(symbols and stored & symbols.returned)
    is_tested = bool(stored & source.tested_for_none)
    is_read = not stored or bool(stored & source.read_names)
    return Use(is_read, is_tested or (is_returned and context.result_use.may_be_none))


def _discard(context: Context, value: Value) -> None:
    """Evaluate the parts of an unused value that can stop the program."""
    for atom in atoms(value):
        if isinstance(atom, Scalar) and may_fail(atom.expr):
            context.kept(atom, "unused")


def _update(context: Context, target: ast.expr, op: str, right: ast.expr) -> None:
    """Translate an augmented assignment."""
    parts = [target.value] if isinstance(target, ast.Attribute | ast.Subscript) else []
    parts += [target.slice] if isinstance(target, ast.Subscript) else []
    operands = [context.held(each, "place") for each in in_order(context, parts)]
    if isinstance(target, ast.Attribute):
        old = attribute(context, operands[0], target.attr)
    else:
        old = item(context, *operands) if operands else evaluate(context, target)
    since = len(context.code)
    operand = evaluate(context, right)
    new = operators.binary(context, op, protected(context, old, since), operand, in_place=True)
    if isinstance(target, ast.Attribute):
        elements.set_attribute(context, operands[0], target.attr, new)
    elif new != old and operands:
        set_item(context, operands[0], operands[1], new)
    elif new != old:
        bind(context, target, new)


def _fail(context: Context, kind: str, message: ast.expr | None) -> None:
    value = evaluate(context, message) if message else NONE
    if kind == "SystemExit":
        builtin_functions.leave(context, value)
    exception = getattr(builtins, kind, None)
    if not (isinstance(exception, type) and issubclass(exception, Exception)):
        context.refuse(f"`{kind}` is not one of Python's own exceptions")
    context.require(FALSE, kind, *(text.shown(context, value) if message else ()))


def _import(context: Context, node: ast.Import | ast.ImportFrom) -> None:
    for alias in node.names:
        path = (
            alias.name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
        )
        if path == "__future__":
            continue
        if path not in MODULES:
            context.refuse(f"the module '{path}' cannot be compiled", ONLY_SMIL)
        module = MODULES[path]
        if isinstance(node, ast.Import):
            is_nested = "." in path and not alias.asname
            names.assign(
                context,
                alias.asname or path.partition(".")[0],
                Static(PACKAGE if is_nested else module),
            )
        elif alias.name != "*":
            names.assign(
                context, alias.asname or alias.name, names.member(context, module, alias.name)
            )
        elif module == SMIL:
            context.scope.has_star = True
            for name in smil.__all__:
                context.state.values.pop(Name(context.scope, name), None)
        else:
            context.refuse(f"`from {path} import *` cannot be compiled", "name what is imported")


# ---- Loops ----


def _loop_locals(context: Context, node: ast.For | ast.While) -> list[Name]:
    """List the names that no iteration of the loop passes on to the next."""
    symbols = context.scope.symbols
    found = symbols.local_to(node) - symbols.globals if symbols else ()
    return [Name(context.scope, name) for name in found]


def _while(context: Context, node: ast.While) -> None:
    def finish() -> None:
        loop = context.loops.pop()  # a `break` in the `else` is for the loop outside
        try:
            run_body(context, node.orelse)
        finally:
            context.loops.append(loop)
        context.jump(loop.end)

    def iterate() -> None:
        context.node, context.use = node, _use_of(context, node)
        leave, stay = narrowed(context, ast.UnaryOp(ast.Not(), node.test), finish, lambda: None)
        context.branch(numbers.negation(condition(context, node.test)), leave, stay)
        run_body(context, node.body)

    flow.repeat(context, iterate, _loop_locals(context, node))


def _for(context: Context, node: ast.For) -> None:
    """Translate a `for`. It is unrolled if it is short, or cannot be compiled otherwise."""
    items = iteration_of(context, node.iter, evaluate)
    if (as_range := items.as_range) is None:
        return _unrolled(context, node, items, 1)
    known = sequences.known_range(as_range)
    trip_count = None if known is None else len(known[: sequences.MAX_ITEMS + 1])
    is_short = trip_count is not None and trip_count * context.unrolled <= _MAX_UNROLLED
    jumps = (isinstance(each, ast.Break | ast.Continue | ast.Return) for each in ast.walk(node))
    if context.optimising and is_short and not any(jumps):
        return _unrolled(context, node, items, trip_count or 1)

    def iterate(number: Scalar) -> None:
        context.node = node
        bind(context, node.target, items.member(number))
        run_body(context, node.body)

    checkpoint, can_unroll = (
        Checkpoint(context),
        trip_count is not None and trip_count <= sequences.MAX_ITEMS,
    )
    if can_unroll:
        context.retries.append("loop")
    try:
        return flow.count(
            context,
            as_range,
            iterate,
            _loop_locals(context, node),
            lambda: run_body(context, node.orelse),
        )
    except NeedsConstant:
        if not can_unroll:
            raise
        checkpoint.undo()
    finally:
        if can_unroll:
            context.retries.pop()
    return _unrolled(context, node, items, trip_count or 1)


def _unrolled(context: Context, node: ast.For, items: Iteration, copies: int) -> None:
    end, outer = JumpTarget(), (context.unrolled, context.has_comments)
    context.rewrites["unroll a loop"] += 1

    def body(value: Value) -> None:
        bind(context, node.target, value, is_lent=True)
        run_body(context, node.body)

    def iterate(value: Value) -> None:
        with flow.inside(context, end, again := JumpTarget()):
            context.block(again, lambda: body(value))
        context.node, context.has_comments = node, False

    def all_iterations() -> None:
        items.unrolled(context, iterate)
        context.has_comments = outer[1]
        run_body(context, node.orelse)

    context.unrolled *= max(copies, 1)
    try:
        context.block(end, all_iterations)
    finally:
        context.unrolled, context.has_comments = outer
