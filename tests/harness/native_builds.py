"""Builds of the C++ apart from the package's, each in a lasting folder."""

import sys
from pathlib import Path

from helpers import ROOT, run

CLANG = [*(f"clang++-{version}" for version in range(22, 14, -1)), "clang++"]


def build(name, compiler, *definitions, targets=("all",)):
    folder, cmake = ROOT / "build" / name, Path(sys.executable).with_name("cmake")
    settings = [
        f"CMAKE_CXX_COMPILER={compiler}",
        f"CMAKE_MAKE_PROGRAM={cmake.with_name('ninja')}",
        f"Python_EXECUTABLE={sys.executable}",
        "CMAKE_BUILD_TYPE=Release",
        "VSOC_WERROR=ON",
        "VSOC_TESTS=ON",
        *definitions,
    ]
    run(cmake, "-S", ROOT, "-B", folder, "-G", "Ninja", *(f"-D{each}" for each in settings))
    run(cmake, "--build", folder, "--target", *targets)
    return folder
