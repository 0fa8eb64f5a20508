"""What becomes a kernel and why, and that kernels compute what the calls do."""

import itertools
import os
import random
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, run, tool
from oracles.scripts import HEAD, SANITIZED, STRICT, WIDE, agreed, fused, write_inputs

from hisui.ir.interpreter import interpret
from smil2freia import jit, smil
from smil2freia.driver import native
from smil2freia.fusion.elements import passes_of
from smil2freia.fusion.lowering import lower
from smil2freia.ir.statements import Apply, Launch, Loop, Measure, walk
from smil2freia.ops.shapes import Shape
from smil2freia.smil._elements import element_of
from vsoc.support.images import read_image, write_image

COMMAND = Path(sys.executable).with_name("smil2freia")
START = """\
a, b = smil.Image("a.png", "UINT8"), smil.Image("b.png", "UINT8")
o, t, u = smil.Images(3, a)
n = int(sys.argv[1])
smil.absDiff(a, b, t)
if n > 99:
    t.save("out_t.png")
"""
CONVERGING = """\
o << (a & b)
while True:
    smil.dilate(o, t, smil.CrossSE())
    t &= a
    if smil.equ(t, o):
        break
    o << t
"""
BY_VOLUME = """\
o << (a & b)
volume = 0
while smil.vol(o) != volume:
    volume = smil.vol(o)
    smil.dilate(o, o)
    o &= a
"""
# The code, its kernels and calls in order, and the reasons for the calls.
CASES = [
    ("o = (a - b) | (b / 3)", ["subsat, div, sup"], []),
    ("o = a + b", ["addsat"], ["no neighbour"]),
    ("smil.gradient(a, o, smil.HexSE(2))", ["dilate, erode, subsat"], []),
    ("print(smil.vol(a), smil.rangeVal(a))\no = ~a", ["not, volume, global_min, global_max"], []),
    ("o = a - b\no.save('out_1.png')\nprint(smil.area(o))", ["subsat, inf, volume"], []),
    (
        "smil.erode(a + 1, o, smil.SquSE(n))",
        ["addsat_const", "erode"],
        ["no neighbour", "run time"],
    ),
    ("smil.open(a, o, smil.SquSE(300))", ["erode", "dilate"], ["large"] * 2),
    (
        "smil.build(~a - 9, b, o)\no = (b - o) * 3",
        ["not, subsat, inf", "geodesic_reconstruct_dilate", "subsat, mulsat"],
        ["whole image"],
    ),
    # A number that is measured comes too late for the pass that measures it.
    (
        "smil.open(a, t)\no = (t - smil.minVal(t)) * 2",
        ["erode, dilate, global_min", "subsat, mulsat"],
        [],
    ),
    # Cheaper to compute again than to keep.
    (
        "t, u = a > 99, a < 50\nsmil.median(t | u, o)\no = (o & t) - u",
        ["2 x less, sup", "median_8c", "2 x less, inf, subsat"],
        ["only the engine"],
    ),
    # Tall windows are the engine's, and long rows are not.
    (
        "smil.erode(a, t, smil.VertSE(60))\nsmil.erode(b + t, u, smil.HorizSE(60))\no = a - u",
        ["erode", "addsat, erode, subsat"],
        ["engine is faster"],
    ),
    # Nothing runs before the check that makes it safe.
    (
        "print(smil.vol(a + b))\no = (a + b) - n",
        ["addsat, volume", "subsat_const"],
        ["no neighbour"],
    ),
]


def script(code):
    return f"{START}{code}\no.save('out.png')\n"


def work(body):
    return [
        each.kernel.summary()
        if isinstance(each, Launch)
        else re.sub(r"^freia_.ipo_|_generic_8c$", "", each.function)
        for each in walk(body)
        if isinstance(each, Launch | Apply | Measure)
    ]


def operators(summaries):
    return [sorted(each.split(", ")) for each in summaries]


