"""The target `vsoc`: where it cuts, what that sends, and that no pixel changes."""

import pickle
import random
import re
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from generators.random_scripts import random_script
from helpers import ROOT, define, run
from oracles.applications import NAMES, camera
from oracles.scripts import HEAD, STRICT, assert_same, executed, fused, interpreted

import vsoc
from smil2freia import jit, smil
from smil2freia.driver import native
from smil2freia.driver.target import compile_source
from smil2freia.front.source import Source
from smil2freia.ir.statements import Apply, Launch, Measure, walk
from smil2freia.targets.chip.explain import explain_cut
from smil2freia.targets.chip.scene import FRAME
from smil2freia.targets.chip.skeleton import Skeleton
from smil2freia.targets.chip.target import ChipTarget
from vsoc import ChipConfig, Noise, VSoC
from vsoc.isa.program import executable_of
from vsoc.support.images import write_image

COMMAND = [sys.executable, "-m", "smil2freia"]
RUN = [*COMMAND, "run", "--target", "vsoc"]
PHOTO = camera(512)[40:140, 150:351]
# Its port is so slow that no cut is refused for its cycles.
PATIENT = ChipConfig(rows=24, columns=160, pardout_divider=4096, pe_registers=32)
slow = pytest.mark.slow


def split_of(text, config=None):
    return compile_source(Source("script.py", text), ChipTarget(config=config), optimising=True)


def compiled(code, config=None):
    start = "a = smil.Image(sys.argv[1])\no, t = smil.Images(2, a)\n"
    return split_of(HEAD + start + code, config)


def on_host(split):
    return [
        each
        for each in walk(split.program.entry.body)
        if (isinstance(each, Apply | Measure) and each.function != FRAME)
        or (isinstance(each, Launch) and each.kernel not in split.kernels)
    ]


def same_as_smil(text, folder, *arguments, options=()):
    (folder / "script.py").write_text(text)
    wanted = interpreted(text, folder, arguments)
    found = executed([*RUN, *options, "script.py"], folder, arguments)
    assert_same(found, wanted, arguments)
    return found


# ---- The cut ----

SAVE = "\no.save('o.png')"
TOGGLE = "smil.dilate(a, o)\nsmil.erode(a, t)\nsmil.test((o - a) < (a - t), o, t, o)"
# The code, what the chip computes, its bits a pixel, and whether the host computes too.
CUTS = [
    ("smil.gradient(a, o)\no = o > 20" + SAVE, "dilate erode subsat less", 1, False),
    (
        "smil.threshold(a, int(sys.argv[2]), 200, o)\nprint(smil.area(o))",
        "threshold not select inf volume",
        0,
        False,
    ),
    (TOGGLE + SAVE, "dilate erode subsat less select", 8, False),
    ("print(smil.minVal(a), smil.vol(a))", "global_min volume", 0, False),
    ("print(smil.maxVal(a))\nsmil.median(a, o)" + SAVE, "global_max", 8, True),
    ("smil.distance(a > 99, o)" + SAVE, "less", 1, True),
    ("smil.build(a > 200, a > 99, o)" + SAVE, "less inf", 2, True),
    ("o = (a > 99) & smil.Image(sys.argv[2])" + SAVE, "less", 1, True),
    ("smil.open(a > 99, o, smil.SquSE(40))" + SAVE, "less", 1, True),
    ("smil.dilate(a, t)\nt.save('t.png')\nsmil.erode(a, o)" + SAVE, "", 8, True),
    ("o = a > smil.minVal(a)" + SAVE, "global_min", 8, True),
    ("smil.erode(a, o, smil.HorizSE(60))\nsmil.mean(o, o)" + SAVE, "erode", 8, True),
]


@pytest.mark.parametrize(("code", "operators", "bits", "has_rest"), CUTS, ids=range(len(CUTS)))
def test_where_the_cut_is(code, operators, bits, has_rest):
    split = compiled(code)
    skeleton = split.skeleton()
    assert set(re.findall(r"[a-z_]{2,}", skeleton.kernel.summary())) == set(operators.split())
    assert (skeleton.bits, bool(on_host(split))) == (bits, has_rest)


