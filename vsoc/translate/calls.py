"""What a call in translated code means: a built-in, a macro, or a call on the chip."""

from __future__ import annotations

import functools
import itertools
from dataclasses import replace
from pathlib import Path
from types import CodeType
from typing import Any

from vsoc.support.diagnostics import Diagnostic, Error, Span, traceback_spans
from vsoc.translate import bytecode, inline, ir
from vsoc.translate.builder import Builder
from vsoc.translate.entries import Entry, entry_of
from vsoc.translate.errors import TranslationError
from vsoc.translate.pe import Conversion
from vsoc.translate.types import INT
from vsoc.translate.values import (
    Host,
    Item,
    Range,
    RunTimeValue,
    from_host,
    is_known,
    to_expr,
    to_host,
)

# These have no effects, so the host may work them out when it knows their arguments.
_PURE = (abs, bool, divmod, float, int, len, max, min, ord, pow, round, str, sum)
_PACKAGE = str(Path(__file__).parents[1])


@functools.lru_cache(maxsize=256)
def returns_value(code: CodeType) -> bool:
    """Known without translating the function, which may be the one that is being translated."""
    return any(
        op.name == "return" and (before.name != "constant" or before.argument is not None)
        for before, op in itertools.pairwise(bytecode.read(code))
    )


def bind(entry: Entry, positional: list[Item], named: dict[str, Item], span: Span) -> list[ir.Expr]:
    """The arguments in the order of the parameters, defaults included."""
    signature = entry.signature()
    try:
        given = signature.bind(*positional, **named).arguments
    except TypeError as error:
        raise TranslationError(f"wrong arguments for {entry.name}(): {error}", span) from None
    arguments = []
    for name, parameter in signature.parameters.items():
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            arguments.append(to_expr(given.get(name, Host(parameter.default, span))))
    return arguments


class Calls:
    def __init__(self, asip: str, builder: Builder, inspector: inline.Inspector) -> None:
        self._asip = asip
        self._builder = builder
        self._inspector = inspector

    def call(self, callee: Item, positional: list[Item], named: dict[str, Item]) -> Item:
        span = self._builder.span
        if not isinstance(callee, Host) or not callable(callee.value):
            raise TranslationError("this cannot be called: it is not a function", span)
        entry = entry_of(callee.value)
        if entry is None:
            return self._built_in(callee.value, positional, named)
        if entry.asip not in (None, self._asip):
            raise TranslationError(
                f"{entry.name}() belongs to {entry.asip}, but this code runs on {self._asip}",
                span,
                hint=f"{self._asip}.{'macro' if entry.is_macro else 'assign'}()({entry.name}) "
                "gives a copy for this ASIP",
            )
        if entry.is_macro:
            return self._expand(entry, positional, named)
        result = self._builder.new_variable() if returns_value(entry.function.__code__) else None
        arguments = tuple(bind(entry, positional, named, span))
        self._builder.perform(ir.Call(result, arguments, entry, span=span))
        return result or Host(None, span)

    def require_simd(self, name: str) -> None:
        if self._asip != "simd":
            raise TranslationError(
                f"pe.{name} exists only on simd, but this code runs on {self._asip}",
                self._builder.span,
                hint="assign the function with @simd.assign()",
            )

    # ---- Built-ins ----

    def _built_in(self, function: Any, positional: list[Item], named: dict[str, Item]) -> Item:
        span = self._builder.span
        if any(function is pure for pure in _PURE) and all(
            map(is_known, [*positional, *named.values()])
        ):
            return Host(function(*map(to_host, positional), **_to_host(named)), span)
        name = getattr(function, "__name__", type(function).__name__)
        if isinstance(function, Conversion):
            name = f"pe.{function.type}"
            self.require_simd(function.type.name)
        elif not any(function is known for known in (abs, bool, int, max, min, range)):
            raise TranslationError(
                f"{name}() is a host function, which the chip cannot call",
                span,
                hint=f"put it under @{self._asip}.assign() to run it on the chip, or use it in a "
                f"@{self._asip}.macro() to run it during translation",
            )
        fewest, most = {"min": (2, 255), "max": (2, 255), "range": (1, 3)}.get(name, (1, 1))
        if named or not fewest <= len(positional) <= most:
            raise TranslationError(f"these arguments for {name}() are not supported", span)
        first, *rest = map(to_expr, positional)
        if function is range:
            return self._range(*([first, *rest] if rest else [ir.Const(0, span=span), first]))
        if function is bool:
            return ir.apply("!=", first, ir.Const(0, span=span), span=span)
        if function is int or isinstance(function, Conversion):
            return ir.apply(getattr(function, "type", INT), first, span=span)
        if function is abs:
            return ir.apply("abs", first, span=span)
        return functools.reduce(lambda a, b: ir.apply(name, a, b, span=span), rest, first)

    def _range(self, start: ir.Expr, stop: ir.Expr, step: ir.Expr | None = None) -> Range:
        span = self._builder.span
        if not isinstance(step, ir.Const | None) or (step and not step.value):
            raise TranslationError("the step of range() must be a constant, and not 0", span)
        start, stop = (
            bound
            if isinstance(bound, ir.Const)
            else self._builder.temporary(ir.apply(INT, bound, span=span))
            for bound in (start, stop)
        )
        return Range(start, stop, step.value if step else 1, span)

    # ---- Macros ----

    def _expand(self, macro: Entry, positional: list[Item], named: dict[str, Item]) -> Item:
        span = self._builder.span

        def for_macro(item: Item) -> Item:
            # A macro may keep its argument, and use it when the variables in it have changed.
            return item if macro.function is inline.iasm else self._builder.frozen(item)

        arguments = [to_host(for_macro(item)) for item in positional]
        keywords = _to_host({name: for_macro(item) for name, item in named.items()})
        token = inline.emitter.set(self._emit)
        try:
            return from_host(macro.callable(*arguments, **keywords), span)
        except Exception as error:
            raise _macro_error(macro, error, span) from error
        finally:
            inline.emitter.reset(token)

    def _emit(self, text: str, arguments: tuple[Any, ...], has_result: bool) -> Any:
        builder = self._builder
        operands = tuple(to_expr(from_host(argument, builder.span)) for argument in arguments)
        effect = self._inspector.effect(self._asip, text)
        needed = max(effect.needs, has_result - effect.change)
        if needed > builder.tstack + len(operands):
            raise TranslationError(
                f"unbalanced inline stack: this needs {needed} item(s) on it, and there are "
                f"{builder.tstack + len(operands)}",
                hint='iasm("...", a, b) pushes a and b first',
            )
        result = builder.new_variable() if has_result else None
        leaves = len(operands) + effect.change - bool(has_result)
        builder.perform(ir.Asm(result, operands, text, leaves, effect.registers, span=builder.span))
        return result and RunTimeValue(result)


def _to_host(named: dict[str, Item]) -> dict[str, Any]:
    return {name: to_host(item) for name, item in named.items()}


def _macro_error(macro: Entry, error: Exception, span: Span) -> TranslationError:
    if isinstance(error, Error):
        found = error.diagnostics[0]
    else:
        found = Diagnostic(f"the macro {macro.name}() raised {type(error).__name__}: {error}")
    lines = [
        line for line in traceback_spans(error.__traceback__) if not line.file.startswith(_PACKAGE)
    ]
    inside = [Diagnostic(f"in the macro {macro.name}()", line) for line in lines[:1]]
    return TranslationError([replace(found, span=span, notes=(*inside, *found.notes))])