@pytest.mark.parametrize(("code", "left", "reasons"), CASES, ids=range(len(CASES)))
def test_what_becomes_a_kernel(code, left, reasons):
    program, fusion = fused(HEAD + script(code))
    assert operators(work(program.entry.body)[1:]) == operators(left)
    found = [reason for _, reason in fusion.calls.elements()][1:]
    assert len(found) == len(reasons)
    assert all(any(words in each for each in found) for words in reasons)


@pytest.mark.parametrize(
    ("code", "kernel"),
    [(CONVERGING, "dilate, inf, absdiff, global_max"), (BY_VOLUME, "dilate, inf, 2 x volume")],
    ids=["by equality", "by volume"],
)
def test_a_loop_s_step_and_test_are_one_kernel(code, kernel):
    program, _ = fused(HEAD + script(code))
    (loop,) = (each for each in program.entry.body if isinstance(each, Loop))
    assert operators(work(loop.body)) == operators([kernel])


def test_no_grouping_changes_a_pixel(folder):
    bodies = (
        textwrap.indent(script(code).replace("out.png", f"out{number}.png"), "    ")
        for number, code in enumerate([CONVERGING, BY_VOLUME, *(each[0] for each in CASES)])
    )
    text = "".join(f"def case():\n{body}case()\n" for body in bodies)
    write_inputs(folder, WIDE)
    (good, bad) = agreed(text, folder, ["2"], ["300"], levels=["fused"], flags=SANITIZED)
    assert good.status == 0 and bad.status == 1


def test_unknown_depths_do_not_multiply_the_code(folder):
    """Each of five files may have either depth."""
    text = "o = smil.Image(37, 13, 'UINT16')\n"
    for index in range(1, 6):
        text += f"f{index} = smil.Image(sys.argv[{index}])\nt{index} = smil.Image(o)\n"
    for index in range(1, 6):
        text += f"smil.threshold(~f{index} / 3, 40, t{index})\n"
    text += "smil.sup(t1 & t2 & t3, t4 - t5, o)\no.save('out.png')\n"
    program, _ = fused(HEAD + text)
    assert 0 < sum(len(kernel.depths) for kernel in program.kernel_names()) <= 5
    files = [[f"{name}.png" for name in names] for names in ("abcab", "awbvc", "wvwvw")]
    outcomes = agreed(text, folder, *files, levels=["fused"])
    assert [each.status for each in outcomes] == [0] * 3


def test_a_long_script_has_kernels_of_a_bounded_size_and_number():
    lines = (
        f"smil.median(a, t)\nsmil.gradient(t * {k}, a, smil.SquSE({1 + k % 4}))"
        for k in range(2, 200)
    )
    program, fusion = fused(HEAD + script("\n".join(lines) + "\no = a"))
    assert 10 < len(program.kernel_names()) < 80
    assert any("too long to compile" in reason for _, reason in fusion.calls)

    lines = (f"smil.rank(a, t, {k / 100})\no |= t" for k in range(100))
    program, _ = fused(HEAD + script("\n".join(lines)))
    images = {var for each in walk(program.entry.body) for var in each.writes()}
    assert program.kernel_names() and len(images) < 20


# ---- The lowering, on Hisui's interpreter ----


def after_passes(pixels, passes, border):
    height, width = pixels.shape
    for taps, is_hexagonal, is_clamped in passes:
        result = np.zeros_like(pixels)
        for y, x in np.ndindex(height, width):
            places = ((x + dx + (is_hexagonal & y & dy & 1), y + dy) for dx, dy in taps)
            if is_clamped:
                places = (
                    (min(max(u, 0), width - 1), min(max(v, 0), height - 1)) for u, v in places
                )
            result[y, x] = min(
                pixels[v, u] if 0 <= u < width and 0 <= v < height else border for u, v in places
            )
        pixels = result
    return pixels


