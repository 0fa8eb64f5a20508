"""These 3x3 filters and morphological operators run on the PE array.

The edge of the region repeats.

Each takes a PE value and returns one, so they compose, in the slot "PROC" or in your own code.
"""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from vsoc.library.adc import Adc
from vsoc.library.element import Element, Settings, Traits
from vsoc.library.weights import Integers, Reals, as_kernel, rounded, worst_error
from vsoc.support.diagnostics import Error
from vsoc.translate.context import emitter
from vsoc.translate.namespaces import simd
from vsoc.translate.pe import pe
from vsoc.translate.storage import Parameter, checked
from vsoc.translate.types import I16

_SQUARE = ((1, 1, 1),) * 3
_MAX_SHIFT = 14


def _held(value: Any) -> Any:
    """In a macro, work a value out once, however often it is used."""
    return emitter("a filter").capture(value)


def _same(value: Any) -> Any:
    return value


_ACROSS = pe.left, _same, pe.right
_DOWN = pe.above, _same, pe.below


def _three_by_three(values: Any, what: str) -> Reals:
    array = as_kernel(values)
    if array.shape != (3, 3):
        raise Error(f"{what} has 3 rows of 3 numbers, not the shape {array.shape}")
    return array


# ---- Morphology ----


@simd.macro()
def _extreme(name: str, v: Any, footprint: Any) -> Any:
    """Return the "min" or the "max" under a footprint.

    Rows of the footprint that are alike share their work. A maximum mirrors the footprint.
    """
    members = _three_by_three(footprint, "a footprint") != 0
    if not members.any():
        raise Error("the footprint is empty")
    rows = list(map(tuple, members if name == "min" else members[::-1, ::-1]))

    def pick(values: list[Any]) -> Any:
        return functools.reduce(functools.partial(emitter("a filter").apply, name), values)

    across = {
        row: _held(pick([at(v) for at, is_in in zip(_ACROSS, row, strict=True) if is_in]))
        for row in dict.fromkeys(filter(any, rows))
    }
    return pick([at(across[row]) for at, row in zip(_DOWN, rows, strict=True) if any(row)])


@simd.assign()
def erode(v: Any, footprint: Any = _SQUARE) -> Any:
    """Return the least value under a 3x3 footprint."""
    return _extreme("min", v, footprint)


@simd.assign()
def dilate(v: Any, footprint: Any = _SQUARE) -> Any:
    """Return the largest value under a mirrored 3x3 footprint."""
    return _extreme("max", v, footprint)


@simd.assign()
def opening(v: Any, footprint: Any = _SQUARE) -> Any:
    """Remove bright details that the footprint does not fit into."""
    return dilate(erode(v, footprint), footprint)


@simd.assign()
def closing(v: Any, footprint: Any = _SQUARE) -> Any:
    """Remove dark details that the footprint does not fit into."""
    return erode(dilate(v, footprint), footprint)


@simd.assign()
def gradient(v: Any, footprint: Any = _SQUARE) -> Any:
    """Return the distance between the dilation and the erosion."""
    return pe.absdiff(dilate(v, footprint), erode(v, footprint))


@simd.assign()
def _middle(a: Any, b: Any, c: Any) -> Any:
    return max(min(a, b), min(max(a, b), c))


@simd.assign()
def median(v: Any) -> Any:
    """Return the median of the 3x3 values around."""
    # Each PE sorts its own column, for its neighbours too.
    up, down = pe.above(v), pe.below(v)
    low, middle, high = min(up, v, down), _middle(up, v, down), max(up, v, down)
    return _middle(
        max(pe.left(low), low, pe.right(low)),
        _middle(pe.left(middle), middle, pe.right(middle)),
        min(pe.left(high), high, pe.right(high)),
    )


# ---- Linear filters. They give a pe.i16, and are exact for values of up to 11 bits. ----


@simd.assign()
def _smooth_down(v: Any) -> Any:
    return pe.i16(pe.above(v)) + pe.i16(v) * 2 + pe.i16(pe.below(v))


@simd.assign()
def _smooth_across(v: Any) -> Any:
    return pe.left(v) + v * 2 + pe.right(v)


@simd.assign()
def blur(v: Any) -> Any:
    """Apply the binomial filter, 1 2 1 in both directions, rounded."""
    return _smooth_across(_smooth_down(v)) + 8 >> 4


@simd.assign()
def sobel_x(v: Any) -> Any:
    """Return the Sobel slope, as a pe.i16: positive where it gets brighter to the right."""
    smooth = _smooth_down(v)
    return pe.right(smooth) - pe.left(smooth)


@simd.assign()
def sobel_y(v: Any) -> Any:
    """Return the Sobel slope, as a pe.i16: positive where it gets brighter downwards."""
    return _smooth_across(pe.i16(pe.below(v)) - pe.i16(pe.above(v)))


