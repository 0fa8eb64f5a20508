"""Elaboration writes the inferred types into the IR, and refuses what they rule out.

All rules of the language about types are applied here, before any optimisation, so that a program
means the same with and without it.
"""

from __future__ import annotations

import warnings
from dataclasses import replace

from vsoc.support.diagnostics import Span
from vsoc.translate import ir, records
from vsoc.translate.algebra import convert, is_boolean, make
from vsoc.translate.errors import TranslationError, TranslationWarning
from vsoc.translate.passes.divergence import Inference, result_type
from vsoc.translate.passes.regions import divergent_in
from vsoc.translate.storage import spec_of
from vsoc.translate.types import (
    EXACT,
    I16,
    INT,
    LONG,
    U8,
    U16,
    Type,
    hull,
    long_in_columns,
    promote,
)

_CHARGES = (-(1 << 23), (1 << 23) - 1)
_SATURATING = {"add_sat": "+", "sub_sat": "-", "absdiff": "-"}
_Typed = tuple[ir.Expr, Type]


def elaborate(inference: Inference) -> ir.Function:
    if inference.errors:
        raise inference.errors[0]
    function, elaborator = inference.function, _Elaborator(inference)
    return replace(function, blocks={n: elaborator.block(n) for n in function.blocks})


def _concrete(kind: Type) -> Type:
    return (I16 if kind.per_column else INT) if kind.weak else kind


def _warn(problem: str, span: Span) -> None:
    warnings.warn_explicit(problem, TranslationWarning, span.file, span.line)


