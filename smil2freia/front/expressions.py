"""Translates expressions. Their statements go in the context's code, and a value is returned."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

from smil2freia.front import (
    calls,
    elements,
    functions,
    images,
    names,
    numbers,
    operators,
    sequences,
    text,
)
from smil2freia.front.context import Context, Refusal, Scope
from smil2freia.front.functions import Closure
from smil2freia.front.iteration import iteration_of
from smil2freia.front.names import Module, narrowed
from smil2freia.front.order import protected
from smil2freia.front.source import Definition, is_reported, stored_names
from smil2freia.front.state import Name
from smil2freia.front.values import (
    FALSE,
    NONE,
    TRUE,
    Element,
    Items,
    Maybe,
    Picture,
    Scalar,
    Static,
    Value,
    describe,
    is_a,
    scalar,
)
from smil2freia.ir.scalars import Type, is_constant

OPERATORS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}


def evaluate(context: Context, node: ast.expr, *, is_tested: bool = True) -> Value:
    """Translate an expression.

    Without `is_tested`, nothing looks at its value if it is a status.
    """
    outer, context.node = context.node, node
    context.counters.count_expression()
    is_tested &= node not in context.dropped
    parts = [] if is_tested else _result_parts(node)
    context.dropped.update(parts)
    try:
        value = (
            _call(context, node, is_tested) if isinstance(node, ast.Call) else _value(context, node)
        )
    finally:
        context.dropped.difference_update(parts)
    if isinstance(value, Items):
        sequences.require_few(context, value.weight)
    context.node = outer
    return value


def _result_parts(node: ast.expr) -> list[ast.expr]:
    """List the subexpressions whose values only become the expression's own."""
    match node:
        case ast.IfExp(_, body, otherwise):
            return [body, otherwise]
        case ast.BoolOp(_, [*_, last]) | ast.ListComp(last):
            return [last]
    return []


def _value(context: Context, node: ast.expr) -> Value:
    match node:
        case ast.Constant(value):
            return _literal(context, value)
        case ast.Name(name):
            return names.load(context, name)
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value))):
            return _literal(context, -value)
        case ast.UnaryOp(ast.Not(), operand):
            return numbers.negation(condition(context, operand))
        case ast.UnaryOp(op, operand):
            return operators.unary(context, OPERATORS[type(op)], evaluate(context, operand))
        case ast.BinOp(left, op, right) if type(op) in OPERATORS:
            return operators.binary(context, OPERATORS[type(op)], *in_order(context, [left, right]))
        case ast.BoolOp(op, operands):
            return _short_circuit(context, isinstance(op, ast.And), operands)
        case ast.Compare(left, ops, [right, *others]):
            first, second = in_order(context, [left, right])
            return _chain(context, first, second, ops, others)
        case ast.IfExp(test, body, otherwise):
            sides = narrowed(
                context, test, lambda: evaluate(context, body), lambda: evaluate(context, otherwise)
            )
            return numbers.choose(context, condition(context, test), *sides)
        case ast.Tuple(items) | ast.List(items):
            return Items(tuple(in_order(context, items)), isinstance(node, ast.List))
        case ast.ListComp():
            return _comprehension(context, node)
        case ast.JoinedStr(parts):
            return text.composed(context, _interpolated(context, parts))
        case ast.Attribute(owner, name):
            return attribute(context, evaluate(context, owner), name)
        case ast.Subscript(owner, ast.Slice(lower, upper, step)):
            parts = [
                each or ast.copy_location(ast.Constant(None), node) for each in (lower, upper, step)
            ]
            whole, *bounds = map(context.usable, in_order(context, [owner, *parts]))
            return sequences.sliced(context, whole, bounds)
        case ast.Subscript(owner, index):
            return item(context, *in_order(context, [owner, index]))
        case ast.Lambda():
            return closure(context, node)
    if is_reported(node):
        raise Refusal
    context.refuse("this kind of expression cannot be compiled")


def _literal(context: Context, value: object) -> Value:
    if value is not None and not is_constant(value):
        context.refuse(f"a constant of the type {type(value).__name__} cannot be compiled")
    if not numbers.fits(value):
        context.refuse("this integer does not fit in 64 bits")
    return (
        NONE
        if value is None
        else scalar(text.literal(context, value) if isinstance(value, str) else value)
    )


