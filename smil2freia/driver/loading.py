"""Compiled programs as libraries in this process, for the targets that Python serves."""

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
from vsoc.support.compiler import CompilerError
from vsoc.support.diagnostics import Error
from vsoc.support.temporary import release_ending_signals


class CImage(ctypes.Structure):
    """A freia_data2d."""

    _fields_ = (
        *((name, ctypes.c_void_p) for name in ("raw", "row")),
        *((name, ctypes.c_uint32) for name in ("bpp", "width", "height")),
        ("rest", ctypes.c_uint32 * 6),
    )

    def pixels(self, *channels: int) -> npt.NDArray[Any]:
        size = self.height * self.width * self.bpp // 8
        memory = (ctypes.c_char * size).from_address(self.raw) if size else None
        return np.ndarray((self.height, self.width, *channels), f"u{self.bpp // 8}", memory)


def library_at(path: Path) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(os.fspath(path))
    except OSError as error:
        raise CompilerError(f"cannot load the compiled program: {error}", hint=CACHE_HINT) from None


def function_at(path: Path, results: str) -> _core.Compiled:
    """A jitted one. `results` has a letter for the type of each."""
    try:
        return _core.Compiled(os.fsencode(path), results)
    except RuntimeError as error:
        message = f"cannot load the compiled function: {error}"
        raise CompilerError(message, hint=CACHE_HINT) from None


def run_main(main: Callable[[int, Any], int], arguments: list[str]) -> int:
    """It owns the process, as a native program would. Returns its status."""
    for each in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(each, signal.SIG_DFL)
    release_ending_signals()
    words = (ctypes.c_char_p * (len(arguments) + 1))(*map(os.fsencode, arguments))
    return main(len(arguments), words)


def complain(error: BaseException) -> None:
    """Of what was raised while Python served the program, and cannot pass through its C."""
    if isinstance(error, Error):
        print(error.render(), file=sys.stderr)
    else:
        traceback.print_exception(error)
    sys.stderr.flush()
