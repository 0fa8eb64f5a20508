"""Code on the simd ASIP reaches the PE array through the object `pe`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from vsoc.translate import types
from vsoc.translate.context import Emitter, emitter, primitive
from vsoc.translate.errors import TranslationError
from vsoc.translate.storage import ColumnVariable, checked

MAX_TAG = 255
MAX_TIMES = 128
_BY_NUMPY_NAME = {"uint8": types.U8, "int8": types.I8, "uint16": types.U16, "int16": types.I16}


def _on_simd(name: str) -> Emitter:
    return emitter(f"pe.{name}", "simd")


@primitive
@dataclass(frozen=True)
class Conversion:
    """A PE type: unsigned or signed, of 8 or 16 bits. Calling it converts by wrapping."""

    type: types.Type

    def __call__(self, value: Any) -> Any:
        return _on_simd(self.type.name).apply(self.type, value)

    def __repr__(self) -> str:
        return f"pe.{self.type}"


@dataclass(frozen=True, eq=False)
class Rows:
    """This is what `pe.rows` gives a `for` loop."""

    first: Any
    count: Any


class PeArray:
    """Values with one instance in each column."""

    __slots__ = ()

    u8 = Conversion(types.U8)
    i8 = Conversion(types.I8)
    u16 = Conversion(types.U16)
    i16 = Conversion(types.I16)

    def __repr__(self) -> str:
        return "pe"

    def __reduce__(self) -> str:
        return "pe"

    # ---- Values ----

    @property
    def pixel(self) -> Any:
        """The row's converted value. It has the ADC's type, and what is stored in it wraps."""
        return _on_simd("pixel").read(None)

    @pixel.setter
    def pixel(self, value: Any) -> None:
        _on_simd("pixel").write(None, value)

    @property
    def x(self) -> Any:
        """The column's number in the matrix, as a pe.i16."""
        return _on_simd("x").apply("x")

    @property
    def y(self) -> Any:
        """The row's number in the matrix, as an ASIP integer."""
        return _on_simd("y").apply("y")

    @primitive
    def var(self, dtype: Any, init: int = 0) -> Any:
        """Declare a value in each column that starts every frame as `init`, and lasts from row to
        row."""
        name = getattr(dtype, "__name__", None) or str(dtype)
        kind = dtype.type if isinstance(dtype, Conversion) else _BY_NUMPY_NAME.get(name)
        if kind is None:
            raise TranslationError(
                f"{name} is not a PE type", hint="use pe.u8, pe.i8, pe.u16 or pe.i16"
            )
        return ColumnVariable(kind, checked(init, kind.range, f"the first value of a pe.{kind}"))

    # ---- Neighbours. The edge of the region repeats. ----

    @primitive
    def left(self, value: Any) -> Any:
        """Return the value at x - 1, even if that PE is off. Nest it to reach further."""
        return _on_simd("left").apply("left", value)

    @primitive
    def right(self, value: Any) -> Any:
        """Return the value at x + 1, even if that PE is off. Nest it to reach further."""
        return _on_simd("right").apply("right", value)

    @primitive
    def above(self, value: Any) -> Any:
        """Return the value at y - 1. Nest it to reach further."""
        return _on_simd("above").apply("above", value)

    @primitive
    def below(self, value: Any) -> Any:
        """Return the value at y + 1; what follows waits for that row. Nest it to reach further."""
        return _on_simd("below").apply("below", value)

    # ---- Arithmetic that does not wrap ----

    @primitive
    def add_sat(self, a: Any, b: Any) -> Any:
        """Return a + b, limited to the range of their type."""
        return _on_simd("add_sat").apply("add_sat", a, b)

    @primitive
    def sub_sat(self, a: Any, b: Any) -> Any:
        """Return a - b, limited to the range of their type."""
        return _on_simd("sub_sat").apply("sub_sat", a, b)

    @primitive
    def absdiff(self, a: Any, b: Any) -> Any:
        """Return |a - b|, in the unsigned type of their width."""
        return _on_simd("absdiff").apply("absdiff", a, b)

    # ---- Out of the columns ----

    @primitive
    def any(self, condition: Any) -> Any:
        """Return 1 if the condition holds in any column that is on, else 0, as an ASIP integer."""
        return _on_simd("any").intrinsic("any", condition, result=True)

    @primitive
    def emit(self, value: Any, *, tag: int = 0) -> None:
        """Send the value of each column that is on, instead of the image. `acquire()` gives each
        with its x and y; a constant `tag` up to 255 tells several kinds apart."""
        out = _on_simd("emit")
        out.intrinsic("emit", value, out.apply("y?"), subject=checked(tag, (0, MAX_TAG), "a tag"))

    # ---- For skeletons and converters ----

    @primitive
    def rows(self, first: Any, count: Any) -> Any:
        """`for y in pe.rows(first, count)` is the loop that pe.y, above and below refer to."""
        out = _on_simd("rows")
        return Rows(out.capture(first), out.capture(count))

    @primitive
    def window(self, first: Any, count: Any) -> None:
        """Let only these columns take part from now on."""
        _on_simd("window").intrinsic("pe.window", first, count)

    @primitive
    def latch(self, value: Any, *, flag: Any = True) -> None:
        """Hand each column's value to the latch, and flag those in which `flag` holds."""
        _on_simd("latch").intrinsic("latch", value, flag)

    @primitive
    def clear(self) -> None:
        """Empty the columns of charge."""
        _on_simd("clear").intrinsic("col.clear")

    @primitive
    def drain(self, charge: Any, *, times: int = 1) -> None:
        """Take `times` x this much charge from the columns, in sixteenths of a grey level."""
        _on_simd("drain").intrinsic(
            "col.drain", charge, subject=checked(times, (1, MAX_TIMES), "times")
        )

    @primitive
    def compare(self) -> Any:
        """Return 1 in the columns whose charge is not negative, else 0."""
        return _on_simd("compare").intrinsic("compare", result=True)


pe = PeArray()
