"""Expressions. Their statements go in the context's code, and what is left is the value."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from smil2freia import smil
from smil2freia.front import (
    builtin_functions,
    elements,
    functions,
    images,
    library,
    morphology_meanings,  # noqa: F401  (with pixel_meanings, fills the library)
    names,
    numbers,
    operators,
    sequences,
    text,
)
from smil2freia.front.context import Context, Refusal, Scope, Use
from smil2freia.front.functions import Closure
from smil2freia.front.names import Module, Stream
from smil2freia.front.source import Definition, is_reported, stored_names
from smil2freia.front.state import Name
from smil2freia.front.values import (
    FALSE,
    NONE,
    TRUE,
    Counting,
    Element,
    Items,
    Maybe,
    Picture,
    Scalar,
    Static,
    Value,
    describe,
    is_a,
    map_atoms,
    scalar,
)
from smil2freia.ir.graph import vars_of
from smil2freia.ir.scalars import Op, Type, Var, is_constant, vars_in
from smil2freia.ir.statements import Body, Call, Exit, Load, Print, Save, Statement, Write, walk
from smil2freia.smil._forms import Function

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
_IMAGE_CLASSES = {smil.Image: None, smil.Image_UINT8: "UINT8", smil.Image_UINT16: "UINT16"}


def evaluate(context: Context, node: ast.expr, *, is_tested: bool = True) -> Value:
    """Without `is_tested`, nothing looks at the value if it is a status."""
    outer, context.node = context.node, node
    value = _call(context, node, is_tested) if isinstance(node, ast.Call) else _value(context, node)
    context.node = outer
    return value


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
    whole, place = context.usable(owner), context.usable(index)
    if isinstance(whole, Picture):
        return images.get_pixel(context, whole, [place])
    return sequences.item(context, whole, numbers.whole(context, place, "an index"))


# ---- Order of evaluation ----


def _with_callees(code: Body) -> Iterator[Statement]:
    for statement in walk(code):
        yield statement
        if isinstance(statement, Call):
            yield from _with_callees(statement.function.body)


def protected(context: Context, value: Value, since: int) -> Value:
    """A value that was found before the code from `since` on, safe from what that code does."""
    later = list(_with_callees(context.code[since:]))
    written = {var for statement in later for var in statement.writes()}
    acts = any(isinstance(each, Write | Load | Save | Print | Exit) for each in later)

    def protect(atom: Any, name: str) -> Value:
        if isinstance(atom, Scalar) and (
            (acts and isinstance(atom.expr, Op)) or vars_in([atom.expr]) & written
        ):
            return context.kept(atom, name)
        if isinstance(atom, Picture) and (
            (acts and atom.pending) or vars_of([atom.node]) & written
        ):
            return context.put(Var(name, Type.IMAGE), atom)
        return atom  # type: ignore[no-any-return]

    if not later:
        return value
    with context.writing([]) as earlier:
        value = map_atoms(value, "operand", protect)
    context.code[since:since] = earlier
    return value


def in_order(context: Context, nodes: Sequence[ast.expr]) -> list[Value]:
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


def narrowed(
    context: Context, test: ast.expr, yes: Callable[[], Any], no: Callable[[], Any]
) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """The two sides, each knowing what the test has found to be None or not."""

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
                key = names.key_of(context, name)
                if isinstance(value := context.state.values.get(key), Maybe):
                    context.state.values[key] = (
                        NONE if isinstance(op, ast.Is) == holds else value.value
                    )

    def side(holds: bool, run: Callable[[], Any]) -> Any:
        learn(test, holds)
        return run()

    return lambda: side(True, yes), lambda: side(False, no)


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
        context, operators.truth(context, first), *narrowed(context, operands[0], *sides)
    )


def _chain(
    context: Context, a: Value, b: Value, ops: Sequence[ast.cmpop], others: Sequence[ast.expr]
) -> Value:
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


# ---- Text and lists ----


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


Turn = Callable[[int], Value | None]


def turns_of(
    context: Context, node: ast.expr
) -> tuple[Turn, Counting | None, Callable[[Scalar], Value]]:
    """What a loop goes over: the item for each turn, if it is unrolled. And for a loop that need
    not be, a range with a function from its numbers to the items."""
    wrapper = None
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.args:
        wrapper = getattr(names.load(context, node.func.id), "thing", None)
    if isinstance(node, ast.Call) and wrapper is enumerate:
        inner, counting, member = turns_of(context, node.args[0])
        given = [*node.args[1:], *(each.value for each in node.keywords)]
        start = (
            numbers.whole(context, context.held(evaluate(context, given[0]), "start"), "start")
            if given
            else scalar(0)
        )

        def numbered(index: Value, value: Value | None) -> Any:
            return value and Items(
                (operators.binary(context, "+", index, start) if given else index, value)
            )

        def counted(number: Scalar) -> Any:
            assert counting
            return numbered(
                sequences.length(context, Counting(counting.start, number, counting.step)),
                member(number),
            )

        return lambda turn: numbered(scalar(turn), inner(turn)), counting, counted
    if (
        isinstance(node, ast.Call)
        and wrapper is zip
        and all(each.arg == "strict" for each in node.keywords)
    ):
        parts = [turns_of(context, each)[0] for each in node.args]

        def zipped(turn: int) -> Value | None:
            found = [value for each in parts if (value := each(turn))]
            if node.keywords and 0 < len(found) < len(parts):
                context.refuse("zip()'s arguments differ in length")
            return Items(tuple(found)) if len(found) == len(parts) else None

        return zipped, None, lambda number: number
    is_reversed = isinstance(node, ast.Call) and wrapper is reversed
    whole = context.held(
        evaluate(context, node.args[0] if isinstance(node, ast.Call) and is_reversed else node),
        "item",
    )
    contents = context.usable(whole)
    if not isinstance(contents, Counting):

        def listed(turn: int) -> Value | None:  # the loop may change the list
            items = sequences.items_of(context, whole, "what a loop goes over")
            return items[-1 - turn if is_reversed else turn] if turn < len(items) else None

        return listed, None, lambda number: number
    values = (
        context.frozen(sequences.backwards(context, contents), "range") if is_reversed else contents
    )

    def ranged(turn: int) -> Value | None:
        found = range(
            *(
                context.constant(e, "the number of turns")
                for e in (values.start, values.stop, values.step)
            )
        )
        return scalar(found[turn]) if found[turn:] else None

    return ranged, values, lambda number: sequences.member_at(context, values, number)


def bind(context: Context, target: ast.expr, value: Value, *, is_lent: bool = False) -> None:
    """Assignment."""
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
            whole, place = in_order(context, [owner, index])
            set_item(context, whole, place, protected(context, value, since))
        case _:
            context.refuse("this assignment cannot be compiled")


def set_item(context: Context, owner: Value, index: Value, value: Value) -> None:
    if isinstance(image := context.usable(owner), Picture):
        images.set_pixel(context, image, [context.usable(index), context.usable(value)])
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
        turn, count = turns_of(context, generators[0].iter)[0], 0
        context.scope, scope.names = scope, set(own)
        while value := turn(count):
            sequences.require_few(context, count := count + 1)
            bind(context, generators[0].target, context.held(value, "item"), is_lent=True)
            tests = (
                context.constant(condition(context, each), "a list's filter")
                for each in generators[0].ifs
            )
            if all(tests):
                fill(generators[1:])
        return None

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

    target = context.usable(callee)
    if method and isinstance(target, Scalar) and target.type is Type.STR:
        return builtin_functions.string_method(context, target, method, arguments, keywords)
    thing = target.thing if isinstance(target, Static) else None
    if isinstance(thing, Stream) and method in ("write", "flush") and not is_tested:
        options = {"end": scalar(""), "file": target, "flush": scalar(method == "flush")}
        return builtin_functions.call(context, print, arguments, options)
    if thing is not None and not method:
        return _call_static(context, thing, arguments, keywords, is_tested)
    if keywords:
        context.refuse("this call takes no keyword arguments")
    if isinstance(target, Element) and not method:
        return elements.resized(context, target, arguments)
    if method and isinstance(target, Element):
        return elements.method(context, callee, target, method, arguments)
    if method and isinstance(target, Picture):
        return images.method(context, target, method, arguments, is_tested=is_tested)
    if method and isinstance(target, Items):
        return sequences.method(context, callee, method, arguments)
    context.refuse(
        f"`{method}` of {describe(target)} cannot be compiled"
        if method
        else f"{describe(target)} cannot be called"
    )


def _call_static(
    context: Context,
    thing: Any,
    arguments: list[Value],
    keywords: dict[str, Value],
    is_tested: bool,
) -> Value:
    if isinstance(thing, Closure):
        outer = context.use, context.result_use
        context.result_use = Use(is_tested, is_tested and context.use.may_be_none)
        try:
            return functions.call(context, thing, arguments, keywords)
        finally:
            context.use, context.result_use = outer
    if not callable(thing):
        context.refuse(f"{describe(Static(thing))} cannot be called")
    if thing in builtin_functions.FUNCTIONS:
        return builtin_functions.call(context, thing, arguments, keywords)
    if thing in _IMAGE_CLASSES:
        is_tested &= context.use.may_be_none
        return images.construct(
            context, _IMAGE_CLASSES[thing], arguments, keywords, is_tested=is_tested
        )
    if thing is smil.Images and arguments:
        count = context.constant(
            numbers.whole(context, arguments[0], "the count"), "the number of images"
        )
        sequences.require_few(context, count)
        model = [
            context.frozen(each, "model") if isinstance(each, Scalar) else each
            for each in arguments[1:]
        ]
        made = (
            images.construct(context, None, model, keywords, is_tested=False) for _ in range(count)
        )
        return Items(tuple(made), is_list=True)
    name = next((key for key in smil._PROVIDED if getattr(smil, key) is thing), None)
    if name is None:
        context.refuse(f"`{getattr(thing, '__name__', thing)}` cannot be compiled here")
    if keywords:
        context.refuse(f"{name} takes no keyword arguments")
    if isinstance(thing, Function):
        return library.call_function(context, thing, arguments, is_tested=is_tested)
    return elements.construct(context, thing, name, arguments)
