"""What the programs of the Cython target call, besides the wrapper.

Users store such programs, so this module keeps its place, and all that each format uses.
"""

from __future__ import annotations

import importlib
import math
import sys
from collections.abc import Callable
from typing import Any

from smil2freia.ops.shapes import Shape
from smil2freia.ops.shapes import kernel_entries as kernel
from smil2freia.ops.status import RES_ERR, RES_ERR_IO, RES_OK
from vsoc.support.outputs import messages_apart_from_arguments

__all__ = ["Shape", "kernel"]
freia = importlib.import_module("smil2freia.freia")


class Stop(Exception):
    """Ends the program. Its arguments are the script's line, an exception's name and a message."""


def require_format(number: int) -> None:
    if number > 2:
        sys.exit("error: this program was compiled by a newer smil2freia; upgrade vsoc")


def run(main: Callable[[], None], script: str) -> None:
    freia.initialize(*sys.argv)
    try:
        with messages_apart_from_arguments(sys.argv[1:]):
            main()
    except Stop as stop:
        line, kind, message = stop.args
        sys.exit(f"{script}:{line}: {kind}: {message}" if line else f"{script}: {message}")
    except (ArithmeticError, ValueError, IndexError, MemoryError) as error:
        sys.exit(f"{script}: {type(error).__name__}: {error}")
    finally:
        freia.shutdown()


def check(status: int) -> None:
    if status < 0:
        raise Stop(0, "Error", "stopped by the error above")


def image(bpp: int, width: int, height: int) -> Any:
    return freia.Data2D(bpp, width, height, is_unsigned=True)


def resize(target: Any, width: int, height: int) -> None:
    if (target.width, target.height) != (width, height):
        target._smilExchange(image(target.bpp, width, height))


def read(path: str, bpp: int, into: Any, must_succeed: bool) -> tuple[Any, int]:
    """Read a file, and return the image and SMIL's status."""
    file = freia.DataIO()
    is_read = file.openInputFile(path) == freia.OK
    if is_read and 0 < bpp < file.framebpp:
        print(f"error: cannot read '{path}' as UINT8: it has 16 bits a pixel", file=sys.stderr)
        is_read = False
    if not is_read:
        if must_succeed:
            check(RES_ERR_IO)
        return None, RES_ERR_IO
    target = into or image(bpp or file.framebpp, file.framewidth, file.frameheight)
    resize(target, file.framewidth, file.frameheight)
    check(target.rxImage(file))
    return target, RES_OK


def write(source: Any, path: str, must_succeed: bool) -> int:
    file, status = freia.DataIO(), RES_ERR
    if file.openOutputFile(path, source.width, source.height, source.bpp) == freia.OK:
        status = RES_OK if source.txImage(file) == freia.OK else RES_ERR_IO
    if must_succeed:
        check(status)
    return status


# ---- Numbers, with the limits that the other targets have ----


def fitting(value: int) -> int:
    """Return the integer, which must fit in 64 bits."""
    if not -(2**63) <= value < 2**63:
        raise OverflowError("an integer has outgrown 64 bits")
    return value


def py_power(base: int, exponent: int) -> int:
    if exponent < 0:
        raise ValueError("a negative power of an int is a float; write the base as one")
    return fitting(base ** (min(exponent, 64) if abs(base) > 1 else exponent))


def py_power_real(base: float, exponent: float) -> float:
    if isinstance(result := base**exponent, complex):
        raise ValueError("the power is a complex number")
    return float(result)


def py_shift_left(value: int, count: int) -> int:
    return fitting(value << min(count, 64))


def py_either(value: float, is_int: bool) -> float:
    if is_int and abs(value) >= 2**53:
        raise OverflowError("a value that may be an int or a float has outgrown 53 bits")
    return value + 0.0 if is_int else value


def _order(a: Any, b: Any) -> int:
    if a == b:
        return 0
    return -1 if a < b else 1


def py_compare(a: int, b: float) -> float:
    return b if math.isnan(b) else float(_order(a, b))


def strcmp(a: str, b: str) -> int:
    return _order(a, b)


def rint(value: float) -> float:
    return round(value, 0)
