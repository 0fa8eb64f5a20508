"""Runs a function's bytecode on symbols, one linear segment at a time, and so builds its IR.

What the host knows (constants, modules, objects, functions) is worked out here and leaves no code.
bytecode.Name gives the stack effect of each handler.
"""

from __future__ import annotations

import builtins
import numbers
import operator
from collections.abc import Callable
from types import MethodType
from typing import Any

from vsoc.support.diagnostics import Error, did_you_mean
from vsoc.translate import bytecode, inline, ir
from vsoc.translate.builder import Builder
from vsoc.translate.bytecode import Op
from vsoc.translate.calls import Calls, returns_value
from vsoc.translate.entries import Entry
from vsoc.translate.errors import TranslationError
from vsoc.translate.pe import pe
from vsoc.translate.types import INT
from vsoc.translate.values import (
    Host,
    Item,
    Range,
    Tuple,
    from_host,
    is_known,
    is_number,
    to_expr,
    to_host,
)

_HOST_ONLY: dict[str, tuple[Callable[[Any, Any], Any], str | None]] = {
    "/": (operator.truediv, "the chip has only integers: use //"),
    "**": (operator.pow, "multiply, or shift"),
    "@": (operator.matmul, None),
    "is": (operator.is_, "compare with =="),
    "in": (lambda item, container: item in container, "compare with == and `or`"),
    "[]": (operator.getitem, "the index must be known during translation"),
}
_HOST_UNARY: dict[str, Callable[[Any], Any]] = {
    "not": operator.not_,
    "-": operator.neg,
    "+": operator.pos,
    "~": operator.invert,
}
_ENDS_SEGMENT = ("jump", "branch", "for_start", "for_next", "return")


def build(entry: Entry, inspector: inline.Inspector) -> ir.Function:
    return _Interpreter(entry, inspector).run()


def _operand(item: Item) -> Any:
    """NumPy's integers count as plain ones."""
    return int(to_host(item)) if is_number(item) else to_host(item)


