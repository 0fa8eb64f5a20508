"""This pass splits 32-bit integers into pairs of words. Afterwards nothing has the type LONG."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from vsoc.translate import ir
from vsoc.translate.algebra import IntBuilder, constant_of, rebuilt
from vsoc.translate.entries import Entry
from vsoc.translate.storage import spec_of
from vsoc.translate.types import INT, LONG, Type

_Pair = tuple[ir.Expr, ir.Expr]


def split_longs(function: ir.Function, routine_for: Callable[[str], Entry]) -> ir.Function:
    """Return the function on 16-bit words.

    `routine_for` gives the function for an operator, from two pairs to one.
    """
    splitter = _Splitter(function, routine_for)
    return replace(function, blocks={n: splitter.block(b) for n, b in function.blocks.items()})


def _halves(variable: ir.Var) -> tuple[ir.Var, ir.Var]:
    low, high = (ir.Var(f"{variable.name}'{half}", span=variable.span) for half in ("low", "high"))
    return low, high


class _Splitter:
    def __init__(self, function: ir.Function, routine_for: Callable[[str], Entry]) -> None:
        self.function, self.routine_for = function, routine_for
        self.statements: list[ir.Statement] = []

    def block(self, block: ir.Block) -> ir.Block:
        self.statements = []
        for statement in block.statements:
            self.statement(statement)
        end = ir.with_operands(block.exit, self.word)
        return ir.Block(tuple(self.statements), end, block.depth)

    def statement(self, statement: ir.Statement) -> None:
        new: list[ir.Statement]
        match statement:
            case ir.Assign((target,), (value,)) if target.type == LONG:
                halves = zip(_halves(target), map(self.kept, self.pair(value)), strict=True)
                new = [ir.assign(half, word, statement.span) for half, word in halves]
            case ir.Intrinsic((), (value, index), "store", storage) if (
                spec_of(storage).type == LONG
            ):
                low, high = map(self.kept, self.pair(value))
                index = self.kept(self.word(index))
                far = IntBuilder(statement.span)("+", index, len(spec_of(storage).initial))
                new = [replace(statement, operands=each) for each in ((low, index), (high, far))]
            case ir.Intrinsic((), (value,), "send", kind) if kind == LONG:
                new = [replace(statement, operands=self.pair(value))]
            case _:
                new = [ir.with_operands(statement, self.word)]
        self.statements += new

    def kept(self, value: ir.Expr) -> ir.Expr:
        """Return a value that is worked out once, and is safe from later assignments."""
        if isinstance(value, ir.Const):
            return value
        variable = replace(self.function.new_variable(INT, value.span), known=value.bounds)
        self.statements.append(ir.assign(variable, value))
        return variable

    def word(self, expr: ir.Expr) -> ir.Expr:
        """Return an expression on words alone; for a 32-bit value, its low half."""
        if expr.type == LONG:
            return self.pair(expr)[0]
        if not isinstance(expr, ir.Apply):
            return expr
        is_long = [each.type == LONG or not INT.holds_all(each.bounds) for each in expr.operands]
        if expr.operator in ir.COMPARISONS and any(is_long) and not expr.type.per_column:
            a, b = map(self.operand, expr.operands)
            return _compare(IntBuilder(expr.span), str(expr.operator), a, b)
        return rebuilt(expr, tuple(map(self.word, expr.operands)))

    def operand(self, expr: ir.Expr) -> _Pair:
        low, high = self.pair(expr)
        return self.kept(low), self.kept(high)

    def pair(self, expr: ir.Expr) -> _Pair:
        """Return the low and the high word of a value."""
        op = IntBuilder(expr.span)
        if isinstance(expr, ir.Const):
            low, high = (ir.Const(INT.wrap(expr.value >> n), span=expr.span) for n in (0, 16))
            return low, high
        if expr.type != LONG:
            word = self.kept(self.word(expr))
            return word, op(">>", word, 15)
        if isinstance(expr, ir.Var):
            return _halves(expr)
        if isinstance(expr.operator, Type):
            return self.pair(expr.operands[0])
        if expr.operator == "load":
            return self.loaded(expr)
        operands = [self.operand(each) for each in expr.operands]
        if expr.operator in ir.VERTICAL:
            return op(expr.operator, operands[0][0]), op(expr.operator, operands[0][1])
        if len(operands) == 1:
            return self.unary(op, expr.operator, operands[0])
        count = constant_of(expr.operands[1])
        if expr.operator in ("<<", ">>") and count is not None:
            return _shift(op, expr.operator, operands[0], count if 0 <= count < 32 else 32)
        return self.binary(op, expr.operator, *operands)

    def loaded(self, load: ir.Apply) -> _Pair:
        index, storage = self.kept(self.word(load.operands[0])), load.subject
        far = IntBuilder(load.span)("+", index, len(spec_of(storage).initial))
        low, high = (ir.Apply("load", (each,), storage, span=load.span) for each in (index, far))
        return low, high

    def unary(self, op: IntBuilder, name: str, a: _Pair) -> _Pair:
        if name == "~":
            return op("~", a[0]), op("~", a[1])
        minus_one = ir.Const(-1, span=op.span)
        sign = minus_one if name == "neg" else self.kept(op(">>", a[1], 15))
        flipped = self.kept(op("^", a[0], sign)), op("^", a[1], sign)
        return self.binary(op, "-", flipped, (sign, sign))

    def binary(self, op: IntBuilder, name: str, a: _Pair, b: _Pair) -> _Pair:
        """Return the words of an operator's result.

        Multiplying, dividing and shifting call a routine.
        """
        if name == "+":
            low = self.kept(op("+", a[0], b[0]))
            return low, op("+", op("+", a[1], b[1]), op("ltu", low, b[0]))
        if name == "-":
            return op("-", a[0], b[0]), op("-", op("-", a[1], b[1]), op("ltu", a[0], b[0]))
        if name in ("&", "|", "^"):
            return op(name, a[0], b[0]), op(name, a[1], b[1])
        if name in ("min", "max"):
            mask = self.kept(op("neg", _compare(op, "<" if name == "min" else ">", a, b)))
            low, high = (
                op("^", y, op("&", op("^", x, y), mask)) for x, y in zip(a, b, strict=True)
            )
            return low, high
        if name in ("//", "%"):
            self.kept(op("//", 0, op("|", *b)))  # so that the trap names the user's line
        results = _halves(self.function.new_variable(LONG, op.span))
        self.statements.append(ir.Call(results, (*a, *b), self.routine_for(name), span=op.span))
        return results


def _compare(op: IntBuilder, name: str, a: _Pair, b: _Pair) -> ir.Expr:
    if name in ("==", "!="):
        return op(name, op("|", op("^", a[0], b[0]), op("^", a[1], b[1])), 0)
    if name in (">", "<="):
        a, b = b, a
    less = op("|", op("<", a[1], b[1]), op("&", op("==", a[1], b[1]), op("ltu", a[0], b[0])))
    return less if name in ("<", ">") else op("==", less, 0)


def _shift(op: IntBuilder, name: str, a: _Pair, count: int) -> _Pair:
    low, high = a
    if count >= 16 and name == "<<":
        return ir.Const(0, span=op.span), op("<<", low, count - 16)
    if count >= 16:
        return op(">>", high, count - 16), op(">>", high, 15)
    if name == "<<":
        return op("<<", low, count), op("|", op("<<", high, count), op(">>>", low, 16 - count))
    return op("|", op(">>>", low, count), op("<<", high, 16 - count)), op(">>", high, count)
