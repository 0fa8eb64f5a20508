"""Runs a SMIL script on smil2freia.smil and through the compiler, and compares what they leave."""

import contextlib
import io
import math
import os
import subprocess
import sys
import textwrap
from functools import partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import numpy as np
from helpers import run

from hisui.driver.passes import schedule_for_cpu
from smil2freia import smil
from smil2freia.driver import native
from smil2freia.driver.target import compile_source
from smil2freia.front.source import Source
from smil2freia.fusion.costs import Costs
from smil2freia.fusion.groups import Fusion
from smil2freia.targets.fused.target import FusedTarget
from smil2freia.targets.registry import target_class
from vsoc.support.images import read_image, write_image

STRICT = ("-std=c99", "-Wall", "-Wextra", "-Werror")
SANITIZED = ("-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
QUICK = ("-O0",)  # for kernels, which then take a third of the time to compile
HEAD = "import sys\nimport smilPython as smil\n"
_GREEDY = Costs(call=1e6, max_total_stages=math.inf)  # every operator that can be in a kernel is
COSTS = {"fused": Costs(), "greedy": _GREEDY, "unfused": _GREEDY}
"""In the kernels of the last, each stage stays a loop of its own over whole images."""
WIDE = (23, 150)
"""A size whose rows hold a few vectors and a rest."""


class Outcome(NamedTuple):
    status: int
    printed: str
    pictures: dict
    complaint: str


def write_inputs(folder, shape=(13, 37)):
    """a, b and c have 8 bits, and w and v 16. All but `small` have one size."""
    random = np.random.default_rng(7)
    for name, dtype, size in [
        *((name, np.uint8, shape) for name in "abc"),
        *((name, np.uint16, shape) for name in "wv"),
        ("small", np.uint8, (4, 5)),
    ]:
        most = np.iinfo(dtype).max
        pixels = random.integers(-most // 4, most * 5 // 4, size).clip(0, most)
        write_image(folder / f"{name}.png", pixels.astype(dtype))


def _collected(folder):
    paths = sorted(folder.glob("out*"))
    pictures = {path.name: read_image(path).pixels for path in paths}
    for path in paths:
        path.unlink()
    return {name: (each.dtype.name, each.tolist()) for name, each in pictures.items()}


def interpreted(text, folder, arguments=()):
    printed, complaint, status = io.StringIO(), io.StringIO(), 0
    with (
        contextlib.chdir(folder),
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(complaint),
        mock.patch.dict(sys.modules, smilPython=smil),
        mock.patch.object(sys, "argv", ["script.py", *arguments]),
    ):
        try:
            exec(text, {"__name__": "__main__"})
        except SystemExit as leaving:
            status = 1 if isinstance(leaving.code, str) else (leaving.code or 0) & 255
        except Exception as error:
            status = 1
            print(f"{type(error).__name__}: {error}", file=sys.stderr)
        finally:
            smil.setDefaultSE(smil.SquSE())
    return Outcome(status, printed.getvalue(), _collected(folder), complaint.getvalue())


def emitted(source, target, optimising):
    chosen = target_class(target)()
    return chosen.emit(compile_source(source, chosen, optimising=optimising))


def c_of(text, level):
    return emitted(Source("script.py", text), "freia", optimising=level > 0)


def fused_schedule(text, costs="fused"):
    target = FusedTarget()
    target.new_fusion = lambda: Fusion(COSTS[costs])
    return compile_source(Source("script.py", text), target, optimising=True)


def fused(text, costs="fused"):
    """The program, and the record of what stays a call."""
    schedule = fused_schedule(text, costs)
    return schedule.program, schedule.fusion


def built(text, folder, level, flags=(), kernel_flags=QUICK):
    """The command that runs it. The level "cython" is that target's Python, optimised, and those of
    COSTS are the `fused` target."""
    if level == "cython":
        (folder / "program.py").write_text(
            emitted(Source("script.py", text), "cython", optimising=True)
        )
        return [sys.executable, folder / "program.py"]
    code, program = folder / f"program{level}.c", folder / f"program{level}"
    kernels = []
    if level in COSTS:
        isa = native.this_isa()
        passes = partial(schedule_for_cpu, fuse=level != "unfused")
        with mock.patch("smil2freia.targets.fused.kernels.schedule_for_cpu", passes):
            code.write_text(FusedTarget().emit(fused_schedule(text, level)))
        if "__cplusplus" in code.read_text():
            kernels = [code.with_suffix(".o")]
            options = (*native.kernel_flags(isa), *kernel_flags)
            run(os.environ.get("CXX", "c++"), *options, "-c", "-x", "c++", code, "-o", *kernels)
    else:
        code.write_text(c_of(text, level))
    compiler = os.environ.get("CC", "cc")
    run(compiler, *STRICT, *flags, code, *kernels, *native.link_flags(), "-o", program)
    return [program]


def executed(command, folder, arguments=()):
    done = subprocess.run(
        [*command, *arguments], cwd=folder, capture_output=True, encoding="utf-8", timeout=120
    )
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return Outcome(done.returncode, done.stdout, _collected(folder), done.stderr)


def assert_same(found, wanted, where):
    assert found.status == wanted.status, (where, found.complaint, wanted.complaint)
    assert found.printed.splitlines(True) == wanted.printed.splitlines(True), where
    assert list(found.pictures) == list(wanted.pictures), where
    assert [
        name for name in found.pictures if found.pictures[name] != wanted.pictures[name]
    ] == [], where


def agreed(
    text, folder: Path, *argument_lists, levels=(0, 1), flags=(), kernel_flags=QUICK, head=HEAD
):
    """The outcome for each list of arguments, once every way has given the same."""
    text = head + textwrap.dedent(text)
    (folder / "script.py").write_text(text)
    wanted = [interpreted(text, folder, each) for each in argument_lists or [()]]
    for level in levels:
        command = built(text, folder, level, flags, kernel_flags)
        for arguments, outcome in zip(argument_lists or [()], wanted, strict=True):
            assert_same(executed(command, folder, arguments), outcome, (level, arguments))
    return wanted
