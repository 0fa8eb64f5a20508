"""The C++ tests, and builds without warnings, under each compiler and for each architecture."""

import os
import platform
import subprocess
import sys

import pybind11
import pytest
from harness import native_builds
from harness.native_builds import CLANG
from helpers import ROOT, run, tool

pytestmark = pytest.mark.slow
TESTS = ("kernels_test", "machine_code_test", "morpho_test", "freia_test", "parallel_test")
on_x86_linux = pytest.mark.skipif(
    (sys.platform, platform.machine()) != ("linux", "x86_64"), reason="emulates from x86-64 Linux"
)


def build(*arguments, **options):
    folder = native_builds.build(*arguments, **options)
    return [folder / "tests" / "native" / test for test in TESTS]


def test_under_sanitizers():
    flags = "-O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS"
    for test in build("sanitizers", tool("g++"), f"CMAKE_CXX_FLAGS_RELEASE={flags}"):
        run(test, cwd=test.parent)


def test_the_pool_and_the_engine_under_the_thread_sanitizer():
    flags = "CMAKE_CXX_FLAGS_RELEASE=-O1 -g -fsanitize=thread"
    names = ("parallel_test", "morpho_test")
    for test in build("threads", tool("g++"), flags, targets=names):
        if test.name in names:
            run(test, cwd=test.parent, env=os.environ | {"TSAN_OPTIONS": "halt_on_error=1"})


def test_hisui_kernels_with_clang():
    names = ("front/test_language.py", "targets/cpu/test_random_programs.py")
    tests = [ROOT / "tests" / "hisui" / name for name in names]
    run(sys.executable, "-m", "pytest", *tests, env=os.environ | {"CXX": tool(*CLANG)})


def test_with_clang():
    for test in build("clang", tool(*CLANG)):
        run(test, cwd=test.parent)
    # The extensions only compile. In the same folder, they share the rest of the build.
    build("clang", tool(*CLANG), "VSOC_TESTS=OFF", f"pybind11_DIR={pybind11.get_cmake_dir()}")


@on_x86_linux
def test_on_a_cpu_without_avx():
    emulator = [tool("qemu-x86_64"), "-cpu", "Nehalem"]
    no_png = "CMAKE_DISABLE_FIND_PACKAGE_PNG=ON"  # so this build also shows what happens then
    kernels, machine_code, morpho, freia, _ = build("gcc", tool("g++"), no_png)
    assert run(*emulator, kernels).split()[::3] == ["generic32", "generic64", "sse2"]
    run(*emulator, machine_code)
    run(*emulator, morpho)
    run(*emulator, freia, "second.pgm", cwd=freia.parent)
    refused = subprocess.run(freia, cwd=freia.parent, capture_output=True, text=True)
    assert "cannot write '%n.png': libpng's headers were missing" in refused.stderr


@on_x86_linux
def test_on_aarch64():
    emulator = [tool("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"]
    system = ["CMAKE_SYSTEM_NAME=Linux", "CMAKE_SYSTEM_PROCESSOR=aarch64"]
    system.append("CMAKE_DISABLE_FIND_PACKAGE_PNG=ON")
    kernels, machine_code, morpho, *_ = build("aarch64", tool("aarch64-linux-gnu-g++"), *system)
    run(*emulator, morpho)
    assert "neon equals scalar" in run(*emulator, kernels)
    run(*emulator, machine_code)