@pytest.mark.parametrize("border", [200, 255])
def test_passes_equal_the_repeated_element_at_every_edge(border):
    chooser, noise = random.Random(3), np.random.default_rng(3)
    near = list(itertools.product(range(-2, 3), repeat=2))
    for _ in range(300):
        end, odd = chooser.choice(near), chooser.random() < 0.3
        xs, ys = (range(-chooser.randint(0, 2), chooser.randint(1, 3)) for _ in "xy")
        points = chooser.choice(
            [
                itertools.product(xs, ys),
                [(0, 0), end],
                [(0, 0), end, *Shape((end,), odd, 1).transposed().points],
                chooser.sample(near, 3),
                (smil.HexSE() if odd else smil.CrossSE())._shape.points,
            ]
        )
        shape = Shape(tuple(set(points)), odd, chooser.choice([0, 1, 2, 3, 4, 7, 11, 16]))
        pixels = noise.integers(0, 256, (chooser.randint(1, 9), chooser.randint(1, 30)), np.uint8)
        pixels = np.maximum(pixels, 250 * (noise.random(pixels.shape) < 0.9), dtype=int)
        wanted = smil.Image(pixels.astype(np.uint8))
        smil.erode(wanted, wanted, element_of(shape), border)
        passes = passes_of(shape, shape.size, has_border=border < 255)
        assert np.array_equal(after_passes(pixels, passes, border), wanted), shape


PIXEL_CALLS = [
    *(
        f"smil.{name}(a, {operand}, o)"
        for name in "add sub addNoSat subNoSat mul div inf sup equ low grt".split()  # noqa: SIM905
        for operand in ("b", "7", "64", "n")
    ),
    *(f"smil.{name}(a, b, o)" for name in ("absDiff", "bitAnd", "bitOr", "bitXOr", "mask")),
    *("smil.sub(9, a, o)", "smil.inv(a, o)", "smil.log(a, o, 2)", "smil.test(a, b, n, o)"),
    *("smil.threshold(a, 3, 128, o)", "smil.mean(a, o)", "smil.mean(a, o, smil.SquSE0())"),
    *("smil.erode(a, o, smil.SquSE0(2))", "smil.dilate(a, o, smil.HexSE(2), n)"),
    *("smil.erode(a, o, smil.HorizSE(3), n)", "smil.geoErode(a, b, o, smil.CrossSE(2))"),
]


