"""Overload resolution finds the operations whose patterns and types a statement's operands fit."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

from vsoc.asm.expand.expressions import Evaluator
from vsoc.asm.ir.graph import Field, Misfit, range_problem
from vsoc.asm.ir.pools import UNEVALUATED, Operation, Parameter, Scope, Type, Undefined, range_of
from vsoc.asm.ir.values import Deferred, as_integer
from vsoc.asm.parse.patterns import Pattern
from vsoc.asm.parse.syntax import AssemblyError, Block, Operand, Statement
from vsoc.support.diagnostics import Diagnostic, did_you_mean

_MAX_FORM_DEPTH = 32


class Call(NamedTuple):
    operation: Operation
    arguments: list[Any]
    guards: list[Field]
    """Ranges that cannot be tested until the addresses are known."""


class _Mismatch(Exception):
    """An operand does not fit a type. The message is made only if no other overload fits."""

    def __init__(self, operand: Operand | Block, problem: str, about: object = None) -> None:
        self.operand = operand
        self.problem = problem
        self.about = about

    def diagnostic(self) -> Diagnostic:
        if isinstance(self.about, Diagnostic):
            return self.about
        text = f"'{self.operand.text}'" if isinstance(self.operand, Operand) else "the block"
        hint = None
        if isinstance(self.about, Type):
            examples = [*self.about.symbols, *(pattern.text for pattern, _ in self.about.forms)]
            shown = [*examples[:8], "..."] if len(examples) > 8 else examples
            hint = f"that type has {', '.join(shown)}"
        return Diagnostic(self.problem.replace("{}", text, 1), self.operand.span, hint)


class _OutOfRange(_Mismatch):
    """The operands have the right shape, but a number is out of range."""


def resolve(statement: Statement, scope: Scope, evaluator: Evaluator) -> list[Call]:
    """Return the most specific overload that fits, or all that may if addresses decide that."""
    namespace = evaluator.namespace
    mnemonic = namespace.folded(statement.mnemonic)
    overloads = namespace.operations.get(mnemonic)
    if overloads is None:
        if special := namespace.special.get(mnemonic):
            return [Call(Operation(mnemonic, (), special, False, 0, False), [statement], [])]
        raise _unknown_operation(statement, evaluator)
    matcher = _Matcher(evaluator)
    operands = statement.operands
    calls: list[Call] = []
    failures: dict[int, _Mismatch] = {}
    least_weight = 0
    for index, overload in enumerate(overloads):
        patterns = overload.patterns
        if overload.repeats:
            patterns += patterns[-1:] * (len(operands) - len(patterns))
        # `(300),y` is an indirect address that is too large, and not 300 in brackets.
        if len(patterns) != len(operands) or overload.weight < least_weight:
            continue
        try:
            calls.append(matcher.call(overload, patterns, operands, scope))
            if not calls[-1].guards:
                break
            least_weight = overload.weight
        except _Mismatch as mismatch:
            failures[index] = mismatch.with_traceback(None)
            if isinstance(mismatch, _OutOfRange):
                least_weight = overload.weight
    if not calls:
        raise _no_overload(statement, overloads, failures)
    return calls


class _Matcher:
    """A matcher converts one statement's operands to the arguments of each overload in turn."""

    __slots__ = ("depth", "evaluator", "guards", "misfit", "values")

    def __init__(self, evaluator: Evaluator) -> None:
        self.evaluator = evaluator
        self.values: dict[tuple[str, int, Scope], Any] = {}  # however many overloads ask
        self.guards: list[Field] = []
        self.misfit: _OutOfRange | None = None
        self.depth = 0

    def call(
        self,
        overload: Operation,
        patterns: tuple[Pattern, ...],
        operands: tuple[Operand | Block, ...],
        scope: Scope,
    ) -> Call:
        """Return the call of an overload with these operands, or raise _Mismatch."""
        self.guards, self.misfit = [], None
        arguments: list[Any] = []
        types, is_plain = self.evaluator.namespace.types, not (overload.is_macro or scope.in_macro)
        for pattern, operand in zip(patterns, operands, strict=True):
            if pattern.weight:
                arguments += self.parts(pattern, operand, scope, overload.is_macro)
                continue
            name = pattern.types[0]
            symbols = types[name].symbols if is_plain and name in types else ()
            if isinstance(operand, Operand) and operand.text in symbols:  # most operands are
                arguments.append(types[name].symbols[operand.text])
            else:
                arguments.append(self.argument(name, operand, scope, overload.is_macro))
        if self.misfit:
            raise self.misfit
        return Call(overload, arguments, self.guards)

    def parts(
        self, pattern: Pattern, operand: Operand | Block, scope: Scope, for_macro: bool
    ) -> list[Any]:
        """Cut an operand at a pattern's marks, and convert each part to its type."""
        operand, scope = _substituted(operand, scope)
        failure = None
        guards, misfit = len(self.guards), self.misfit
        for parts in pattern.splits(operand) if isinstance(operand, Operand) else ():
            try:
                typed = zip(pattern.types, parts, strict=True)
                return [self.argument(name, part, scope, for_macro) for name, part in typed]
            except _Mismatch as mismatch:
                failure, self.misfit = mismatch, misfit
                del self.guards[guards:]
        raise failure or _Mismatch(operand, "{} does not have the form " + pattern.text)

    def argument(self, name: str, operand: Operand | Block, scope: Scope, for_macro: bool) -> Any:
        """Convert an operand to the named type. A macro gets the result as a Parameter."""
        registered = self.evaluator.namespace.types.get(name)
        is_textual = registered is not None or name in ("block", "name", "text")
        written, caller = operand, scope
        if scope.in_macro and (is_textual or for_macro):
            written, caller = _substituted(operand, scope)
        if not is_textual:
            value = self.evaluated(name, operand, scope)
        elif isinstance(written, Block) != (name == "block"):
            raise _Mismatch(written, "{} is not of type " + name)
        elif isinstance(written, Block):
            if for_macro:
                return Parameter(written, caller)
            return written if caller is scope else written._replace(scope=caller)
        elif registered is not None:
            value = self.registered(name, registered, written, caller)
        elif name == "text" or written.text.isidentifier():
            value = UNEVALUATED if for_macro else written.text
        else:
            raise _Mismatch(written, "{} is not of type name")
        return Parameter(written, caller, value) if for_macro else value

    def registered(self, name: str, type_: Type, operand: Operand, scope: Scope) -> Any:
        """Convert an operand to a registered type, as one of its symbols or one of its forms."""
        symbol = self.evaluator.namespace.folded(operand.text)
        if symbol in type_.symbols:
            return type_.symbols[symbol]
        if type_.forms and self.depth == _MAX_FORM_DEPTH:
            raise AssemblyError(f"the forms of the type '{name}' nest without end", operand.span)
        before, misfit = self.misfit, None
        guards = len(self.guards)
        for pattern, function in type_.forms:
            if pattern.sign not in operand.text:
                continue
            self.misfit = None
            self.depth += 1
            try:
                if pattern.weight:
                    values = self.parts(pattern, operand, scope, for_macro=False)
                else:
                    values = [self.argument(pattern.types[0], operand, scope, for_macro=False)]
            except _Mismatch:
                continue
            finally:
                self.depth -= 1
            if self.misfit is None:
                self.misfit = before
                return function(*values)
            misfit = self.misfit
            del self.guards[guards:]
        self.misfit = before or misfit
        if misfit is None:
            raise _Mismatch(operand, "{} is not of type " + name, type_)
        return None

    def evaluated(self, name: str, operand: Operand | Block, scope: Scope) -> Any:
        """Evaluate an operand, and check that the value is of the named built-in type."""
        if isinstance(operand, Block):
            raise _Mismatch(operand, "{} is not of type " + name)
        key = operand.text, operand.column, scope
        if key not in self.values:
            try:
                self.values[key] = self.evaluator.evaluate(operand, scope)
            except AssemblyError as error:  # to another overload it may be something else
                self.values[key] = _Mismatch(operand, "", error.diagnostics[0])
        value = self.values[key]
        if isinstance(value, _Mismatch):
            raise value
        if name == "any" or (name == "str" and isinstance(value, str)):
            return value
        if name == "str":
            raise _Mismatch(operand, "{} is not a string")
        limits = range_of(name)
        if isinstance(value, Deferred):
            if name == "int":
                raise _Mismatch(operand, "{} is not a number that is known here")
            if limits:
                self.guards.append(Field.condition(value, *limits))
            return value
        number = as_integer(value)
        if number is None:
            raise _Mismatch(operand, "{} is not an integer")
        if limits and (problem := range_problem(number, *limits, 1, "the operand")):
            self.misfit = self.misfit or _OutOfRange(operand, problem)
        return number


