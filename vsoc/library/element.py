"""What a library element can tell the skeleton whose slot it fills."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from vsoc.translate.storage import Parameter

if TYPE_CHECKING:
    from vsoc.config import ChipConfig

Settings = Mapping[Parameter, int]
Setter = Callable[..., Settings | None]
"""Checks an option's values, and gives the parameters' values for them."""


class Element:
    _slot: ClassVar[str | None] = None
    """The only slot that it can fill."""
    _option: str | None = None
    """The name under which a skeleton offers `_set`."""
    _pulse_unit: int | None = None
    """For READ: the width of a pulse that counts a row once."""
    _reach: int | None = None
    """For READ: how many rows above and below its own it pulses."""

    def _function(self) -> Callable[..., Any]:
        """The assigned function or macro that the slot runs."""
        return self.__call__  # type: ignore[operator, no-any-return]

    @property
    def _body(self) -> Callable[..., Any]:
        """Where a breakpoint on it is."""
        return self._function()

    def _set(self, value: Any, /) -> Settings:
        raise NotImplementedError

    def _beside(self, others: list[Element], config: ChipConfig) -> Element:
        """The element as it must be on this chip, with these others in the slots."""
        return self
