"""A mark assigns a function or a macro to an ASIP.

The mark is on the function itself and there is no registry, so a function that is defined again
leaves nothing behind, and only what an entry reaches is ever looked at.
"""

from __future__ import annotations

import functools
import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import FunctionType, MethodType
from typing import Any, TypeVar, cast

from vsoc.support.diagnostics import Span
from vsoc.translate.errors import TranslationError

F = TypeVar("F", bound=Callable[..., Any])
_MARK = "_vsoc_entry"


@dataclass(frozen=True)
class Entry:
    """An entry is an assigned function or a macro."""

    asip: str
    is_macro: bool
    function: FunctionType
    callable: Callable[..., Any]
    """The function, or the method that binds it to an object."""
    token: bytes = field(compare=False)
    """Random bytes that tell the function from others of its name, also in another process."""
    host_arguments: tuple[tuple[str, Any], ...] = ()
    """Parameters that stand for host objects in this copy of the function, and those objects."""

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def span(self) -> Span:
        return Span(self.function.__code__.co_filename, self.function.__code__.co_firstlineno)

    def signature(self) -> inspect.Signature:
        """Return its code's signature, whatever a decorator has put in `__wrapped__` or
        `__signature__`."""
        bare: Callable[..., Any] = _without_attributes(self.function)
        if isinstance(self.callable, MethodType):
            bare = MethodType(bare, self.callable.__self__)
        try:
            return inspect.signature(bare)
        except ValueError:
            raise TranslationError(f"the method {self.name}() lacks `self`", self.span) from None


def entry_of(candidate: object) -> Entry | None:
    """Return the entry of a marked function or method, or None for anything else."""
    function = candidate.__func__ if isinstance(candidate, MethodType) else candidate
    if not isinstance(function, FunctionType):
        return None
    found: Entry | None = vars(function).get(_MARK)
    # functools.wraps copies the mark to wrappers, which are host functions. IPython's autoreload
    # gives an old function the code and the very dictionary of the new one.
    if found is None or vars(found.function) is not vars(function):
        return None
    return replace(found, callable=cast(Callable[..., Any], candidate))


def mark(candidate: F, asip: str, is_macro: bool) -> F:
    """Assign a function to an ASIP. One that has another assignment is copied first."""
    if isinstance(candidate, MethodType):
        return cast(F, MethodType(mark(candidate.__func__, asip, is_macro), candidate.__self__))
    if not isinstance(candidate, FunctionType):
        raise TranslationError(f"only Python functions can be assigned, and {candidate!r} is none")
    function: FunctionType = candidate
    earlier = entry_of(function)
    if earlier and (earlier.asip, earlier.is_macro) != (asip, is_macro):
        function = _without_attributes(candidate)  # the original keeps its own assignment
        functools.update_wrapper(function, candidate)
    elif earlier:
        return cast(F, function)
    vars(function)[_MARK] = Entry(asip, is_macro, function, function, os.urandom(16))
    return cast(F, function)


def _without_attributes(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy
