"""Loads compiled programs into this process, for `jit` and the targets that Python drives."""

from __future__ import annotations

import ctypes
import os
import signal
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from smil2freia import _core
from smil2freia.driver.native import CACHE_HINT
from smil2freia.ir.scalars import Type
from smil2freia.ir.statements import Program
from vsoc.support.compiler import CompilerError
from vsoc.support.diagnostics import Error
from vsoc.support.temporary import release_ending_signals

_TYPE_LETTERS = {Type.FLOAT: "f", Type.STR: "s", Type.IMAGE: "I"}


class CImage(ctypes.Structure):
    """The layout of a `freia_data2d`."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("raw", "row")),
        *((name, ctypes.c_uint32) for name in ("bpp", "width", "height")),
        ("rest", ctypes.c_uint32 * 6),
    )

    def pixels(self, *channels: int) -> npt.NDArray[Any]:
        """Return an array over its memory, with a last axis if `channels` is given."""
        size = self.height * self.width * self.bpp // 8
        memory = (ctypes.c_char * size).from_address(self.raw) if size else None
        return np.ndarray((self.height, self.width, *channels), f"u{self.bpp // 8}", memory)


def load_library(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(os.fspath(path))
    except OSError as error:
        raise CompilerError(f"cannot load the compiled program: {error}", hint=CACHE_HINT) from None


def load_function(path: Path, program: Program) -> _core.Compiled:
    """Load the library that was compiled from a jitted function's program."""
    results = "".join(_TYPE_LETTERS.get(each.type, "i") for each in program.entry.results)
    try:
        return _core.Compiled(os.fsencode(path), results)
    except RuntimeError as error:
        message = f"cannot load the compiled function: {error}"
        raise CompilerError(message, hint=CACHE_HINT) from None


def run_main(main: Callable[[int, Any], int], arguments: list[str]) -> int:
    """Call a C `main`, which owns the process as a native program would, and return its status."""
    for each in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(each, signal.SIG_DFL)
    release_ending_signals()
    words = (ctypes.c_char_p * (len(arguments) + 1))(*map(os.fsencode, arguments))
    return main(len(arguments), words)


def print_error(error: BaseException) -> None:
    """Print what was raised while Python served the program, since it cannot pass through C."""
    if isinstance(error, Error):
        print(error.render(), file=sys.stderr)
    else:
        traceback.print_exception(error)
    sys.stderr.flush()
