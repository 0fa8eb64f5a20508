"""C programs, built as a user builds them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, run, tool
from oracles.applications import NAMES, camera, expected

from vsoc.support.images import read_image, write_image

STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic")
COMMAND = Path(sys.executable).with_name("smil2freia")
API_TEST = ROOT / "tests" / "native" / "freia_test.c"


@pytest.fixture(scope="module")
def flags():
    return run(COMMAND, "flags").split()


@pytest.fixture(scope="module")
def prefix():
    return Path(run(COMMAND, "flags", "--prefix").strip())


@pytest.mark.parametrize("name", NAMES)
def test_applications(name, flags, tmp_path):
    picture = camera(512)[40:340, 150:451]
    write_image(tmp_path / "input0.png", picture)
    run(
        "cc",
        "-std=c99",
        *STRICT,
        ROOT / "examples" / "freia" / f"{name}.c",
        *flags,
        "-o",
        tmp_path / name,
    )
    printed = run(tmp_path / name, cwd=tmp_path)
    wanted = expected(name, picture, freia=True)
    sent = [read_image(path).pixels for path in sorted(tmp_path.glob("output0_*.png"))]
    assert np.array_equal(
        sent, wanted if name in ("licensePlate", "toggle") else [picture, *wanted]
    )
    assert np.ptp(wanted) > 0

    script = ROOT / "examples" / "smil" / f"{name}.py"
    assert run(sys.executable, script, "input0.png", "a.png", "b.png", cwd=tmp_path) == printed
    assert np.array_equal(read_image(tmp_path / "a.png").pixels, expected(name, picture)[0])


@pytest.mark.parametrize("language", [("cc", "-std=c99"), ("c++", "-xc++", "-std=c++11")])
def test_the_c_interface(language, flags, prefix, tmp_path):
    run(*language, *STRICT, API_TEST, *flags, "-o", tmp_path / "test")
    assert run(tmp_path / "test", cwd=tmp_path) == "1 -2\n3 4\n"
    headers = sorted((prefix / "include").glob("*freia*.h"))
    assert len(headers) >= 23
    run(*language, *STRICT, "-fsyntax-only", *headers)


def test_names_that_programs_define_are_not_exported(prefix):
    exported = run(
        tool("nm"), "-D" if sys.platform == "linux" else "-g", *(prefix / "lib").glob("libfreia.*")
    )
    assert "freia_cipo_open" in exported
    assert not any(
        name in exported for name in ("freia_open_8c", "freia_morpho_k8", "transposeNeighbor")
    )


def test_pkg_config(prefix, tmp_path):
    environment = os.environ | {"PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    flags = run(tool("pkg-config"), "--cflags", "--libs", "freia", env=environment).split()
    run("cc", API_TEST, *flags, "-o", tmp_path / "test")
    run(tmp_path / "test", cwd=tmp_path)


def test_cmake(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nfind_package(freia REQUIRED)\n"
        f'add_executable(app "{API_TEST}")\ntarget_link_libraries(app freia::freia)\n'
    )
    cmake = COMMAND.with_name("cmake")
    run(cmake, "-S", ".", "-B", "out", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run(cmake, "--build", "out", cwd=tmp_path)
    run(tmp_path / "out" / "app", cwd=tmp_path)


def test_a_missing_input_stops_an_application(flags, tmp_path):
    run("cc", ROOT / "examples" / "freia" / "toggle.c", *flags, "-o", tmp_path / "toggle")
    done = subprocess.run(tmp_path / "toggle", cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "cannot read 'input0.png'" in done.stderr
