"""The marks that assign functions and macros to an ASIP.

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
    """An assigned function or a macro."""

    asip: str
    is_macro: bool
    function: FunctionType
    callable: Callable[..., Any]
    """The function, or the method that binds it to an object."""
    fixed: tuple[tuple[str, Any], ...] = ()
    """Parameters that stand for host objects in this copy of the function, and those objects."""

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
    found: Entry | None = vars(function).get(_MARK) if isinstance(function, FunctionType) else None
    # functools.wraps copies the mark to wrappers, which are host functions.
    if found is None or found.function is not function:
        return None
    return replace(found, callable=cast(Callable[..., Any], candidate))


def mark(candidate: F, asip: str, is_macro: bool) -> F:
    if isinstance(candidate, MethodType):
        return cast(F, MethodType(mark(candidate.__func__, asip, is_macro), candidate.__self__))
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
