"""The names under which code on the simd ASIP reaches the PE array."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NoReturn

from vsoc.translate import types
from vsoc.translate.errors import TranslationError


def _refuse_on_host(name: str) -> NoReturn:
    raise TranslationError(
        f"pe.{name} exists on the chip, not on the host",
        hint="use it in a function under @simd.assign(), and run that in a skeleton's slot",
    )


@dataclass(frozen=True)
class Conversion:
    type: types.Type

    def __call__(self, value: Any) -> Any:
        _refuse_on_host(self.type.name)


class PeArray:
    """Values with one instance in each column. The translator gives these names their meaning."""

    __slots__ = ()

    u8 = Conversion(types.U8)
    i8 = Conversion(types.I8)
    u16 = Conversion(types.U16)
    i16 = Conversion(types.I16)

    @property
    def pixel(self) -> Any:
        """The row's converted value. It has the ADC's type, and what is stored in it wraps."""
        _refuse_on_host("pixel")

    @pixel.setter
    def pixel(self, value: Any) -> None:
        _refuse_on_host("pixel")

    def __repr__(self) -> str:
        return "pe"


pe = PeArray()