class _Interpreter:
    def __init__(self, entry: Entry, inspector: inline.Inspector) -> None:
        assert entry.asip is not None
        self.entry = entry
        self.ops = bytecode.read(entry.function.__code__)
        self.following = 0
        self.builder = Builder(entry.span)
        self.calls = Calls(entry.asip, self.builder, inspector)
        self.parameters = tuple(entry.signature().parameters)
        # A local is a variable on the chip, or else another name for one host object throughout.
        self.variables = set(self.parameters)
        self.aliases: dict[str, Host] = {}
        self.stored: set[str] = set()
        if isinstance(entry.callable, MethodType):
            owner = Host(entry.callable.__self__, entry.span)
            self.aliases[entry.function.__code__.co_varnames[0]] = owner

    def run(self) -> ir.Function:
        joins = {op.target for op in self.ops}
        for start in self.builder.segments():
            self.following = start
            while self.step().name not in _ENDS_SEGMENT:
                if self.following in joins:
                    self.builder.jump(self.following)
                    break
        return ir.Function(self.entry, self.parameters, self.builder.blocks())

    def step(self) -> Op:
        op = self.ops[self.following]
        self.following += 1
        self.builder.span = op.span
        getattr(self, f"on_{op.name}")(op)
        return op

    def push_from_host(self, op: Op, compute: Callable[[], Any]) -> None:
        """Push what the user's objects compute, or report what they raise."""
        try:
            self.builder.push(from_host(compute(), op.span))
        except Error as error:
            found = error.diagnostics[0]
            raise TranslationError(found.message, op.span, hint=found.hint) from error
        except Exception as error:
            raise TranslationError(f"{type(error).__name__}: {error}", op.span) from error

    # ---- Names ----

    def on_constant(self, op: Op) -> None:
        self.builder.push(Host(op.argument, op.span))

    def on_load_local(self, op: Op) -> None:
        alias = self.aliases.get(op.argument)
        if alias and op.argument in self.stored:  # reading its stand-in shows whether it is set
            self.builder.temporary(ir.Var(op.argument, span=op.span))
        self.builder.push(
            Host(alias.value, op.span) if alias else ir.Var(op.argument, span=op.span)
        )

    def on_store_local(self, op: Op) -> None:
        name = op.argument
        (item,) = self.builder.pop(1)
        is_alias = isinstance(item, Host) and not isinstance(
            item.value, numbers.Number | str | None
        )
        if isinstance(item, Host) and is_alias and not is_number(item):
            conflict = name in self.variables or self.aliases.setdefault(name, item) != item
            self.stored.add(name)
            self.builder.assign(ir.Var(name, span=op.span), ir.Const(0, span=op.span))
        else:
            conflict = name in self.aliases
            self.variables.add(name)
            self.builder.assign(ir.Var(name, span=op.span), to_expr(item))
        if conflict:
            raise TranslationError(
                f"'{name}' holds a host object in one place and something else in another",
                op.span,
                hint="only integers can change at run time; use two names",
            )

    def on_load_outer(self, op: Op) -> None:
        function, name = self.entry.function, op.argument
        code = function.__code__
        if name in code.co_cellvars:
            raise TranslationError(f"'{name}' is shared with a nested function", op.span)
        if name in code.co_freevars and function.__closure__:
            cell = function.__closure__[code.co_freevars.index(name)]
            self.push_from_host(op, lambda: cell.cell_contents)
            return
        known = vars(builtins) | function.__globals__
        if name not in known:
            hint = did_you_mean(name, [*known, *code.co_varnames])
            raise TranslationError(f"the name '{name}' is not defined", op.span, hint=hint)
        self.push_from_host(op, lambda: known[name])

    def on_load_attribute(self, op: Op) -> None:
        (item,) = self.builder.pop(1)
        name = op.argument
        if not isinstance(item, Host):
            raise TranslationError(f"a value on the chip has no attribute '{name}'", op.span)
        if item.value is pe and name == "pixel":
            self.calls.require_simd(name)
            self.builder.push(ir.Pixel(span=op.span))
        elif item.value is pe and not hasattr(pe, name):
            names = [each for each in dir(pe) if not each.startswith("_")]
            hint = did_you_mean(name, names) or f"it has {', '.join(names)}"
            raise TranslationError(f"pe has no '{name}'", op.span, hint=hint)
        else:
            self.push_from_host(op, lambda: getattr(item.value, name))

    def on_store_attribute(self, op: Op) -> None:
        value, owner = self.builder.pop(2)
        if not (isinstance(owner, Host) and owner.value is pe and op.argument == "pixel"):
            raise TranslationError(
                f"assigning to the attribute '{op.argument}' is not supported on the chip",
                op.span,
                hint="only local variables and pe.pixel can be assigned",
            )
        self.calls.require_simd("pixel")
        self.builder.assign(ir.Pixel(span=op.span), to_expr(value))

    # ---- Operators and calls ----

    def on_unary(self, op: Op) -> None:
        (item,) = self.builder.pop(1)
        if isinstance(item, Host):
            self.push_from_host(op, lambda: _HOST_UNARY[op.argument](_operand(item)))
        elif op.argument == "not":
            self.builder.push(
                ir.apply("==", to_expr(item), ir.Const(0, span=op.span), span=op.span)
            )
        elif op.argument == "+":
            self.builder.push(to_expr(item))
        else:
            name = "neg" if op.argument == "-" else "~"
            self.builder.push(ir.apply(name, to_expr(item), span=op.span))

    def on_binary(self, op: Op) -> None:
        name = op.argument
        a, b = self.builder.pop(2)
        if is_known(a) and is_known(b):  # exact, like CPython's own folding of literals
            function = ir.OPERATORS.get(name) or _HOST_ONLY[name][0]
            value_of = to_host if name == "is" else _operand
            self.push_from_host(op, lambda: function(value_of(a), value_of(b)))
        elif name in ir.OPERATORS and is_number(a) and is_number(b):
            self.builder.push(ir.apply(name, to_expr(a), to_expr(b), span=op.span))
        elif name == "is" and b == Host(None, op.span):
            self.builder.push(Host(False, op.span))
        elif name in ir.OPERATORS:
            to_expr(b if is_number(a) else a)  # says what it is instead of a number
        else:
            what = "indexing" if name == "[]" else f"`{name}`"
            problem = f"{what} is not supported for values on the chip"
            raise TranslationError(problem, op.span, hint=_HOST_ONLY[name][1])

    def on_call(self, op: Op) -> None:
        count, keywords = op.argument
        callee, *arguments = self.builder.pop(count + 1)
        split = count - len(keywords)
        named = dict(zip(keywords, arguments[split:], strict=True))
        try:
            result = self.calls.call(callee, arguments[:split], named)
        except (TypeError, ValueError, ArithmeticError) as error:  # from a built-in on the host
            raise TranslationError(f"{type(error).__name__}: {error}", op.span) from error
        self.builder.push(result)

    def on_unsupported(self, op: Op) -> None:
        raise TranslationError(
            f"{op.argument} is not supported on the chip",
            op.span,
            hint="assigned functions work with integers, `if`, loops and calls; a macro may use "
            "any Python",
        )

    # ---- Tuples and text ----

    def on_tuple(self, op: Op) -> None:
        items = tuple(map(self.builder.frozen, self.builder.pop(op.argument)))
        self.builder.push(Tuple(items, op.span))

    def on_unpack(self, op: Op) -> None:
        (item,) = self.builder.pop(1)
        items: list[Item] = list(item.items) if isinstance(item, Tuple) else []
        if isinstance(item, Host) and isinstance(item.value, tuple | list):
            items = [from_host(value, op.span) for value in item.value]
        if len(items) != op.argument:
            raise TranslationError(f"this needs a tuple of {op.argument} values", op.span)
        self.builder.istack += reversed(items)

    def on_format(self, op: Op) -> None:
        conversion, has_spec = op.argument
        items = self.builder.pop(1 + has_spec)
        if not all(map(is_known, items)):
            raise TranslationError(
                "a value on the chip cannot be put into a string",
                op.span,
                hint='iasm("...", value) pushes it on the stack',
            )
        value, *spec = map(to_host, items)
        self.push_from_host(op, lambda: format(conversion(value) if conversion else value, *spec))

    def on_join(self, op: Op) -> None:
        parts = self.builder.pop(op.argument)
        self.builder.push(Host("".join(map(to_host, parts)), op.span))

    # ---- The stack ----

    def on_pop(self, op: Op) -> None:
        self.builder.pop(1)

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
            self.push_from_host(op, lambda: bool(item.value))
            condition = to_expr(*self.builder.pop(1))
        else:
            condition = to_expr(item)
        paths = (op.target, self.following) if op.argument else (self.following, op.target)
        self.builder.branch(condition, *paths)

    def on_return(self, op: Op) -> None:
        (item,) = self.builder.pop(1)
        if item != Host(None, op.span):
            self.builder.leave(to_expr(item))
        elif returns_value(self.entry.function.__code__):
            problem = f"{self.entry.name}() has `return` with a value, but returns None here"
            raise TranslationError(problem, op.span, hint="return an integer on every path")
        else:
            self.builder.leave(None)

    # The first test of a `for` is apart from the later ones, so that a constant range that is not
    # empty is known to run its body.

    def on_for_start(self, op: Op) -> None:
        (item,) = self.builder.pop(1)
        if isinstance(item, Host) and isinstance(item.value, range):
            start, stop = (ir.Const(n, span=op.span) for n in (item.value.start, item.value.stop))
            item = Range(start, stop, item.value.step, op.span)
        if not isinstance(item, Range):
            raise TranslationError("`for` is supported only over range()", op.span)
        INT.check_literal(item.step, op.span)
        counter = self.builder.temporary(item.start)
        self.builder.push(Range(counter, item.stop, item.step, op.span))
        self.test_counter(op, item.start, item)

    def on_for_next(self, op: Op) -> None:
        loop = self.builder.istack[-1]
        assert isinstance(loop, Range) and isinstance(loop.start, ir.Var)

        def apply(name: str, *operands: ir.Expr | int) -> ir.Expr:
            exprs = (ir.Const(a, span=op.span) if isinstance(a, int) else a for a in operands)
            return ir.apply(name, *exprs, span=op.span)

        stride: ir.Expr | int = abs(loop.step)
        if stride != 1:  # stop at the bound, because a step past it might wrap
            ends = (loop.stop, loop.start) if loop.step > 0 else (loop.start, loop.stop)
            unsigned_rest = apply("^", apply("-", *ends), INT.low)
            stride = apply("^", apply("min", unsigned_rest, abs(loop.step) + INT.low), INT.low)
        self.builder.assign(loop.start, apply("+" if loop.step > 0 else "-", loop.start, stride))
        self.test_counter(op, loop.start, loop)

    def test_counter(self, op: Op, counter: ir.Expr, loop: Range) -> None:
        assert op.target is not None
        more = ir.apply("<" if loop.step > 0 else ">", counter, loop.stop, span=op.span)
        self.builder.branch(more, op.argument, op.target, dropped_by_no=1)

    def on_for_value(self, op: Op) -> None:
        loop = self.builder.istack[-1]
        assert isinstance(loop, Range)
        self.builder.push(loop.start)