def closure(context: Context, node: Definition) -> Static:
    if node.args.kwarg or getattr(node, "decorator_list", None):
        context.refuse("`**` parameters and decorators cannot be compiled")
    defaults = {
        name: context.held(evaluate(context, each), name)
        for name, each in functions.default_nodes(node).items()
    }
    return Static(Closure(node, context.scope, defaults))


def attribute(context: Context, given: Value, name: str) -> Value:
    owner = context.usable(given)
    if isinstance(owner, Static) and isinstance(owner.thing, Module):
        return names.member(context, owner.thing, name)
    if isinstance(owner, Element):
        return elements.attribute(context, owner, name)
    context.refuse(f"`{name}` of {describe(owner)} cannot be compiled, unless it is called")


def item(context: Context, owner: Value, index: Value) -> Value:
    whole, position = context.usable(owner), context.usable(index)
    if isinstance(whole, Picture):
        return images.get_pixel(context, whole, [position])
    return sequences.item(context, whole, numbers.whole(context, position, "an index"))


def in_order(context: Context, nodes: Sequence[ast.expr]) -> list[Value]:
    """Evaluate expressions from left to right, so that none changes the value of an earlier one."""
    found: list[tuple[Value, int]] = []
    for node in nodes:
        if isinstance(node, ast.Starred):
            values = sequences.items_of(context, evaluate(context, node.value), "what `*` unpacks")
        else:
            values = [
                _comprehension(context, node)
                if isinstance(node, ast.GeneratorExp)
                else evaluate(context, node)
            ]
        found += [(each, len(context.code)) for each in values]
    return [protected(context, value, since) for value, since in reversed(found)][::-1]


# ---- Conditions ----


def condition(context: Context, node: ast.expr) -> Scalar:
    """Return whether an expression is true."""
    if isinstance(node, ast.Compare) and len(node.ops) == 1:
        context.node, op = node, OPERATORS[type(node.ops[0])]
        left, right = in_order(context, [node.left, *node.comparators])
        return operators.holds(context, op, left, right)
    if not isinstance(node, ast.BoolOp):
        return operators.truth(context, evaluate(context, node))
    first, *others = node.values
    rest = (
        others[0] if len(others) == 1 else ast.copy_location(ast.BoolOp(node.op, others), others[0])
    )
    if isinstance(node.op, ast.And):
        sides = narrowed(context, first, lambda: condition(context, rest), lambda: FALSE)
    else:
        sides = narrowed(context, first, lambda: TRUE, lambda: condition(context, rest))
    return operators.as_scalar(numbers.choose(context, condition(context, first), *sides))


def _short_circuit(context: Context, is_and: bool, operands: Sequence[ast.expr]) -> Value:
    first = evaluate(context, operands[0])
    if len(operands) == 1:
        return first
    is_bool = is_a(first, Type.BOOL)
    first = first if is_bool else context.held(first, "operand")
    true = first.value if isinstance(first, Maybe) else first

    def rest() -> Value:
        return _short_circuit(context, is_and, operands[1:])

    sides = (
        (rest, lambda: FALSE if is_bool else first)
        if is_and
        else (lambda: TRUE if is_bool else true, rest)
    )
    return numbers.choose(
        context,
        operators.truth(context, first),
        *narrowed(context, operands[0], *sides),
    )


def _chain(
    context: Context, a: Value, b: Value, ops: Sequence[ast.cmpop], others: Sequence[ast.expr]
) -> Value:
    """Translate a chain of comparisons, whose first two operands have their values."""
    if not others:
        return operators.compare(context, OPERATORS[type(ops[0])], a, b)
    b = context.simple(b) if isinstance(b, Scalar) else context.held(b, "operand")
    holds = operators.compare(context, OPERATORS[type(ops[0])], a, b)
    if not isinstance(holds, Scalar):
        context.refuse(
            "a chain of comparisons would test whether a whole image is white", "join two with `&`"
        )

    def rest() -> Value:
        since = len(context.code)
        following = evaluate(context, others[0])
        return _chain(context, protected(context, b, since), following, ops[1:], others[1:])

    return numbers.choose(context, holds, rest, lambda: FALSE)


