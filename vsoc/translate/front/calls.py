"""A call in translated code is of a built-in, of a macro, or of a function on the chip."""

from __future__ import annotations

import functools
import inspect
import itertools
from dataclasses import replace
from pathlib import Path
from types import FunctionType, MethodType
from typing import Any

from vsoc.support.diagnostics import Diagnostic, Error, Span, traceback_spans
from vsoc.translate import ir
from vsoc.translate.context import is_primitive
from vsoc.translate.entries import Entry, entry_of
from vsoc.translate.errors import TranslationError
from vsoc.translate.front import bytecode
from vsoc.translate.front.builder import Builder
from vsoc.translate.front.emitter import Emitter, Symbols
from vsoc.translate.front.iteration import Iteration
from vsoc.translate.front.values import (
    Host,
    Item,
    Tuple,
    View,
    from_host,
    is_known,
    is_number,
    is_sequence,
    members,
    stored_members,
    to_expr,
    to_host,
)
from vsoc.translate.storage import Scalar, is_integer
from vsoc.translate.types import INT

# These have no effects, so the host may work them out when it knows their arguments.
_PURE = (abs, bool, divmod, float, int, len, max, min, ord, pow, range, round, str, sum)
_ARGUMENT_COUNTS: dict[Any, tuple[int, int]] = {
    **dict.fromkeys((abs, bool, int, len, reversed, sum), (1, 1)),
    **dict.fromkeys((min, max, zip), (1, 255)),
    divmod: (2, 2),
    enumerate: (1, 2),
    range: (1, 3),
}
_INSTEAD = {
    "clip": "write min(max(v, low), high)",
    "where": "write `a if condition else b`",
    "minimum": "write min(a, b)",
    "maximum": "write max(a, b)",
    "absolute": "write abs(v), or pe.absdiff(a, b)",
    "print": "send the value with pe.emit() or readout.send(), or look at it with chip.debug()",
}
_OVER_A_ROW = "to go over a row's columns, use pe.any(), or readout.column() in the slot ROW"
_PACKAGE = str(Path(__file__).parents[2])


def bind(
    entry: Entry, positional: list[Item], named: dict[str, Item], span: Span
) -> tuple[Entry, list[ir.Expr]]:
    """Specialise a function for its host arguments, and return it with its run-time arguments."""
    signature = entry.signature()
    try:
        given = signature.bind(*positional, **named).arguments
    except TypeError as error:
        raise TranslationError(f"wrong arguments for {entry.name}(): {error}", span) from None
    host_arguments, arguments = [], []
    for name, parameter in signature.parameters.items():
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            continue
        item = given.get(name, Host(parameter.default, span))
        if isinstance(item, Tuple) and is_known(item):
            item = Host(to_host(item), span)
        if isinstance(item, Host) and not is_number(item):
            host_arguments.append((name, item))
        else:
            arguments.append(to_expr(item))
    return replace(entry, host_arguments=tuple(host_arguments)), arguments


def result_count(function: ir.Function) -> int:
    exits = (block.exit for block in function.blocks.values())
    return max(len(end.operands) for end in exits if not end.targets)


def _returns_value(entry: Entry) -> bool:
    """Return whether a function returns a value, without translating it."""
    return any(
        op.name == "return" and (before.name != "constant" or before.argument is not None)
        for before, op in itertools.pairwise(bytecode.read(entry.function.__code__))
    )


def _exact(value: Any, also_items: bool) -> Any:
    """Turn NumPy's integers into plain ones, which do not wrap."""
    if also_items and is_sequence(value) and all(map(is_integer, value)):
        return list(map(int, value))
    return int(value) if is_integer(value) and not isinstance(value, int) else value


