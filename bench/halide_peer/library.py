"""Variants as shared objects under build/halide, each compiled once."""

import ast
import ctypes
import hashlib
import importlib.metadata
import pickle
import subprocess
import sys
from functools import cache
from pathlib import Path

from hisui import _core

HERE = Path(__file__).parent
FOLDER = HERE.parents[1] / "build" / "halide"


class Refused(Exception):
    """Halide could not compile a variant."""


@cache
def _code(module, function=None):
    """A module without its comments; or one function of it, with all that it names."""
    body = ast.parse((HERE / f"{module}.py").read_text()).body
    functions = {each.name: each for each in body if isinstance(each, ast.FunctionDef)}
    used = [function] if function else list(functions)
    for name in used:
        named = {each.id for each in ast.walk(functions[name]) if isinstance(each, ast.Name)}
        used += sorted((named & functions.keys()) - set(used))
    others = [each for each in body if not isinstance(each, ast.FunctionDef)]
    return [ast.dump(each) for each in (*others, *map(functions.get, used))]


def _built(label, facts, job, *arguments):
    """Runs a job of `compiler` unless its result is there. It gets a process of its own, because
    an autoscheduler may abort; its last words are then kept instead."""
    machine = importlib.metadata.version("halide"), _core.available_isas()
    key = hashlib.sha256(repr((facts, arguments, machine)).encode()).hexdigest()[:16]
    library = FOLDER / f"{label}-{key}.so"
    refusal = library.with_suffix(".txt")
    if not library.exists() and not refusal.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        done = subprocess.run(
            [sys.executable, "-m", "halide_peer.compiler"],
            input=pickle.dumps((job, library, arguments)),
            capture_output=True,
            cwd=HERE.parent,
        )
        if done.returncode:
            refusal.write_bytes(done.stderr + f"\nexit status {done.returncode}".encode())
    if not library.exists():
        raise Refused(f"see {refusal}")
    return str(library)


class _Buffer(ctypes.Structure):
    """halide_buffer_t"""

    _fields_ = (
        ("device", ctypes.c_uint64),
        ("device_interface", ctypes.c_void_p),
        ("host", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("dimensions", ctypes.c_int32),
        ("dim", ctypes.POINTER(ctypes.c_int32)),
        ("padding", ctypes.c_void_p),
    )


def _buffer(array):
    axes = zip(array.shape, array.strides, strict=True)
    numbers = [n for extent, stride in axes for n in (0, extent, stride // array.itemsize, 0)]
    kind = "iuf".index(array.dtype.kind), 8 * array.itemsize, 1
    dim = (ctypes.c_int32 * len(numbers))(*numbers)
    buffer = _Buffer(0, None, array.ctypes.data, 0, *kind, array.ndim, dim, None)
    buffer.array = array
    return ctypes.pointer(buffer)


@cache
def _load_runtime():
    library = _built("runtime", (HERE / "runtime.cpp").read_text(), "compile_runtime")
    runtime = ctypes.CDLL(library, ctypes.RTLD_GLOBAL)
    runtime.install_hooks()
    runtime.halide_set_num_threads(_core.topology()["threads"])


def compiled(variant, arrays):
    """The call of a variant on its inputs and then its output, which are laid out for it. The call
    returns Halide's status. Raises Refused."""
    arrays = [variant.for_halide(each) for each in arrays]
    layouts = [
        (each.dtype.name, each.shape, [stride // each.itemsize for stride in each.strides])
        for each in arrays
    ]
    code = [_code("graph"), _code("compiler"), _code("algorithms", variant.algorithm)]
    if variant.is_by_hand:
        code.append(_code("schedules", variant.scheduler))
    label = f"{variant.algorithm}-{variant.scheduler}"
    library = _built(label, code, "compile_variant", variant, layouts)
    _load_runtime()
    function, buffers = ctypes.CDLL(library).pipeline, [_buffer(each) for each in arrays]
    return lambda: function(*buffers)