# ---- Text, assignment and lists ----


def _interpolated(context: Context, parts: Sequence[ast.expr]) -> list[Any]:
    fields = [each for each in parts if isinstance(each, ast.FormattedValue)]
    values = dict(zip(fields, in_order(context, [each.value for each in fields]), strict=True))
    pieces: list[Any] = []
    for part in parts:
        if isinstance(part, ast.FormattedValue):
            spec = (
                context.constant(evaluate(context, part.format_spec), "a format")
                if part.format_spec
                else ""
            )
            pieces += text.field(
                context, values[part], chr(part.conversion) if part.conversion > 0 else None, spec
            )
        else:
            pieces.append(context.constant(evaluate(context, part), "text"))
    return pieces


def bind(context: Context, target: ast.expr, value: Value, *, is_lent: bool = False) -> None:
    """Assign a value to a target, which may be a name, a tuple, an attribute or an item."""
    match target:
        case ast.Name(name):
            names.assign(context, name, value, is_lent=is_lent)
        case ast.Tuple(targets) | ast.List(targets):
            items = sequences.unpacked(context, value, len(targets))
            stored = set(stored_names(targets))
            for index, each in enumerate(items):  # all are read before any is assigned
                is_read = any(var.name in stored for var in context.vars_of(each))
                items[index] = (
                    context.held(each, "next")
                    if index and (is_read or len(stored) < len(items))
                    else each
                )
            for part, each in zip(targets, items, strict=True):
                bind(context, part, each, is_lent=is_lent)
        case ast.Attribute(owner, name):
            elements.set_attribute(context, evaluate(context, owner), name, value)
        case ast.Subscript(owner, index):
            since = len(context.code)
            whole, position = in_order(context, [owner, index])
            set_item(context, whole, position, protected(context, value, since))
        case _:
            context.refuse("this assignment cannot be compiled")


def set_item(context: Context, owner: Value, index: Value, value: Value) -> None:
    if isinstance(image := context.usable(owner), Picture):
        images.set_pixel(
            context, image, [context.usable(index), context.usable(value)], is_tested=False
        )
    else:
        sequences.set_item(
            context, owner, numbers.whole(context, context.usable(index), "an index"), value
        )


def _comprehension(context: Context, node: ast.ListComp | ast.GeneratorExp) -> Items:
    items: list[Value] = []
    outer, own = context.scope, stored_names(each.target for each in node.generators)
    scope = Scope(outer.source, None, outer)

    def fill(generators: Sequence[ast.comprehension]) -> None:
        if not generators:
            items.append(context.held(evaluate(context, node.elt), "item"))
            return sequences.require_few(context, len(items))
        first, *others = generators
        iteration = iteration_of(context, first.iter, evaluate)
        context.scope, scope.names = scope, set(own)

        def iterate(value: Value) -> None:
            bind(context, first.target, value, is_lent=True)
            if all(context.constant(condition(context, e), "a list's filter") for e in first.ifs):
                fill(others)

        return iteration.unrolled(context, iterate)

    try:
        fill(node.generators)
    finally:
        context.scope = outer
    for name in own:
        context.state.values.pop(Name(scope, name), None)
    return Items(tuple(items), is_list=True)


# ---- Calls ----


def _call(context: Context, node: ast.Call, is_tested: bool) -> Value:
    if any(each.arg is None for each in node.keywords):
        context.refuse("`**` in a call cannot be compiled")
    method = node.func.attr if isinstance(node.func, ast.Attribute) else None
    callee = evaluate(
        context, node.func.value if isinstance(node.func, ast.Attribute) else node.func
    )
    if method and isinstance(callee, Static) and isinstance(callee.thing, Module):
        context.node = node.func
        callee, method, context.node = names.member(context, callee.thing, method), None, node
    since = len(context.code)
    given = in_order(context, [*node.args, *(each.value for each in node.keywords)])
    callee, count = protected(context, callee, since), len(given) - len(node.keywords)
    arguments = given[:count]
    keywords = {
        each.arg or "": value for each, value in zip(node.keywords, given[count:], strict=True)
    }

    return calls.call(context, callee, method, arguments, keywords, is_tested=is_tested)
