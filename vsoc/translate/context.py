"""Names such as `pe.left` and `readout.send` reach the function being translated through a context.

They are ordinary host functions that add to it. So they work alike in assigned functions, where the
translator calls them, and in macros.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol, TypeVar

from vsoc.translate.errors import TranslationError

F = TypeVar("F", bound=Callable[..., Any])

_PRIMITIVE_MARK = "_vsoc_primitive"


class MatrixInfo(NamedTuple):
    """This describes the matrix that a program is translated for."""

    rows: int
    negates_pulses: bool = False
    """Whether the skeleton keeps its image in the memory cells, which a pulse subtracts."""


class Emitter(Protocol):
    """An emitter takes host integers and handles of run-time values, and gives handles."""

    asip: str
    matrix: MatrixInfo

    def apply(self, operator: Any, *operands: Any) -> Any:
        """Return the result of an operator, which has no effects."""

    def capture(self, value: Any) -> Any:
        """Return the value as it is now, whatever is assigned later."""

    def intrinsic(
        self, name: str, *operands: Any, subject: Any = None, result: bool = False
    ) -> Any:
        """Add one of the statements of ir.Intrinsic."""

    def inline(self, text: str, operands: tuple[Any, ...], result: bool) -> Any: ...

    def read(self, declaration: Any, index: Any = 0) -> Any:
        """Read a storage.Storage, a storage.ColumnVariable, or for None pe.pixel."""

    def write(self, declaration: Any, value: Any, index: Any = 0) -> None: ...


current: ContextVar[Emitter] = ContextVar("emitter")


def emitter(name: str, asip: str | None = None, *, hint: str | None = None) -> Emitter:
    """Return the current emitter for a use of `name`, which may exist only on `asip`."""
    found = current.get(None)
    if found is None:
        raise TranslationError(
            f"{name} exists on the chip, not on the host, and was used outside a translation",
            hint=hint or "use it in an assigned function, or in a macro that such a function calls",
        )
    if asip not in (None, found.asip):
        raise TranslationError(
            f"{name} exists only on {asip}, but this code runs on {found.asip}",
            hint=f"assign the function with @{asip}.assign(), or pass integers through a mailbox",
        )
    return found


def primitive(function: F) -> F:
    """Mark a function of ours, or a class of callable objects, that translated code may call."""
    setattr(function, _PRIMITIVE_MARK, True)
    return function


def is_primitive(function: object) -> bool:
    return getattr(function, _PRIMITIVE_MARK, None) is True