@simd.assign()
def sobel(v: Any) -> Any:
    """Return |sobel_x| + |sobel_y|."""
    return abs(sobel_x(v)) + abs(sobel_y(v))


class Linear(Element):
    """Correlation with a real-valued 3x3 kernel, in fixed point, rounded half up, as a pe.i16.

    `bits` is the precision of the values that it gets. With `adjustable`, which is slower, the
    skeleton's option "coefficients" sets another kernel at run time. Raises vsoc.Error for a kernel
    whose sums do not fit 16 bits.
    """

    def __init__(self, kernel: Any, *, bits: int = 8, adjustable: bool = False) -> None:
        self.kernel: Reals = _three_by_three(kernel, "a kernel")
        """The real weights."""
        self.bits = checked(bits, (1, 15), "the precision of a filter's input")
        """The precision of the values that it gets."""
        fitting = [shift for shift in range(_MAX_SHIFT + 1) if self._fits(shift)]
        if not fitting:
            raise Error(
                f"with values of {self.bits} bits, this kernel's sums do not fit 16 bits",
                hint="scale it down",
            )
        self.shift = min(fitting, key=self._error)
        """The bits of the weights' fraction."""
        self.weights: Integers = rounded(self.kernel * 2**self.shift)
        """The kernel x 2^shift."""
        self.error = self._error(self.shift)
        """The most by which whole weights change a result, as a fraction of the brightest pixel."""
        self._numbers: list[Any] = self._as_numbers()
        self._is_adjustable = bool(adjustable)
        if adjustable:
            *weights, half, shift = self._numbers
            self._numbers = [*map(Parameter, (*weights, half))]
            self._numbers.append(Parameter(shift, low=0, high=_MAX_SHIFT))

    def __repr__(self) -> str:
        return f"<Linear: weights {self.weights.tolist()} >> {self.shift}, error {self.error:.2g}>"

    def _fits(self, shift: int) -> bool:
        """Return whether the sums fit 16 bits with this shift, for signed and unsigned values."""
        weights, top = rounded(self.kernel * 2**shift), 1 << self.bits
        gains = weights[weights > 0].sum(), -weights[weights < 0].sum()
        return bool(max(max(gains) * (top - 1), sum(gains) * top // 2) + 2**shift // 2 <= I16.high)

    def _error(self, shift: int) -> float:
        return worst_error(self.kernel, rounded(self.kernel * 2**shift) / 2**shift)

    def _as_numbers(self) -> list[int]:
        return [*self.weights.ravel().tolist(), 1 << self.shift >> 1, self.shift]

    def _set(self, kernel: Any, /) -> Settings:
        return dict(zip(self._numbers, Linear(kernel, bits=self.bits)._as_numbers(), strict=True))

    def _beside(self, others: list[Element]) -> Element:
        """Return the filter, or refuse it if the ADC gives more bits than it is for."""
        for other in others:
            if isinstance(other, Adc) and other.bits > self.bits:
                raise Error(
                    f"the filter is for values of {self.bits} bits, but the ADC gives {other.bits}",
                    hint=f"write Linear(kernel, bits={other.bits})",
                )
        return self

    def _traits(self) -> Traits:
        option = ("coefficients", self._set) if self._is_adjustable else None
        return Traits(self._filtered, option=option, adapt=self._beside)

    @simd.assign()
    def _filtered(self, v: Any) -> Any:
        """Call the macro, so that breakpoints and profiles have a line of the library's for it."""
        return self(v)

    @simd.macro()
    def __call__(self, v: Any) -> Any:
        """On simd, return the filtered value."""
        *weights, total, shift = (a.value if self._is_adjustable else a for a in self._numbers)
        rows = [_held(at(v)) for at in _DOWN]
        if self._is_adjustable:
            terms = [pe.i16(_ACROSS[n % 3](rows[n // 3])) * a for n, a in enumerate(weights)]
        else:
            terms = [
                _weighted(rows, self.weights, each) for each in np.unique(self.weights) if each
            ]
        for term in terms:
            total = _held(term + total)
        return pe.i16(total) >> shift


def _weighted(rows: list[Any], weights: Integers, weight: int) -> Any:
    """Add the values that have this weight, and multiply their sum once."""
    values = [pe.i16(_ACROSS[x](rows[y])) for y, x in np.argwhere(weights == weight)]
    return functools.reduce(operator.add, values) * int(weight)


class Threshold(Element):
    """255 where the value is above the level, and else 0. The skeleton's option is "threshold"."""

    def __init__(self, level: int) -> None:
        self._level = Parameter(checked(level, I16.range, "a threshold"))

    def __repr__(self) -> str:
        return "filters.Threshold"

    def _traits(self) -> Traits:
        return Traits(self.__call__, option=("threshold", self._set))

    def _set(self, level: Any, /) -> Settings:
        return {self._level: level}

    @simd.assign()
    def __call__(self, v: Any) -> Any:
        """On simd, return 255 or 0 as a pe.u8."""
        return pe.u8(-(v > self._level))
