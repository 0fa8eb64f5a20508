"""The least time in which this machine could run a workload, by its memory or its arithmetic."""

import ctypes
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
from workloads import THREADS

# For one pixel: operations times the bytes of their narrowest exact lanes, in the cheapest order
# that we know. Loads, conversions and shuffles count as free, so no program quite reaches this.
ARITHMETIC = {
    "grayscale": ("integer", 3 * 2),
    "blur": ("integer", 3 * 5 * 2),
    "sum": ("integer", 3),
    "sobel": ("integer", 9 * 2),
    "gaussian": ("integer", 3 * 10 * 2),
    "median": ("integer", 18),
    "histogram": ("counting", 1),
    "equalise": ("counting", 1),
    "unsharp": ("real", (5 + 2 * 10 + 2 + 3) * 4),
    "harris": ("real", (5 + 2 * 3 + 3 + 3 * 4 + 7) * 4),
    "chain": ("integer", 4 * 4 * 2 + 4 * 6 * 4),
    "recursive": ("real", 3 * 4 * 3 * 4),
    # Seven channels are reduced, nine enlarged and three mixed, on three levels.
    "blend": ("integer", (7 * 20 / 4 + 9 * 3 + 3 * 6) * (1 + 1 / 4 + 1 / 16) * 2),
}


def load_cpp(name, *flags):
    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).with_name(name), Path(folder, "library.so")
        command = ["c++", "-O3", "-std=c++17", "-shared", "-fPIC", *flags, source, "-o", library]
        subprocess.run(command, check=True)
        return ctypes.CDLL(str(library))


@cache
def _library():
    library = load_cpp("limits.cpp", "-march=native", "-pthread")
    for name in ("move", "integer_rate", "real_rate", "counting_rate"):
        getattr(library, name).restype = ctypes.c_double
    sizes = [ctypes.c_void_p] * 2 + [ctypes.c_size_t] * 3
    library.move.argtypes = [ctypes.c_int, *sizes, ctypes.c_bool]
    return library


def by_memory(inputs, output):
    """Milliseconds to read as many bytes and write as many, with the better kind of store."""
    pixels = inputs[0].shape[0] * inputs[0].shape[1]
    reads, writes = sum(each.nbytes for each in inputs) // pixels, output.nbytes // pixels
    width, unroll = _library().vector_bytes(), 4
    spaces = [np.ones(pixels * count + width, np.uint8) for count in (reads, writes)]
    places = [each.ctypes.data + -each.ctypes.data % width for each in spaces]
    job = THREADS, *places, pixels // width // unroll, reads * unroll, writes * unroll
    return 1e3 * min(_library().move(*job, streaming) for streaming in (False, True) * 8)


@cache
def _rate(kind):
    return max(getattr(_library(), f"{kind}_rate")(THREADS) for _ in range(20))


def by_arithmetic(name, pixels):
    """Milliseconds, at the measured peak rate."""
    kind, amount = ARITHMETIC[name]
    return 1e3 * amount * pixels / _rate(kind)
