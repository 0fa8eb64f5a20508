"""Our C++ and generated code compile and link for macOS. Zig has its headers; nothing is run."""

import importlib.util
import os
import shlex
import sys
import sysconfig
from pathlib import Path

import pybind11
import pytest
from helpers import ROOT, run

from hisui import _core

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="cross-compiles from Linux"),
    pytest.mark.skipif(not importlib.util.find_spec("ziglang"), reason="ziglang is not installed"),
]
FOLDER = ROOT / "build" / "macos"
BIN = Path(sys.executable).parent
TARGET = "-target aarch64-macos.11.0 -g0 -fno-sanitize=undefined"
ARM64_MACH_O = bytes.fromhex("cffaedfe0c000001")
# macOS's <stdlib.h> declares these, even for strict C99.
NAMES = """
import sys

def wait(NSIG):
    global signal
    signal += NSIG

signal = len(sys.argv)
wait(3)
wait(4)
print(signal)
"""


def zig(name, options=""):
    """Zig's linker makes no bundles, so extensions are linked as libraries."""
    script = FOLDER / f"zig-{name}"
    command = f"{shlex.quote(sys.executable)} -m ziglang {name} {options}"
    script.write_text(f'#!/usr/bin/env bash\nexec {command} "${{@/#-bundle/-shared}}"\n')
    script.chmod(0o755)
    return script


def test_for_apple_silicon(tmp_path):
    FOLDER.mkdir(parents=True, exist_ok=True)
    cc, cxx, prefix = zig("cc", TARGET), zig("c++", TARGET), tmp_path / "installed"
    settings = {
        "CMAKE_SYSTEM_NAME": "Darwin",
        "CMAKE_SYSTEM_PROCESSOR": "arm64",
        "CMAKE_CXX_COMPILER": cxx,
        "CMAKE_CXX_COMPILER_LAUNCHER": "",
        "CMAKE_CXX_FLAGS": "-O0",
        "CMAKE_AR": zig("ar"),
        "CMAKE_RANLIB": zig("ranlib"),
        "CMAKE_INSTALL_NAME_TOOL": "false",
        "CMAKE_BUILD_WITH_INSTALL_RPATH": "ON",
        "CMAKE_MAKE_PROGRAM": BIN / "ninja",
        "CMAKE_DISABLE_FIND_PACKAGE_PNG": "ON",
        "Python_EXECUTABLE": sys.executable,
        "Python_INCLUDE_DIR": sysconfig.get_path("include"),
        "pybind11_DIR": pybind11.get_cmake_dir(),
        "VSOC_WERROR": "ON",
    }
    definitions = [f"-D{name}={value}" for name, value in settings.items()]
    run(BIN / "cmake", "-S", ROOT, "-B", FOLDER, "-G", "Ninja", *definitions)
    run(BIN / "cmake", "--build", FOLDER)
    run(BIN / "cmake", "--install", FOLDER, "--prefix", prefix)

    # SSE2's generated code is NEON's too: both have 16 bytes, and the headers choose the built-ins.
    isa = "sse2" if "sse2" in _core.available_isas() else "neon"
    here = {"cwd": tmp_path, "env": os.environ | {"VSOC_ISA": isa}}
    kernel_flags = shlex.split(run(BIN / "smil2freia", "flags", "--kernels", **here))
    kernel = run(BIN / "hisui", "emit", ROOT / "examples/hisui/sobel.hsi", **here)
    (tmp_path / "kernel.cpp").write_text(kernel)
    run(cxx, *kernel_flags, "-shared", "kernel.cpp", "-o", "kernel", **here)

    (tmp_path / "names.py").write_text(NAMES)
    run(BIN / "smil2freia", "emit", "-O0", "names.py", "-o", "names.c", **here)
    script = ROOT / "examples/smil/toggle.py"
    run(BIN / "smil2freia", "emit", "--target=fused", script, "-o", "toggle.c", **here)
    run(cxx, *kernel_flags, "-c", "-x", "c++", "toggle.c", "-o", "kernels.o", **here)
    for name in ("names", "toggle"):
        run(
            cc, "-std=c99", f"-I{prefix}/vsoc/include", "-c", f"{name}.c", "-o", f"{name}.o", **here
        )
    run(cc, "names.o", f"-L{prefix}/vsoc/lib", "-lfreia", "-o", "names", **here)
    runtime = prefix / "vsoc/lib/standalone/libfreia_standalone.a"
    run(cxx, "toggle.o", "kernels.o", runtime, "-o", "toggle", **here)

    extensions = list(prefix.glob("*/*.so"))
    assert len(extensions) == 4
    assert all(b"@loader_path/../vsoc/lib\0" in each.read_bytes() for each in extensions)
    for path in [*extensions, *(tmp_path / name for name in ("kernel", "names", "toggle"))]:
        assert path.read_bytes().startswith(ARM64_MACH_O), path
