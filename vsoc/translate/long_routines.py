"""Some operators on 32-bit integers take a loop, and are translated like a user's code."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any

from vsoc.translate.entries import Entry, entry_of
from vsoc.translate.namespaces import Namespace

_SIGN = -(1 << 31)


def routine(asip: str, operator: str) -> Entry:
    entry = entry_of(_routines(asip)[operator])
    assert entry
    return entry


@cache
def _routines(asip: str) -> dict[str, Callable[..., Any]]:
    """Return the routine for each operator, assigned to this ASIP."""
    own = Namespace(asip)

    @own.macro()
    def joined(low: int, high: int) -> Any:
        return own.i32(high) << 16 | own.i32(low) & 0xFFFF

    @own.assign()
    def long_multiply(a_low: int, a_high: int, b_low: int, b_high: int) -> Any:
        a, b, product = joined(a_low, a_high), joined(b_low, b_high), own.i32(0)
        while b:
            if b & 1:
                product += a
            a, b = a << 1, b >> 1 & ~_SIGN
        return product

    def division(gives_rest: bool) -> Callable[..., Any]:
        @own.assign()
        def long_divide(a_low: int, a_high: int, b_low: int, b_high: int) -> Any:
            a, b = joined(a_low, a_high), joined(b_low, b_high)
            quotient, divisor, rest = abs(a), abs(b), own.i32(0)  # these are unsigned
            for _ in range(32):
                rest = rest << 1 | quotient >> 31 & 1
                quotient <<= 1
                if rest ^ _SIGN >= divisor ^ _SIGN:
                    rest -= divisor
                    quotient |= 1
            if a_high ^ b_high < 0:
                quotient = -quotient
                if rest:
                    quotient, rest = quotient - 1, divisor - rest
            if gives_rest:
                return -rest if b_high < 0 else rest
            return quotient

        return long_divide

    def shift(goes_left: bool) -> Callable[..., Any]:
        @own.assign()
        def long_shift(a_low: int, a_high: int, b_low: int, b_high: int) -> Any:
            a = joined(a_low, a_high)
            for _ in range(32 if b_high or b_low & ~31 else b_low):
                a = a << 1 if goes_left else a >> 1
            return a

        return long_shift

    return {
        "*": long_multiply,
        "//": division(gives_rest=False),
        "%": division(gives_rest=True),
        "<<": shift(goes_left=True),
        ">>": shift(goes_left=False),
    }