class _Elaborator:
    def __init__(self, inference: Inference) -> None:
        self.inference = inference
        self.divergent = divergent_in(inference.regions)
        operands = (end.operands for end in inference.function.steps() if _is_return(end))
        self.result = (
            LONG if any(LONG in map(inference.type_of, each) for each in operands) else INT
        )

    def block(self, number: int) -> ir.Block:
        block = self.inference.function.blocks[number]
        if number in self.divergent and block.final_depth != block.depth:
            raise TranslationError(
                "unbalanced inline stack: under a condition on PE values, all paths are run in "
                "turn, so none may change its depth",
                block.statements[-1].span,
                hint="push the values before the condition, or take them off again in the same arm",
            )
        statements = tuple(map(self.statement, block.statements))
        return ir.Block(statements, self.exit(block.exit, number in self.divergent), block.depth)

    # ---- Statements ----

    def statement(self, statement: ir.Statement) -> ir.Statement:
        results = tuple(map(self.variable, statement.results))
        if isinstance(statement, ir.Assign):
            kind = self.inference.type_of(statement.results[0])
            return ir.assign(results[0], self.stored(statement.operands[0], kind), statement.span)
        if isinstance(statement, ir.Intrinsic):
            statement = self.intrinsic(statement)
        else:
            operands = tuple(self.integer(each, "an argument") for each in statement.operands)
            statement = replace(statement, operands=operands)
        return replace(statement, results=results)

    def intrinsic(self, intrinsic: ir.Intrinsic) -> ir.Intrinsic:
        operands: list[ir.Expr]
        match intrinsic.name, intrinsic.operands:
            case "keep", (variable,):
                operands = [self.typed(variable)[0]]
            case "any", (condition,):
                operands = [self.truth(condition)]
            case "latch", (value, flag):
                operands = [self.word(value)[0], self.truth(flag)]
            case "emit", (value, row):
                word, kind = self.word(value)
                intrinsic = replace(intrinsic, subject=records.emitted(kind, intrinsic.subject))
                operands = [word, self.typed(row)[0]]
            case "store", (value, index):
                self.scalar(value, "a value in data memory")
                self.scalar(index, "the index of an array")
                operands = [
                    self.stored(value, spec_of(intrinsic.subject).type),
                    self.typed(index)[0],
                ]
            case "send", (value,):
                word, kind = self.typed(value)
                is_long = kind == LONG
                operands = [word if is_long else self.integer(value, "a word")]
                intrinsic = replace(intrinsic, subject=LONG if is_long else INT)
            case "col.drain", (ir.Const(charge) as constant,) if (
                _CHARGES[0] <= charge <= _CHARGES[1]
            ):
                operands = [constant]
            case _:
                operands = [self.integer(each, "an argument") for each in intrinsic.operands]
        return replace(intrinsic, operands=tuple(operands))

    def exit(self, end: ir.Exit, is_divergent: bool) -> ir.Exit:
        if end.condition:
            return replace(end, operands=(self.truth(end.condition),))
        if end.kind != "plain":
            if is_divergent:
                raise TranslationError(
                    "all columns must go through a loop over pe.rows() together",
                    end.span,
                    hint="do not start or leave it under a condition on PE values",
                )
            return ir.with_operands(end, lambda each: self.integer(each, "a bound of pe.rows()"))
        if end.operands and is_divergent:
            raise TranslationError(
                "a result cannot depend on a condition on PE values: it is one ASIP integer",
                end.span,
                hint="store it in pe.pixel, or test the condition with pe.any()",
            )
        if len(end.operands) > 1:
            problem = "a tuple is not supported as the result of an entry or a recursive function"
            raise TranslationError(problem, end.span, hint="put the values in an array")
        for result in end.operands:
            self.scalar(result, "a result")
            value = self.stored(result, self.result)
            if self.result == LONG:
                high = make(">>", LONG, value, 16, span=end.span)
                return replace(end, operands=(convert(value, INT), convert(high, INT)))
            return replace(end, operands=(value,))
        return end

    # ---- Values in their roles ----

    def scalar(self, expr: ir.Expr, role: str) -> Type:
        """Return the type of a value that must be the same in all columns, or refuse it."""
        kind = self.inference.type_of(expr)
        if kind.per_column:
            raise TranslationError(
                f"this differs from column to column, but {role} must be one ASIP integer",
                expr.span,
                hint="pe.any(), pe.emit() and pe.latch() take PE values out of the columns; a "
                "variable that is changed under a condition on PE values is a PE value too",
            )
        return kind

    def integer(self, expr: ir.Expr, role: str) -> ir.Expr:
        self.refuse_long(self.scalar(expr, role), role, expr.span)
        return self.stored(expr, INT)

    def refuse_long(self, kind: Type, role: str, span: Span) -> None:
        if kind == LONG:
            problem = f"this has 32 bits, but {role} has 16"
            raise TranslationError(problem, span, hint="int(v) gives its low 16 bits")

    def word(self, expr: ir.Expr) -> _Typed:
        """Type a value for the latch.

        A choice between literals takes the smallest type that holds them.
        """
        value, kind = self.typed(expr)
        self.refuse_long(kind, "the latch", expr.span)
        if kind.weak:
            ends = kind.bounds or kind.range
            kind = next((each for each in (U8, I16, U16) if each.holds_all(ends)), I16)
            self.check_fits(expr, self.inference.type_of(expr), kind)
        return value, kind

    def truth(self, expr: ir.Expr) -> ir.Expr:
        value, kind = self.typed(expr)
        self.check_inverted(expr)
        return make("!=", I16 if kind.per_column else INT, value, 0, span=expr.span)

    def stored(self, expr: ir.Expr, target: Type) -> ir.Expr:
        """Return a value converted to the type of what it is stored in."""
        value, kind = self.typed(expr)
        if kind == LONG and target.per_column:
            raise long_in_columns(expr.span)
        self.check_fits(expr, kind, target)
        if target == LONG:
            self.check_widened(expr)
        return convert(value, _concrete(target))

    def check_fits(self, expr: ir.Expr, kind: Type, target: Type, *, exactly: bool = False) -> None:
        """Refuse a literal that does not fit the target type.

        Of a choice between literals only the bits must fit, so x + (1 if c else -1) is fine.
        """
        bits = 8 * target.bytes
        for bound in kind.bounds or ():
            if exactly or isinstance(expr, ir.Const) or not -(1 << bits - 1) <= bound < 1 << bits:
                target.check_literal(bound, expr.span)

    # ---- Expressions ----

    def variable(self, variable: ir.Var) -> ir.Var:
        kind = self.inference.type_of(variable)
        known = kind.bounds if kind.bounds and kind.holds_all(kind.bounds) else None
        return replace(variable, type=_concrete(kind), known=known)

    def typed(self, expr: ir.Expr) -> _Typed:
        """Return an expression with concrete types, and its inferred type, which may be weak."""
        if not isinstance(expr, ir.Apply):
            leaf = self.variable(expr) if isinstance(expr, ir.Var) else expr
            return leaf, self.inference.type_of(expr)
        typed = [self.typed(operand) for operand in expr.operands]
        values, kinds = [value for value, _ in typed], [kind for _, kind in typed]
        kind = result_type(expr, kinds)
        self.check(expr, kinds, kind)
        name, concrete = expr.operator, _concrete(kind)
        if isinstance(name, Type) or name == "n":
            return make(concrete, concrete, *values, span=expr.span), kind
        if name in _SATURATING:
            return _saturated(name, concrete, values, expr.span), kind
        if name in ("//", "%", ">>"):  # the others give the same low bits without it
            values[0] = convert(values[0], concrete)
        if name in ("//", "%"):
            values[1] = convert(values[1], concrete)
        return make(name, concrete, *values, span=expr.span, subject=expr.subject), kind

    def check(self, node: ir.Apply, kinds: list[Type], kind: Type) -> None:
        """Refuse the operands that an operation cannot take, and warn of likely mistakes."""
        name, operands = node.operator, list(zip(node.operands, kinds, strict=True))
        if kind == LONG and name in (LONG, "+", "-"):
            for operand in node.operands:
                self.check_widened(operand)
        if isinstance(name, Type):
            if name.per_column and LONG in kinds:
                raise long_in_columns(node.span)
        elif name in ("n", "index"):
            self.refuse_long(kinds[0], "an index" if name == "index" else "a range", node.span)
        elif name in ir.COMPARISONS and kind.per_column:
            self.check_comparison(node, *kinds)
        elif name in ir.COMPARISONS:
            for operand, own in operands:
                self.check_fits(operand, own, LONG if LONG in kinds else INT)
        elif name in ("add_sat", "sub_sat", "absdiff"):
            for operand, own in operands:
                room = promote(kinds[0], kinds[1], node.span) if name == "absdiff" else EXACT
                self.check_fits(operand, own, room, exactly=True)
        elif name in ir.OPERATORS:
            is_shift = name in ("<<", ">>") and kind.per_column
            for operand, own in operands[: 1 if is_shift else 2]:
                self.check_fits(operand, own, kind, exactly=name in ("min", "max", "//", "%"))
            if name == "abs" and not kind.signed:
                _warn(
                    f"abs() of a pe.{kind} changes nothing, because a difference has already "
                    "wrapped; use pe.absdiff(a, b)",
                    node.span,
                )

    def check_widened(self, expr: ir.Expr) -> None:
        """Warn of a 16-bit product in a 32-bit sum: `total += a * b` looks as if it had 32 bits."""
        if isinstance(expr, ir.Apply) and expr.operator == "*":
            factors = [self.typed(each) for each in expr.operands]
            if all(kind == INT and not isinstance(each, ir.Const) for each, kind in factors):
                exact = make("*", LONG, *(each for each, _ in factors), span=expr.span)
                if not INT.holds_all(exact.bounds):
                    asip = self.inference.function.source.asip
                    _warn(
                        "this product wraps to 16 bits before it gets 32; write "
                        f"{asip}.i32(a) * b, or int(a * b) if 16 are enough",
                        expr.span,
                    )

    def check_inverted(self, condition: ir.Expr) -> None:
        """Warn of `~` on a comparison, which negates a mask in NumPy but gives -1 or -2 here."""
        match condition:
            case ir.Apply("|", operands):
                for operand in operands:
                    self.check_inverted(operand)
            case ir.Apply("~", (operand,)) if is_boolean(self.typed(operand)[0]) and (
                self.inference.type_of(operand).per_column
            ):
                _warn("`~` of a comparison is -1 or -2, so always true; use `not`", condition.span)

    def check_comparison(self, node: ir.Apply, *kinds: Type) -> None:
        """Warn of a comparison that the range of a PE type makes always false."""
        ranges = [kind.bounds or kind.range for kind in kinds]
        probes = [ir.Var("$", EXACT, each, span=node.span) for each in ranges]
        typed = next((kind for kind in kinds if not kind.weak), None)
        if typed and make(node.operator, I16, *probes, span=node.span).bounds == (0, 0):
            _warn(
                f"this comparison is always false: a pe.{typed} goes from {typed.low} to "
                f"{typed.high}, and wraps; pe.i16(v) widens it",
                node.span,
            )


def _is_return(step: ir.Statement | ir.Exit) -> bool:
    return isinstance(step, ir.Exit) and not step.targets


def _saturated(name: str, kind: Type, values: list[ir.Expr], span: Span) -> ir.Expr:
    """Return a saturating sum or difference, or a distance.

    The PEs have a short way where both operands are unsigned and fit the result.
    """
    if not kind.signed and kind.holds_all(hull(*(value.bounds for value in values))):
        return make(name, kind, *values, span=span)
    exact = make(_SATURATING[name], EXACT, *values, span=span)
    if name == "absdiff":
        exact = make("abs", EXACT, exact, span=span)
    not_below = make("max", EXACT, exact, kind.low, span=span)
    return make("min", kind, not_below, kind.high, span=span)
