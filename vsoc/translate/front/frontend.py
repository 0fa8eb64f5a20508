"""A function's IR is built by running its bytecode on symbols, one linear segment at a time.

What the host knows (constants, modules, objects, functions) is worked out here and leaves no code.
operations.Name gives the stack effect of each handler.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from vsoc.support.diagnostics import Error, did_you_mean
from vsoc.translate import context, ir
from vsoc.translate.entries import Entry
from vsoc.translate.errors import TranslationError
from vsoc.translate.front import bytecode
from vsoc.translate.front.builder import Builder
from vsoc.translate.front.calls import Calls
from vsoc.translate.front.emitter import Emitter, Symbols
from vsoc.translate.front.iteration import Iteration
from vsoc.translate.front.operations import Op
from vsoc.translate.front.scope import Scope
from vsoc.translate.front.values import (
    Host,
    Item,
    Tuple,
    View,
    from_host,
    is_known,
    is_number,
    members,
    stored_members,
    to_expr,
    to_host,
)
from vsoc.translate.namespaces import Namespace
from vsoc.translate.pe import pe
from vsoc.translate.storage import Array, Scalar, is_integer

_HOST_ONLY: dict[str, tuple[Callable[[Any, Any], Any], str | None]] = {
    "/": (operator.truediv, "the chip has only integers: use //"),
    "**": (operator.pow, "multiply, or shift"),
    "@": (operator.matmul, None),
    "is": (operator.is_, "compare with =="),
    "in": (lambda item, container: item in container, "it needs a tuple, or a constant range"),
    "[]": (operator.getitem, "only arrays and constant tables take an index at run time"),
}
_HOST_UNARY: dict[str, Callable[[Any], Any]] = {
    "not": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}
_BY_VALUE = "a variable that is passed or assigned gives its value; use it by its own name"
_ENDS_SEGMENT = ("jump", "branch", "for_start", "for_next", "return")
_MAX_CHOSEN_TUPLE = 8  # a literal tuple up to this length may be chosen at run time


def build(entry: Entry, symbols: Symbols) -> ir.Function:
    interpreter = _Interpreter(entry, symbols)
    token = context.current.set(interpreter.emitter)
    try:
        return interpreter.run()
    finally:
        context.current.reset(token)


def _operand(item: Item) -> Any:
    """Return an item's host value, with NumPy's integers as plain ones."""
    return int(to_host(item)) if is_number(item) else to_host(item)


class _Interpreter:
    """This is the symbolic interpreter, with a method `on_NAME` for each operation."""

    def __init__(self, entry: Entry, symbols: Symbols) -> None:
        self.entry = entry
        self.symbols = symbols
        self.ops = bytecode.read(entry.function.__code__)
        self.following = 0
        self.joins = {op.target for op in self.ops}
        self.first_return: tuple[int, Op] | None = None
        self.builder = Builder(entry.span, symbols.numbers)
        self.emitter = Emitter(entry.asip, self.builder, symbols)
        self.scope = Scope(entry, self.ops, self.builder)
        self.iteration = Iteration(self.builder, self.emitter)
        self.calls = Calls(self.builder, self.emitter, self.iteration, symbols)

    def run(self) -> ir.Function:
        for start in self.builder.segments():
            self.following = start
            while self.step().name not in _ENDS_SEGMENT:
                if self.following in self.joins:
                    self.builder.jump(self.following)
                    break
        blocks = self.builder.blocks()
        return ir.Function(self.entry, self.scope.parameters, blocks, self.symbols.numbers)

    def step(self) -> Op:
        """Run the next operation, and give its span to any error that has none."""
        op = self.ops[self.following]
        self.following += 1
        self.builder.span = op.span
        try:
            getattr(self, f"on_{op.name}")(op)
        except Error as error:
            if isinstance(error, TranslationError) and error.diagnostics[0].span:
                raise
            raise TranslationError([replace(error.diagnostics[0], span=op.span)]) from error
        return op

    def on_host(self, compute: Callable[[], Any]) -> Any:
        """Run code of the user's objects, and report what it raises at this line."""
        try:
            return compute()
        except Error:
            raise
        except Exception as error:
            raise TranslationError(f"{type(error).__name__}: {error}") from error

    def push_object(self, value: object, name: str | None = None) -> None:
        """Push a host object.

        A variable on the chip stands for its value, unless its attribute is wanted.
        """
        if name and not is_integer(value):
            self.symbols.note_name(value, name)
        after = [op.name for op in self.ops[self.following : self.following + 2]]
        is_owner = after[0].endswith("_attribute") or after == ["copy", "load_attribute"]
        span = self.builder.span
        stays = is_owner and isinstance(value, Scalar)
        self.builder.push(Host(value, span) if stays else from_host(value, span))

    # ---- Names ----

    def on_constant(self, op: Op) -> None:
        value = op.argument
        is_short = type(value) is tuple and len(value) <= _MAX_CHOSEN_TUPLE
        ends_path = self.following in self.joins or self.ops[self.following].name == "jump"
        if is_short and ends_path and all(map(is_integer, value)):
            self.builder.push(Tuple(tuple(Host(each, op.span) for each in value), op.span))
        else:
            self.builder.push(Host(value, op.span))

    def on_load_local(self, op: Op) -> None:
        item = self.scope.load(op.argument)
        if isinstance(item, Host):
            self.push_object(item.value, op.argument)
        else:
            self.builder.push(item)

    def on_store_local(self, op: Op) -> None:
        self.scope.store(op.argument, *self.builder.pop(1))

    def on_load_outer(self, op: Op) -> None:
        self.push_object(self.scope.outer(op.argument), op.argument)

    def on_store_outer(self, op: Op) -> None:
        target = self.scope.outer(op.argument, may_be_missing=True)
        (value,) = self.builder.pop(1)
        self.store_in(target, value, f"the outer or global variable '{op.argument}'")

    def store_in(self, target: object, value: Item, title: str) -> None:
        """Assign to a declared variable, and refuse any other target."""
        if not isinstance(target, Scalar):
            raise TranslationError(
                f"assigning to {title} is not supported on the chip",
                hint=f"to outlive a call, a value must be a {self.emitter.asip}.var(), an item of "
                f"a {self.emitter.asip}.array(), or a pe.var()",
            )
        target.value = to_host(value)

    def on_load_attribute(self, op: Op) -> None:
        (item,) = self.builder.pop(1)
        name = op.argument
        if not isinstance(item, Host):
            raise TranslationError(
                f"a value on the chip has no attribute '{name}'",
                hint=_BY_VALUE if name == "value" else None,
            )
        owner = item.value
        if (owner is pe or isinstance(owner, Namespace)) and name not in dir(owner):
            names = [each for each in dir(owner) if not each.startswith("_")]
            hint = did_you_mean(name, names) or f"it has {', '.join(names)}"
            raise TranslationError(f"{owner} has no '{name}'", hint=hint)
        self.push_object(self.on_host(lambda: getattr(owner, name)), name)

    def on_store_attribute(self, op: Op) -> None:
        value, item = self.builder.pop(2)
        owner, name = item.value if isinstance(item, Host) else None, op.argument
        if owner is pe and name == "pixel":
            pe.pixel = to_host(value)
            return
        is_own = isinstance(owner, Scalar) and name == "value"
        target = owner if is_own else self.on_host(lambda: getattr(owner, name, None))
        if not is_own:
            self.symbols.note_name(target, name)
        self.store_in(target, value, f"the attribute '{name}'")

    def on_store_item(self, op: Op) -> None:
        value, owner, index = self.builder.pop(3)
        if isinstance(owner, Host) and isinstance(owner.value, Array):
            owner.value[to_host(index)] = to_host(value)
        elif isinstance(owner, Host) and is_known(index):
            target = self.on_host(lambda: owner.value[to_host(index)])
            self.store_in(target, value, "an item of a host's object")
        else:
            self.store_in(None, value, "an item of a constant table")

    # ---- Operators and calls ----

    def on_unary(self, op: Op) -> None:
        (item,) = self.builder.pop(1)
        if isinstance(item, Host):
            self.push_object(self.on_host(lambda: _HOST_UNARY[op.argument](_operand(item))))
        elif op.argument == "not":
            zero = ir.Const(0, span=op.span)
            self.builder.push(ir.apply("==", to_expr(item), zero, span=op.span))
        elif op.argument == "+":
            self.builder.push(to_expr(item))
        else:
            name = "neg" if op.argument == "-" else "~"
            self.builder.push(ir.apply(name, to_expr(item), span=op.span))

    def on_binary(self, op: Op) -> None:
        name = op.argument
        a, b = self.builder.pop(2)
        if name == "in" and (stored := stored_members(b)):
            b = Tuple(stored, op.span)
        on_chip = isinstance(a, ir.Expr) or isinstance(b, ir.Expr)
        if name in ir.OPERATORS and on_chip and is_number(a) and is_number(b):
            self.builder.push(ir.apply(name, to_expr(a), to_expr(b), span=op.span))
        elif is_known(a) and is_known(b):  # exact, like CPython's own folding of literals
            function = ir.OPERATORS.get(name) or _HOST_ONLY[name][0]
            value_of = to_host if name == "is" else _operand
            self.push_object(self.on_host(lambda: function(value_of(a), value_of(b))))
        elif name == "is" and b == Host(None, op.span):
            self.builder.push(Host(False, op.span))
        elif name in ir.OPERATORS:
            to_expr(b if is_number(a) else a)  # says what it is instead of a number
        elif name == "[]" and isinstance(a, Tuple) and is_known(b):
            chosen = self.on_host(lambda: a.items[to_host(b)])
            self.builder.push(Tuple(chosen, op.span) if isinstance(chosen, tuple) else chosen)
        elif name == "[]" and (view := self.emitter.view(a)):
            self.builder.push(self.emitter.item(view, b))
        elif name == "in" and is_number(a) and (test := self.membership(to_expr(a), b)):
            self.builder.push(test)
        else:
            what = "indexing" if name == "[]" else f"`{name}`"
            problem = f"{what} is not supported for values on the chip"
            raise TranslationError(problem, hint=_HOST_ONLY[name][1])

    def membership(self, value: ir.Expr, container: Item) -> ir.Expr | None:
        """Return the expression for `value in container`, or None if the container does not allow
        it."""
        builder, span = self.builder, self.builder.span
        value, known = (
            builder.materialise_expr(value),
            container.value if isinstance(container, Host) else (),
        )

        def test(name: str, other: Item) -> ir.Expr:
            return ir.apply(name, value, to_expr(other), span=span)

        if isinstance(known, range) and known.step == 1:
            tests = test(">=", Host(known.start, span)), test("<", Host(known.stop, span))
            return ir.apply("&", *tests, span=span)
        if isinstance(known, set | frozenset):
            container = Host(self.on_host(lambda: sorted(known)), span)
        if (options := members(container)) is None:
            return None
        found: ir.Expr = ir.Const(0, span=span)
        for option in options:
            found = to_expr(builder.limit_size(ir.apply("|", found, test("==", option), span=span)))
        return found

    def on_call(self, op: Op) -> None:
        count, keywords = op.argument
        callee, *arguments = self.builder.pop(count + 1)
        split = count - len(keywords)
        named = dict(zip(keywords, arguments[split:], strict=True))
        try:
            result = self.calls.call(callee, arguments[:split], named)
        except (TypeError, ValueError, ArithmeticError) as error:  # from a built-in on the host
            raise TranslationError(f"{type(error).__name__}: {error}") from error
        if isinstance(result, Host) and self.ops[self.following].name != "store_local":
            self.push_object(result.value)
        else:
            self.builder.push(result)

    def on_unsupported(self, op: Op) -> None:
        hint = (
            "assigned functions work with integers, `if`, loops and calls; a macro may use "
            "any Python"
        )
        if op.argument == "a list":
            hint = f"write a tuple; {hint}"
        raise TranslationError(f"{op.argument} is not supported on the chip", hint=hint)

    # ---- Tuples and text ----

    def on_tuple(self, op: Op) -> None:
        items = tuple(map(self.builder.materialise, self.builder.pop(op.argument)))
        self.builder.push(Tuple(items, op.span))

    def on_unpack(self, op: Op) -> None:
        (item,) = self.builder.pop(1)
        items = members(item)
        if isinstance(item, View) and item.shape[0] == op.argument:
            items = tuple(self.emitter.item(item, Host(n, op.span)) for n in range(op.argument))
        if items is None or len(items) != op.argument:
            raise TranslationError(
                f"this needs a tuple of {op.argument} values", hint="give one value for each name"
            )
        self.builder.istack += reversed(items)

    def on_format(self, op: Op) -> None:
        conversion, has_spec = op.argument
        items = self.builder.pop(1 + has_spec)
        if not all(map(is_known, items)):
            raise TranslationError(
                "a value on the chip cannot be put into a string",
                hint='iasm("...", value) pushes it on the stack',
            )
        value, *spec = map(to_host, items)
        value = self.on_host(lambda: format(conversion(value) if conversion else value, *spec))
        self.push_object(value)

    def on_join(self, op: Op) -> None:
        parts = self.builder.pop(op.argument)
        self.builder.push(Host("".join(map(to_host, parts)), op.span))

    # ---- The stack ----

    def on_pop(self, op: Op) -> None:
        (item,) = self.builder.pop(1)
        if isinstance(item, ir.Var | ir.Apply):  # it may still trap, or be unset
            self.builder.temporary(item)

    def on_copy(self, op: Op) -> None:
        stack = self.builder.istack
        item = stack[-op.argument]
        if isinstance(item, ir.Apply):
            stack[-op.argument] = self.builder.temporary(item)
        stack.append(stack[-op.argument])

    def on_swap(self, op: Op) -> None:
        stack = self.builder.istack
        stack[-1], stack[-op.argument] = stack[-op.argument], stack[-1]

    # ---- Control ----

    def on_jump(self, op: Op) -> None:
        assert op.target is not None
        self.builder.jump(op.target)

    def on_branch(self, op: Op) -> None:
        assert op.target is not None
        (item,) = self.builder.pop(1)
        if isinstance(item, Host):
            item = Host(self.on_host(functools.partial(bool, item.value)), op.span)
        paths = (op.target, self.following) if op.argument else (self.following, op.target)
        self.builder.branch(to_expr(item), *paths)

    def on_return(self, op: Op) -> None:
        (item,) = self.builder.pop(1)
        parts = members(item) or ()
        results = () if item == Host(None, op.span) else parts if len(parts) > 1 else (item,)
        self.first_return = self.first_return or (len(results), op)
        (fewer, where), (more, _) = sorted([self.first_return, (len(results), op)], key=_count)
        if fewer != more:
            raise TranslationError(
                f"{self.entry.name}() has `return` with {more} value(s), but returns "
                f"{fewer or None} here",
                where.span,
                hint="return the same number of integers on every path",
            )
        self.builder.leave(list(map(to_expr, results)))

    def on_for_start(self, op: Op) -> None:
        assert op.target is not None
        self.iteration.start(op.argument, op.target)

    def on_for_next(self, op: Op) -> None:
        assert op.target is not None
        self.iteration.advance(op.argument, op.target)

    def on_for_value(self, op: Op) -> None:
        self.builder.push(self.iteration.value())


_count = operator.itemgetter(0)