@slow
@pytest.mark.parametrize("change", [{"pe_registers": 6}, {"program_words": 125}], ids=str)
def test_a_smaller_chip_computes_less(change):
    code = "t = a > 9\n" + "smil.close(t, t, smil.CrossSE())\nt = ~t\n" * 3 + "o = t" + SAVE
    assert not on_host(compiled(code))
    split = compiled(code, ChipConfig(**change))
    assert on_host(split) and split.skeleton().bits == 1 and split.split.decisions[0].refused


# ---- Each operator ----

PIXEL_CALLS = [
    *(
        f"smil.{name}(a, {operand}, o)"
        for name in "add sub addNoSat subNoSat mul div inf sup equ low".split()  # noqa: SIM905
        for operand in ("b", "7", "n")
    ),
    *(f"smil.{name}(a, b, o)" for name in ("absDiff", "bitAnd", "bitOr", "bitXOr", "mask")),
    *("smil.sub(9, a, o)", "smil.inv(a, o)", "smil.log(a, o, 2)", "smil.test(a, b, n, o)"),
    *("smil.threshold(a, 3, 128, o)", "o = (a > 7) & 40", "smil.mul(a & 1, a > 2, o)"),
]
ELEMENT_CALLS = [
    *("smil.erode(a, o, smil.SquSE0(2))", "smil.dilate(a, o, smil.HexSE(2), n)"),
    *("smil.erode(a, o, smil.HorizSE(7), n)", "smil.geoErode(a, b, o, smil.CrossSE(2))"),
    *("smil.open(a, o, smil.HorizSE(12))", "smil.close(a > 7, o, smil.StrElt(True, (0, 2, 3)))"),
    *("smil.dilate(a, o, smil.StrElt(False, (0, 2, 6))(3))", "smil.erode(a, o, smil.VertSE(5))"),
    *("smil.mean(a, o)", "smil.mean(a, o, smil.SquSE0())"),
]
QUICK_CALLS = PIXEL_CALLS[::5] + ELEMENT_CALLS[1::2]
CALLS = [
    pytest.param(call, depth, marks=[slow] * (depth != "UINT8" or call not in QUICK_CALLS))
    for depth in ("UINT8", "UINT16", "widened")
    for call in PIXEL_CALLS + ELEMENT_CALLS
    if not (depth == "UINT16" and "mean" in call)  # whose sum has too many bits
]


