"""Uses an installed vsoc as a user would, and checks each tool's pixels against NumPy.

cibuildwheel and test_installed.py run this. It needs only vsoc's own dependencies and a compiler.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image

import hisui
import vsoc
from vsoc import adc, pe, simd, skeletons

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
TOGGLE = EXAMPLES / "smil" / "toggle.py"
GREY = np.random.default_rng(0).integers(0, 256, (1024, 1024), dtype=np.uint8)
CC = shlex.split(os.environ.get("CC", "cc"))

DIFFERENCE = """
(image)a > main > (image)b {
  b = blank(a);
  (pixel)p@a { b[p] = max(p, p[1, 0]) - p; }
}
"""
CALLER = r"""
#include <stdio.h>
#include "difference.h"
int main(void) {
  unsigned char in[] = {1, 5, 2, 9}, out[4];
  hisui_buffer a = {in, 0, 4, 1}, b = {out, 0, 4, 1};
  if (difference_main(&a, &b)) return 1;
  printf("%d %d %d %d", out[0], out[1], out[2], out[3]);
}
"""


def run(*command, **options):
    words = list(map(str, command))
    print(shlex.join(words), flush=True)
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def expect(name, pixels):
    """And remove the file, so that the next command must write it again."""
    with Image.open(name) as image:
        np.testing.assert_array_equal(image, pixels)
    Path(name).unlink()


def difference():
    return np.maximum(GREY, np.pad(GREY[:, 1:], ((0, 0), (0, 1)), "edge")) - GREY


def toggled():
    def extreme(choose):
        padded = np.pad(GREY, 3, "edge")
        rows = choose([padded[y : y + 1024] for y in range(7)], axis=0)
        return choose([rows[:, x : x + 1024] for x in range(7)], axis=0)

    upper, lower = extreme(np.max), extreme(np.min)
    return np.where(upper - GREY < GREY - lower, upper, lower)


def check_the_chip():
    run("vsoc", "acquire", "grey.png", "-o", "out.png")
    expect("out.png", GREY)

    @simd.assign()
    def solarise():
        if pe.pixel > 128:
            pe.pixel = 255 - pe.pixel

    chip = vsoc.VSoC(scene=GREY)
    skeleton = skeletons.SimpleImgRead(chip)
    skeleton.reg_slot("ADC", adc.sar)
    skeleton.reg_slot("PROC", solarise)
    chip.program(vsoc.convert_and_asm(skeleton))
    np.testing.assert_array_equal(skeleton.acquire_img(), np.where(GREY > 128, 255 - GREY, GREY))


def check_hisui():
    run("hisui", "run", "difference.hsi", "grey.png", "-o", "out.png")
    expect("out.png", difference())
    np.testing.assert_array_equal(hisui.std.Threshold(GREY, 128), (GREY > 128) * 255)
    run("hisui", "build", "difference.hsi", "-t", "uint8", "-o", ".")
    Path("caller.c").write_text(CALLER)
    run(*CC, "caller.c", "-L.", "-ldifference", f"-Wl,-rpath,{Path.cwd()}", "-o", "caller")
    assert run("./caller") == "4 0 7 0"


def check_smil():
    expected = toggled()
    run("smil2freia", "build", TOGGLE, "-o", "toggle")
    compiled = [["smil2freia", "run", "--target", each, TOGGLE] for each in ("fused", "vsoc")]
    for command in [[sys.executable, TOGGLE], *compiled, ["./toggle"]]:
        assert f"volume {expected.sum()}," in run(*command, "grey.png", "out.png")
        expect("out.png", expected)


def check_freia():
    """Each way to find the library, as a repair of the wheel may have moved what it needs."""
    source, prefix = EXAMPLES / "freia" / "toggle.c", run("smil2freia", "flags", "--prefix").strip()
    run(*CC, source, *shlex.split(run("smil2freia", "flags")), "-o", "by-flags")
    programs = ["./by-flags"]
    if shutil.which("pkg-config"):
        environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
        flags = run("pkg-config", "--cflags", "--libs", "freia", env=environment)
        run(*CC, source, *shlex.split(flags), "-o", "by-pkg-config")
        programs.append("./by-pkg-config")
    if shutil.which("cmake"):
        Path("CMakeLists.txt").write_text(
            "cmake_minimum_required(VERSION 3.20)\nproject(app C)\nfind_package(freia REQUIRED)\n"
            f'add_executable(app "{source}")\ntarget_link_libraries(app freia::freia)\n'
        )
        run("cmake", "-S", ".", "-B", "by-cmake", f"-DCMAKE_PREFIX_PATH={prefix}")
        run("cmake", "--build", "by-cmake")
        programs.append("by-cmake/app")
    expected = toggled()
    for program in programs:
        run(program, env=os.environ | {"FREIA_IN0": "grey.png", "FREIA_OUT0": "out%d.png"})
        expect("out0.png", expected)


def check_that_the_tools_share_one_runtime():
    import smil2freia.freia  # noqa: F401

    if sys.platform == "linux":
        mapped = Path("/proc/self/maps").read_text().splitlines()
        for name in ("/libvsoc_rt", "/libfreia"):
            assert len({line.split(None, 5)[-1] for line in mapped if name in line}) == 1, name


def check_opencl():
    run("hisui", "run", "--target", "opencl", "difference.hsi", "grey.png", "-o", "out.png")
    expect("out.png", difference())
    run("smil2freia", "run", "--target", "opencl", TOGGLE, "grey.png", "out.png")
    expect("out.png", toggled())


def check_dask():
    import dask.array

    chunks = hisui.compile(DIFFERENCE).main(dask.array.from_array(GREY, chunks=300))
    np.testing.assert_array_equal(chunks.compute(), difference())


def main():
    extras = {"opencl": check_opencl, "dask": check_dask}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--extra", action="append", default=[], choices=extras, help="check it too")
    parser.add_argument("--keep", metavar="FOLDER", help="work there, and leave the programs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chdir(options.keep or scratch):
        os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]
        os.environ["VSOC_CACHE"] = str(Path(scratch, "cache"))
        Image.fromarray(GREY).save("grey.png")
        Path("difference.hsi").write_text(DIFFERENCE)
        check_the_chip()
        check_hisui()
        check_smil()
        check_freia()
        check_that_the_tools_share_one_runtime()
        for name in options.extra:
            extras[name]()
    print(f"All is well with {Path(vsoc.__file__).parent}")


if __name__ == "__main__":
    main()
