"""Namespaces, and the decorators that assign functions and macros to them.

The mark is on the function itself and there is no registry, so a function that is defined again
leaves nothing behind, and only what an entry reaches is ever looked at.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

from vsoc.support.diagnostics import Span
from vsoc.translate.errors import TranslationError

F = TypeVar("F", bound=Callable[..., Any])
_MARK = "_vsoc_entry"


@dataclass(frozen=True)
class Entry:
    """An assigned function or a macro. A macro's `asip` is None if it serves all three."""

    asip: str | None
    is_macro: bool
    function: FunctionType
    callable: Callable[..., Any]
    """The function, or the method that binds it to an object."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def span(self) -> Span:
        return Span(self.function.__code__.co_filename, self.function.__code__.co_firstlineno)

    def signature(self) -> inspect.Signature:
        try:
            return inspect.signature(self.callable, follow_wrapped=False)
        except ValueError:
            raise TranslationError(f"the method {self.name}() lacks `self`", self.span) from None


def entry_of(candidate: object) -> Entry | None:
    function = candidate.__func__ if isinstance(candidate, MethodType) else candidate
    mark: Entry | None = vars(function).get(_MARK) if isinstance(function, FunctionType) else None
    # functools.wraps copies the mark to wrappers, which are host functions.
    if mark is None or mark.function is not function:
        return None
    return replace(mark, callable=cast(Callable[..., Any], candidate))


def _mark(candidate: F, asip: str | None, is_macro: bool) -> F:
    if isinstance(candidate, MethodType):
        return cast(F, MethodType(_mark(candidate.__func__, asip, is_macro), candidate.__self__))
    if not isinstance(candidate, FunctionType):
        raise TranslationError(f"only Python functions can be assigned, and {candidate!r} is none")
    function: FunctionType = candidate
    earlier = entry_of(function)
    if earlier and (earlier.asip, earlier.is_macro) != (asip, is_macro):
        function = _copy(function)  # the original keeps its own assignment
    vars(function)[_MARK] = Entry(asip, is_macro, function, function)
    return cast(F, function)


def _copy(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    functools.update_wrapper(copy, function)
    return copy


def shared_macro(function: F) -> F:
    """Mark a macro that code on any ASIP may use."""
    return _mark(function, None, is_macro=True)


@dataclass(frozen=True)
class Namespace:
    """One ASIP, as Python code sees it."""

    name: str

    def assign(self, *misplaced: object) -> Callable[[F], F]:
        """Make the decorated function or method run on this ASIP. The host can still call it."""
        return self._decorator("assign", misplaced)

    def macro(self, *misplaced: object) -> Callable[[F], F]:
        """Make the decorated function run on the host during translation, to emit with iasm()."""
        return self._decorator("macro", misplaced)

    def _decorator(self, kind: str, misplaced: tuple[object, ...]) -> Callable[[F], F]:
        if misplaced:
            raise TranslationError(
                f"{kind}() takes no arguments", hint=f"write @{self.name}.{kind}() with brackets"
            )
        return lambda function: _mark(function, self.name, is_macro=kind == "macro")


matrix = Namespace("matrix")
simd = Namespace("simd")
readout = Namespace("readout")