@pytest.mark.parametrize("depth", ["UINT8", "UINT16", "widened"])
def test_each_operator_on_the_ends_of_its_range(depth):
    """Widened bytes are held as bytes for as long as they fit."""
    most, given = (65535, "UINT16") if depth == "UINT16" else (255, "UINT8")
    ends = np.array([0, 1, 2, 7, 128, most // 7, most // 7 + 1, most - 1, most], given.lower())
    files = dict(zip("ab", np.meshgrid(ends, ends[[0, 1, 3, 4, 8]]), strict=True))
    widen = "c, d = smil.Images(2, a, 'UINT16')\nsmil.copy(a, c)\nsmil.copy(b, d)\na, b = c, d\n"
    for call in PIXEL_CALLS:
        code = f"{widen * (depth == 'widened')}o = smil.Image(a)\n{call}\n"
        start = f"a = smil.Image('a', '{given}')\nb = smil.Image(a)\nb.load('b')\n"
        start += "a & b  # from here on they have one size\nn = len(sys.argv)\n"
        program, _ = fused(f"{HEAD}{start}{code}o.save('o.png')", "greedy")
        (launch,) = (each for each in walk(program.entry.body) if isinstance(each, Launch))
        inputs = [files[each.var.name][:, :, None] for each in launch.inputs]
        for n in (0, 255 if depth == "UINT8" else 300)[: 1 + len(launch.parameters)]:
            scope = {name: smil.Image(each.copy()) for name, each in files.items()}
            exec(code, scope := scope | {"smil": smil, "n": n})
            (found,) = interpret(lower(launch.kernel, 8), [*inputs, *[n] * len(launch.parameters)])
            wanted = np.asarray(scope["o"])
            assert found.dtype == wanted.dtype and np.array_equal(found[:, :, 0], wanted), (call, n)


# ---- As users meet it ----


def sharpened(a, out, level):
    smil.open(a, out, smil.HexSE())
    smil.mean(out, out)
    out << ((a - out) * level | out / 3)
    return smil.vol(out), smil.minVal(out), smil.maxVal(a)


def test_jit_at_every_size_and_in_place():
    compiled, noise = jit(sharpened), np.random.default_rng(5)
    for shape in [(0, 0), (1, 1), (1, 70), (70, 1), (2, 63), (3, 64), (5, 65), (700, 513)]:
        pixels = noise.integers(0, 256, shape, np.uint8)
        for count in (1, 2):
            outcomes = []
            for function in (sharpened, compiled):
                images = [smil.Image(pixels.copy()) for _ in range(count)]
                numbers = function(images[0], images[-1], 3)
                outcomes.append((numbers, np.asarray(images[-1]).tobytes()))
            assert outcomes[0] == outcomes[1], (shape, count)


def test_a_built_program_has_code_for_each_instruction_set(folder):
    script = "a = smil.Image(sys.argv[1])\n((a + 3) * 2).save('out.png')\n"
    (folder / "script.py").write_text(HEAD + script)
    run(COMMAND, "build", "script.py", "-o", "program", cwd=folder)
    for isa in native.all_isas():
        assert f"smil_kernel_1_16_{isa}".encode() in (folder / "program").read_bytes()
    for isa, dtype in itertools.product(native._core.available_isas(), (np.uint8, np.uint16)):
        most = np.iinfo(dtype).max
        pixels = np.linspace(0, most, 600).astype(dtype).reshape(2, 300)
        write_image(folder / "ramp.png", pixels)
        subprocess.run(
            [folder / "program", "ramp.png"], cwd=folder, env={"VSOC_ISA": isa}, check=True
        )
        wanted = np.minimum(2 * (pixels.astype(int) + 3), most)
        assert np.array_equal(read_image(folder / "out.png").pixels, wanted)
    done = subprocess.run(
        [folder / "program", "a.png"], cwd=folder, env={"VSOC_ISA": "z80"}, capture_output=True
    )
    assert done.returncode == 1 and b"VSOC_ISA names 'z80'" in done.stderr


def test_emit_writes_one_file_that_builds_as_it_says(folder):
    (folder / "script.py").write_text(HEAD + script("o = (a - b) | (b / 3)"))
    run(COMMAND, "emit", "--target", "fused", "script.py", "-o", "FILE.c", cwd=folder)
    commands = re.findall(r"^     (c.*?)(?: \*/)?$", (folder / "FILE.c").read_text(), re.M)[:2]
    path = f"{COMMAND.parent}{os.pathsep}{os.environ['PATH']}"
    line = f"{commands[0]} && {commands[1]} {' '.join(STRICT)} && ./a.out 1"
    subprocess.run(line, shell=True, cwd=folder, env=os.environ | {"PATH": path}, check=True)
    a, b, found = (read_image(folder / f"{name}.png").pixels for name in ("a", "b", "out"))
    assert np.array_equal(found, np.maximum(np.maximum(a, b) - b, b // 3))


def test_explain_shows_kernels_buffers_and_calls(folder):
    source = ROOT / "examples" / "smil" / "retina.py"
    printed = run(COMMAND, "explain", source, "--graph", "a.dot", cwd=folder)
    assert "Fused: 2 launch(es), 1 operator(s) called, 3 buffer(s)" in printed
    assert "Kernel 2: subsat, mulsat, threshold\n  reads image, rebuilt\n  writes result" in printed
    assert re.search(r"pipeline, which moves 2 byte.*'erode' is \d+ line", printed, re.S)
    with_kernels, without = map(int, re.findall(r"\d+", printed.splitlines()[-1]))
    assert with_kernels == 2 + 3 + 3 and without > 3 * with_kernels
    assert "grow: each pixel can depend on the whole image" in printed
    assert (folder / "a.dot").read_text().count("style=bold") == 2
    run(tool("dot"), "-Tsvg", "a.dot", cwd=folder)