def _substituted(operand: Operand | Block, scope: Scope) -> tuple[Operand | Block, Scope]:
    """Return the caller's operand and scope, if this operand is just a macro's parameter."""
    if scope.in_macro and isinstance(operand, Operand):
        found = scope.find(operand.text)
        if isinstance(found, Parameter):
            if found.operand is not None:
                return found.operand, found.scope
            if isinstance(found.value, str):
                return operand._replace(text=found.value), found.scope
    return operand, scope


def _unknown_operation(statement: Statement, evaluator: Evaluator) -> AssemblyError:
    namespace = evaluator.namespace
    only_directives = all(name.startswith(".") for name in namespace.operations)
    return Undefined(
        f"'{namespace.spelling}' has no operation '{statement.mnemonic}'",
        statement.span,
        hint="give it some, with .import, .macro or regmn"
        if only_directives and not statement.mnemonic.startswith(".")
        else did_you_mean(statement.mnemonic, [*namespace.operations, *namespace.special]),
    )


def _no_overload(
    statement: Statement, overloads: list[Operation], failures: dict[int, _Mismatch]
) -> AssemblyError:
    """Return the error for a statement that fits no overload, with the reason for each."""
    misfits = [each for each in failures.values() if isinstance(each, _OutOfRange)]
    reasons = {index: failure.diagnostic() for index, failure in failures.items()}

    def candidates() -> Iterator[Diagnostic]:
        for index, overload in enumerate(overloads):
            extra = len(statement.operands) - len(overload.patterns)
            if index in reasons:
                reason = reasons[index].message
            elif extra < 0 or (extra and not overload.repeats):
                reason = "the number of operands differs"
            else:
                reason = "the operands have the shape of a form above"
            yield Diagnostic(f"{overload}: {reason}")

    notes = list(candidates()) if len(overloads) > 1 or not failures else []
    if misfits:
        widest = misfits[-1].diagnostic()
        return Misfit(widest.message, widest.span, notes=notes)
    if len(set(reasons.values())) == 1:
        (reason,) = set(reasons.values())
        return AssemblyError(reason.message, reason.span, hint=reason.hint, notes=notes)
    problem = f"no form of '{statement.mnemonic}' takes these operands"
    return AssemblyError(problem, statement.span, notes=notes)