@pytest.mark.parametrize(("call", "depth"), CALLS)
def test_an_operator_on_the_chip(call, depth):
    most, given = (65535, "UINT16") if depth == "UINT16" else (255, "UINT8")
    ends = np.array([0, 1, 2, 7, 128, most // 7, most // 7 + 1, most - 1, most], given.lower())
    noise = np.random.default_rng(1)
    pixels = noise.choice(ends, (24, 160))
    pixels[12:] = noise.integers(0, most + 1, (12, 160))
    code = "w = smil.Image(a, 'UINT16')\nsmil.copy(a, w)\na = w\n" * (depth == "widened")
    code += "o, b = smil.Images(2, a)\nsmil.dilate(a, b, smil.StrElt(False, (1,)))\n" + call
    start = f"a = smil.Image('a', '{given}')\nn = len(sys.argv)\n"
    program, _ = fused(f"{HEAD}{start}{code}\no.save('o.png')", "greedy")
    (launch,) = (each for each in walk(program.entry.body) if isinstance(each, Launch))
    skeleton, chip = Skeleton(launch.kernel, 8, PATIENT), VSoC(pixels, config=PATIENT)
    for n, shape in (0, (24, 160)), (most - 3, (24, 159)), (9, (1, 1)), (9, (3, 2)), (5, (2, 17)):
        scope = {"a": smil.Image(pixels[: shape[0], : shape[1]].copy()), "smil": smil, "n": n}
        exec(code, scope)
        (found,), _ = skeleton.take(chip, shape, [n] * launch.kernel.parameters)
        assert np.array_equal(found, np.asarray(scope["o"])), shape


# ---- Bytes ----


def bright(a):
    return a > 200


def cost_of(function, *arguments):
    before = function.chip.stats
    return function(*arguments), function.chip.stats - before


def test_a_binary_result_is_small():
    function, noise = jit(bright, "vsoc"), np.random.default_rng(4)
    scattered, clustered = np.zeros((2, 1024, 1024), np.uint8)
    scattered.flat[noise.choice(2**20, 1049, replace=False)] = 255
    clustered.flat[5000:6049] = 255
    sparse = [scattered, clustered, 255 * np.eye(1024, dtype=np.uint8), 0 * scattered]
    mixed = np.uint8(255) * (noise.random((1024, 1024)) < noise.uniform(0.02, 0.04, (1024, 1)))
    for share, scenes in (50, sparse), (8, [mixed, ~scattered, camera(1024)]):
        for scene in scenes:
            found, cost = cost_of(function, smil.Image(scene.copy()))
            assert np.array_equal(found, 255 * (scene > 200))
            assert cost.frames == 1 and cost.bytes_out <= scene.size / share


def test_rows_of_every_density_from_several_images():
    def two(a):
        return a > 100, (a & 1) * 7, smil.vol(a), smil.maxVal(a)

    def grey(a):
        return a - 100

    noise = np.random.default_rng(6)
    for function in two, grey:
        jitted = jit(function, "vsoc", chip=VSoC(config=ChipConfig(rows=300, columns=400)))
        for height, width in (300, 400), (17, 113), (1, 399), (40, 3), (0, 0):
            density = noise.choice([0, 0, 0.01, 0.02, 0.03, 0.2, 0.25, 1], (height, 1))
            pixels = noise.integers(101, 256, (height, width), np.uint8)
            image = smil.Image(pixels * (noise.random(pixels.shape) < density))
            found, cost = cost_of(jitted, image)
            assert flat(found) == flat(function(image))
            assert cost.bytes_out <= height * (width + 1) + 10


def flat(results):
    results = results if isinstance(results, tuple) else (results,)
    return [np.asarray(each).tolist() for each in results]


def test_measures_of_a_white_frame_send_ten_bytes():
    def measures(a):
        return smil.minVal(a), smil.vol(a)

    white = np.full((1024, 1024), 255, np.uint8)
    white[-1, -1] = 129
    found, cost = cost_of(jit(measures, "vsoc"), smil.Image(white))
    assert found == (129, 255 * 2**20 - 126) and cost.bytes_out == 10


# ---- jit ----


def sharpened(out, a, level):
    smil.gradient(a, out)
    smil.threshold(out, level, 90, out)
    return smil.area(out), smil.maxVal(a)


def test_jit_with_numbers_in_place_and_at_16_bits():
    function = jit(sharpened, target="vsoc")
    for pixels, count, level in [
        *((PHOTO, 2, level) for level in (10, 200)),
        (PHOTO, 1, 30),
        (PHOTO * np.uint16(3), 2, 40),
    ]:
        outcomes, before = [], function.chip.stats
        for each in sharpened, function:
            images = [smil.Image(pixels.copy()) for _ in range(count)]
            outcomes.append(flat((*each(images[0], images[-1], level), *images)))
        assert outcomes[0] == outcomes[1]
        assert 0 < (function.chip.stats - before).bytes_out < pixels.size / 7


def test_noise_reaches_the_result_but_not_the_argument():
    def copied(a):
        return smil.Image(a, clone=True)

    chip, image = VSoC(noise=Noise(seed=1)), smil.Image(PHOTO.copy())
    found = np.asarray(jit(copied, "vsoc", chip=chip)(image))
    assert 0.5 < np.std(found - PHOTO.astype(int)) < 4 and np.array_equal(image, PHOTO)


def test_equal_functions_keep_their_own_chips_and_threads():
    functions = [jit(bright, "vsoc", chip=VSoC(config=PATIENT)) for _ in range(2)]

    def trial(n):
        pixels = PHOTO[n : n + 20, :150].copy()
        return np.array_equal(functions[n % 3 == 0](smil.Image(pixels)), 255 * (pixels > 200))

    with ThreadPoolExecutor(3) as threads:
        assert all(threads.map(trial, range(30)))
    assert [each.chip.stats.frames for each in functions] == [20, 10]


def test_a_pickled_function_gets_a_chip_like_its_own():
    chip = VSoC(config=PATIENT, noise=Noise(seed=2), max_cycles=2**35)
    function, image = jit(bright, "vsoc", chip=chip), smil.Image(PHOTO[:24, :160].copy())
    copy = pickle.loads(pickle.dumps(function))
    assert (copy.chip.config, copy.chip.max_cycles) == (chip.config, 2**35)
    assert flat(copy(image)) == flat(function(image)) != flat(bright(image))
    assert copy.chip.stats.frames == chip.stats.frames == 1


def test_jit_refuses():
    function = jit(bright, "vsoc")
    with pytest.raises(vsoc.Error, match=r"1025x2 pixels is too large .* has 1024x1024"):
        function(smil.Image(1025, 2))
    assert not np.asarray(function(smil.Image(1024, 2))).any()
    with pytest.raises(vsoc.Error, match="the target 'fused' has no chip"):
        jit(bright, chip=VSoC())
    with pytest.raises(vsoc.Error, match="cannot even send the raw image"):
        jit(bright, "vsoc", chip=VSoC(config=ChipConfig(program_words=20)))(smil.Image(2, 2))


def random_front(seed):
    """Straight code on one image, which is what a chip can take much of."""
    pick, names = random.Random(seed), ["a"]
    lines = ["def front(a, n):"]
    for step in range(pick.randint(2, 7)):
        p, q, out = names[-1], pick.choice(names), f"v{step}"
        number = pick.choice(["n", 1, 3, 40, 128, 254])
        element = (
            f"smil.{pick.choice(['Squ', 'Cross', 'Hex', 'Horiz', 'Vert'])}SE({pick.choice('112')})"
        )
        name = pick.choice(["erode", "dilate", "open", "gradient", "topHat"])
        pair = pick.choice(["mask", "absDiff", "build"])
        line = pick.choice(
            [
                *[f"{out} = smil.Image(a); smil.{name}({p}, {out}, {element})"] * 2,
                f"{out} = {p} {pick.choice('+-*/&|<>')} {pick.choice([q, number])}",
                f"{out} = {q} {pick.choice('<>')} {number}",
                f"{out} = smil.Image(a); smil.threshold({p}, {number}, 150, {out})",
                f"{out} = smil.Image(a); smil.{pair}({q}, {p}, {out})",
            ]
        )
        lines.append(f"    {line}")
        names.append(out)
    measures = (f"smil.{pick.choice(['minVal', 'maxVal', 'vol', 'area'])}({e})" for e in names)
    results = [names[-1], *pick.sample([*names[1:], *measures], pick.randint(0, 2))]
    return "\n".join([*lines, f"    return {', '.join(results)},\n"])


@pytest.mark.parametrize("seed", [*range(2), *(pytest.param(n, marks=slow) for n in range(2, 16))])
def test_random_fronts(seed):
    function = define(random_front(seed), smil=smil)["front"]
    jitted = jit(function, "vsoc", chip=VSoC(config=PATIENT, max_cycles=2**40))
    for pixels, n in (PHOTO[50:74, :160], 60), (PHOTO[:5, :3], 200):
        image = smil.Image(pixels.astype(np.uint16) * 201 if seed % 4 == 3 else pixels.copy())
        assert flat(jitted(image, n)) == flat(function(image, n)), random_front(seed)


# ---- The command ----


@pytest.mark.parametrize("name", [pytest.param(e, marks=[slow] * (e != "toggle")) for e in NAMES])
def test_applications(name, folder):
    write_image(folder / "photo.png", camera(512)[40:240, 150:351])
    text = (ROOT / "examples" / "smil" / f"{name}.py").read_text()
    found = same_as_smil(text, folder, "photo.png", "out1.png", "out2.png", options=["--stats"])
    assert found.status == 0 and found.complaint.count("On the chip: ") == 1
    assert ("sup, volume" in found.complaint) == (name == "toggle")


@slow
@pytest.mark.parametrize("seed", range(6))
def test_random_scripts(seed, folder):
    files = ("w.png", "v.png") if seed % 3 == 2 else ("a.png", "b.png")
    assert same_as_smil(HEAD + random_script([seed]), folder, *files, str(seed)).status == 0


@slow
def test_a_16_bit_front_that_does_not_fit_runs_on_the_host(folder):
    code = "a = smil.Image(sys.argv[1])\nsmil.open(a, a, smil.SquSE(3))\nprint(smil.vol(a))\n"
    for file, where in ("a.png", "erode, dilate"), ("w.png", "no operator"):
        found = same_as_smil(HEAD + code + "a.save('out.png')", folder, file, options=["--stats"])
        assert f"On the chip: {where}" in found.complaint


@slow
def test_the_host_fuses_nothing_into_a_kernel_before_the_frame(folder):
    code = """\
        a, b = smil.Image("a.png", "UINT8"), smil.Image("b.png", "UINT8")
        c = (b + 1) * 2
        print(smil.vol(c))
        (((a > 99) & c) + b).save("out.png")
    """
    found = same_as_smil(HEAD + textwrap.dedent(code), folder, options=["--stats"])
    assert "On the chip: less" in found.complaint


READING = {
    "tested": "a = smil.Image(sys.argv[1])\nif a is None:\n  sys.exit(3)\n(a > 9).save('out.png')",
    "branch": "a = smil.Image(sys.argv[1])\nif a is not None:\n    (a > 9).save('out.png')",
    "into": "a = smil.Image()\nsmil.read(sys.argv[1], a)\n(a > 9).save('out.png')",
    "loop": "for name in sys.argv[1:]:\n    print(smil.area(smil.Image(name) > 9))",
    "function": "def f(name):\n    return smil.Image(name) > 9\nf(sys.argv[1]).save('out.png')",
}


@pytest.mark.parametrize("way", READING)
def test_ways_to_read_the_scene(way):
    split = split_of(HEAD + READING[way])
    assert "less" in split.skeleton().kernel.summary() and not on_host(split)


@slow
@pytest.mark.parametrize("level", ["-O0", "-O1"])
@pytest.mark.parametrize("way", READING)
def test_ways_to_read_give_the_same(way, level, folder):
    options, text = [level, "--stats"], HEAD + READING[way]
    found = same_as_smil(text, folder, "a.png", "small.png", options=options)
    assert found.complaint.count("On the chip") == 1 + (way == "loop")
    if way in ("tested", "branch"):
        assert "On the chip" not in same_as_smil(text, folder, "no.png", options=options).complaint


def test_an_image_that_is_too_large(folder):
    ChipConfig(rows=12).to_toml(folder / "chip.toml")
    (folder / "script.py").write_text(HEAD + READING["function"])
    found = executed([*RUN, "--config", "chip.toml", "script.py"], folder, ["a.png"])
    assert (found.status, found.pictures) == (1, {}) and "Traceback" not in found.complaint
    assert "37x13 pixels is too large for the chip, whose matrix has 1024x12" in found.complaint


@slow
def test_emit_and_explain(folder):
    code = """\
        a = smil.Image(sys.argv[1])
        smil.distance(a > 99, a)
        a.save('out.png')
    """
    (folder / "script.py").write_text(HEAD + textwrap.dedent(code))
    for output in "chip.py", "chip.asm", "host.c":
        run(*COMMAND, "emit", "--target", "vsoc", "script.py", "-o", output, cwd=folder)
    scope = define((folder / "chip.py").read_text())
    program = vsoc.convert_and_asm([scope[each] for each in ("drive", "process", "send")])
    assert len(executable_of(vsoc.assemble((folder / "chip.asm").read_text())).images) == 3
    chip = VSoC(PHOTO, config=ChipConfig())
    chip.program(program)
    assert 0 < chip.run().nbytes <= 2**20 // 8
    run("cc", *STRICT, "host.c", *native.link_flags(), cwd=folder)
    done = subprocess.run(["./a.out", "a.png"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1 and "this program has no chip" in done.stderr

    printed = run(*COMMAND, "explain", "--target=vsoc", "--scene=a.png", "script.py", cwd=folder)
    assert "On the chip: less\n" in printed and "not distance: each pixel can depend" in printed
    assert re.search(r"this cut +78 .*\nraw image +494 ", printed)


def test_explain_measures_a_scene_at_its_own_depth(tmp_path):
    write_image(scene := tmp_path / "deep.png", PHOTO[:10, :32] * np.uint16(200))
    printed = explain_cut(compiled("o = a > 99" + SAVE), scene)
    assert re.search(r"32x10 at 16 bits:\n.*\nthis cut +40 .*\nraw image +640 ", printed)
    small = ChipConfig(rows=10, columns=32, pe_registers=6, pardout_divider=64)
    printed = explain_cut(compiled("smil.gradient(a, o)" + SAVE, small), scene)
    assert "does not fit" in printed and "this cut  " not in printed