class Calls:
    def __init__(
        self, builder: Builder, emitter: Emitter, iteration: Iteration, symbols: Symbols
    ) -> None:
        self._asip = emitter.asip
        self._builder = builder
        self._emitter = emitter
        self._iteration = iteration
        self._symbols = symbols

    def call(self, callee: Item, positional: list[Item], named: dict[str, Item]) -> Item:
        """Translate a call, and return its result.

        A variable that the call declares comes back as a Host.
        """
        span = self._builder.span
        if not isinstance(callee, Host) or not callable(callee.value):
            raise TranslationError("this cannot be called: it is not a function", span)
        if is_primitive(callee.value):
            return self._primitive(callee.value, positional, named)
        is_object = isinstance(callee.value.__call__, MethodType)
        entry = entry_of(callee.value.__call__ if is_object else callee.value)
        if entry is None:
            return self._built_in(callee.value, positional, named)
        if entry.asip != self._asip:
            kind = "macro" if entry.is_macro else "assign"
            hint = f"{self._asip}.{kind}()({entry.name}) gives a copy for this ASIP"
            if not entry.is_macro:
                hint += f", and {self._asip}.start({entry.name}) runs it there"
            raise TranslationError(
                f"{entry.name}() belongs to {entry.asip}, but this code runs on {self._asip}",
                span,
                hint=hint,
            )
        if entry.is_macro:
            return self._expand(entry, positional, named)
        entry, arguments = bind(entry, positional, named, span)
        function = self._symbols.build(entry)
        count = result_count(function) if function else int(_returns_value(entry))
        results = tuple(self._builder.new_variable() for _ in range(count))
        self._builder.perform(ir.Call(results, tuple(arguments), entry, span=span))
        if count > 1:
            return Tuple(results, span)
        return results[0] if results else Host(None, span)

    # ---- Built-ins ----

    def _built_in(self, function: Any, positional: list[Item], named: dict[str, Item]) -> Item:
        """Work a built-in out on the host if its arguments are known, or else on the chip."""
        span = self._builder.span
        reduces = any(function is each for each in (min, max, sum))
        if reduces and positional and (stored := stored_members(positional[0])):
            positional = [Tuple(stored, span), *positional[1:]]
        given = [*positional, *named.values()]
        if any(function is pure for pure in _PURE) and all(map(is_known, given)):
            exact: list[Item] = [Host(_exact(to_host(a), reduces), span) for a in positional]
            result = self._run_on_host(function, exact, named)
            wraps = is_number(result) and any(isinstance(item, ir.Const) for item in given)
            return ir.Const(INT.wrap(to_host(result)), span=span) if wraps else result
        name = getattr(function, "__name__", type(function).__name__)
        if not any(function is known for known in _ARGUMENT_COUNTS):
            raise TranslationError(
                f"{name}() is a host function, which the chip cannot call",
                span,
                hint=self._instead_of(function, name),
            )
        fewest, most = _ARGUMENT_COUNTS[function]
        if named or not fewest <= len(positional) <= most:
            raise TranslationError(
                f"these arguments for {name}() are not supported",
                span,
                hint=f"on the chip it has no keywords, and at most {most} argument(s)",
            )
        if function in (range, enumerate, reversed, zip):
            return getattr(self._iteration, name)(*positional)  # type: ignore[no-any-return]
        if function is len and isinstance(positional[0], View):
            return Host(positional[0].shape[0], span)
        if function in (len, min, max, sum) and len(positional) == 1:
            positional = list(members(positional[0]) or ())
            if not positional:
                problem = f"{name}() of one argument needs a tuple or an array"
                raise TranslationError(
                    problem, span, hint=_OVER_A_ROW if self._asip == "simd" else "use a `for` loop"
                )
        return Host(len(positional), span) if function is len else self._operate(name, positional)

    def _instead_of(self, function: Any, name: str) -> str:
        in_macro = f"use it in a @{self._asip}.macro() to run it during translation"
        if isinstance(function, FunctionType | MethodType) and not str(
            function.__module__
        ).startswith("numpy"):
            return f"put it under @{self._asip}.assign() to run it on the chip, or {in_macro}"
        return _INSTEAD.get(name, f"if its arguments are the host's, {in_macro}")

    def _operate(self, name: str, arguments: list[Item]) -> Item:
        """Return the expression for a built-in function of values on the chip."""
        builder, span = self._builder, self._builder.span
        first, *rest = map(to_expr, arguments)
        if name == "bool":
            return ir.apply("!=", first, ir.Const(0, span=span), span=span)
        if name in ("int", "abs"):
            return ir.apply(INT if name == "int" else name, first, span=span)
        if name == "divmod":
            a, b = builder.materialise_expr(first), builder.materialise_expr(rest[0])
            parts = (ir.apply(each, a, b, span=span) for each in ("//", "%"))
            return Tuple(tuple(map(builder.materialise, parts)), span)
        operator = "+" if name == "sum" else name
        return functools.reduce(
            lambda a, b: to_expr(builder.limit_size(ir.apply(operator, a, b, span=span))),
            rest,
            first,
        )

    # ---- On the host ----

    def _run_on_host(self, function: Any, positional: list[Item], named: dict[str, Item]) -> Item:
        keywords = {name: to_host(item) for name, item in named.items()}
        result = function(*map(to_host, positional), **keywords)
        span = self._builder.span
        return Host(result, span) if isinstance(result, Scalar) else from_host(result, span)

    def _primitive(self, function: Any, positional: list[Item], named: dict[str, Item]) -> Item:
        try:
            return self._run_on_host(function, positional, named)
        except TypeError:
            _check_arguments(function, positional, named)
            raise

    def _expand(self, macro: Entry, positional: list[Item], named: dict[str, Item]) -> Item:
        """Run a macro on the host, with handles for its run-time arguments."""
        materialise = self._builder.materialise
        self._emitter.in_macro = True
        try:
            keywords = {name: materialise(item) for name, item in named.items()}
            return self._run_on_host(macro.callable, list(map(materialise, positional)), keywords)
        except Exception as error:
            raise _macro_error(macro, error, self._builder.span) from error
        finally:
            self._emitter.in_macro = False


def _check_arguments(primitive: Any, positional: list[Item], named: dict[str, Item]) -> None:
    """Raise TranslationError if the arguments do not fit a primitive.

    Python's own message would name our classes, and count `self`.
    """
    signature = inspect.signature(primitive)
    try:
        signature.bind(*positional, **named)
    except TypeError as error:
        name = getattr(primitive, "__name__", None) or repr(primitive)
        name = f"{primitive.__self__!r}.{name}" if isinstance(primitive, MethodType) else name
        bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
        raise TranslationError(
            f"wrong arguments for {name}{inspect.Signature(bare)}: {error}",
            hint=" ".join((primitive.__doc__ or "").split()) or None,
        ) from None


def _macro_error(macro: Entry, error: Exception, span: Span) -> TranslationError:
    """Return what a macro raised as an error at its call, with a note at its own line."""
    if isinstance(error, Error):
        found = error.diagnostics[0]
    else:
        found = Diagnostic(f"the macro {macro.name}() raised {type(error).__name__}: {error}")
    lines = [
        line for line in traceback_spans(error.__traceback__) if not line.file.startswith(_PACKAGE)
    ]
    inside = [Diagnostic(f"in the macro {macro.name}()", line) for line in lines[:1]]
    return TranslationError([replace(found, span=span, notes=(*inside, *found.notes))])
