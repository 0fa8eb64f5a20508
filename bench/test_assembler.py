"""The assembler: large programs, a stock skeleton, libraries, and what code motion saves."""

import json
import statistics
import sys
import time

import numpy as np
import pytest
from generators.random_assembler import EXAMPLES, rv32i
from harness.timed import frame_of
from helpers import run

from vsoc import VSoC, adc, assemble, convert_and_asm, matrix, skeletons
from vsoc.asm.libraries.vlib import to_bytes
from vsoc.isa.program import executable_of, new_assembler

# A process of its own, so that the peak memory is the assembler's and nothing is cached yet.
LARGE = """
import json, resource, sys, time
start = time.perf_counter()
from vsoc.isa.program import new_assembler
from vsoc.support.files import read_text
assembler = new_assembler(search=[sys.argv[2]], any_namespace=True)
(image,) = assembler.assemble(read_text(sys.argv[1]), "large.asm").values()
size = len(image.to_bytes())
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
print(json.dumps([time.perf_counter() - start, peak, size]))
"""
FIRST_CONVERSION = """
import time
from vsoc import VSoC, adc, convert_and_asm, skeletons
skeleton = skeletons.SimpleImgRead(VSoC())
skeleton.reg_slot("ADC", adc.sar)
start = time.perf_counter()
convert_and_asm(skeleton)
print(time.perf_counter() - start)
"""


def for_the_chip(lines):
    """Sections of ten lines that call each other. Only the first 65,536 words can be named."""
    named = min(lines // 10, 8000)
    sections = (
        f"[s{n}:simd] {{\n push {n % 999} * 3\n [again] pe.add r{n % 24}, r1.left, {n % 256}\n"
        f" pe.cmp r0, r{n % 7}\n sub 1\n dup\n jnz {'again' if n < named else 's0'}\n"
        f" call s{(n + 1) % named}\n ret\n}}\n"
        for n in range(lines // 10)
    )
    return '[:simd] .import "asip_simd"\n' + "".join(sections)


def chain_of_branches(lines):
    """The worst case for relaxation: each branch is in range only until the next one grows."""
    links = lines // 2
    body = "".join(f"jeq l{n + 1}\n[l{n}] .fill 125\n" for n in range(links))
    machine = """
        .macro jeq target:expr { .choose {
          .bits 11110000, target - here - 2:s8
          .bits 11010000, target:u32
        } }"""
    return f"[main:cpu] {{{machine}\n{body}.fill 3\n[l{links}] }}"


PROGRAMS = {
    "our chip": for_the_chip,
    "RV32I": lambda lines: rv32i(1, lines)[0],
    "a chain of growing branches": chain_of_branches,
}


@pytest.mark.parametrize("lines", [25_000, 50_000, 100_000])
@pytest.mark.parametrize("name", PROGRAMS)
def test_large_program(benchmark, add_row, tmp_path, name, lines):
    (tmp_path / "large.asm").write_text(PROGRAMS[name](lines))
    command, runs = [sys.executable, "-c", LARGE, tmp_path / "large.asm", EXAMPLES], []
    benchmark.pedantic(lambda: runs.append(json.loads(run(*command))), rounds=3)
    seconds, peak, size = map(statistics.median, zip(*runs, strict=True))
    assert size >= 3 * lines
    figures = [f"{seconds:.2f}", f"{seconds / lines * 1e6:.0f}", f"{peak / 1e6:.0f}"]
    add_row(("Program", "Lines", "Seconds", "µs a line", "Peak MB"), [name, f"{lines:,}", *figures])


def stock(converter, chip):
    skeleton = skeletons.SimpleImgRead(chip)
    skeleton.reg_slot("ADC", converter)
    return skeleton


def test_converting_a_stock_skeleton(benchmark, add_row):
    first = statistics.median(float(run(sys.executable, "-c", FIRST_CONVERSION)) for _ in range(9))
    benchmark.pedantic(convert_and_asm, [stock(adc.sar, VSoC())], rounds=30, warmup_rounds=1)
    for when, seconds in ("the first in a process", first), ("later", benchmark.stats.stats.median):
        row = ["`SimpleImgRead`, SAR", when, f"{seconds * 1e3:.1f}"]
        add_row(("`convert_and_asm`", "Call", "ms"), row)


def routines():
    """200 routines of 50 lines for our chip."""
    body = "".join(f" push {n}\n pe.add r1, r0, {n}\n jz done\n pe.cmp r1, r2\n" for n in range(12))
    sections = (f"[routine_{n}:lib] {{\n{body} [done] ret\n}}\n" for n in range(200))
    return '[:lib] .import "asip_simd"\n' + "".join(sections)


LIBRARIES = {
    "a copy of `asip_base`": (
        lambda: (new_assembler().options.shipped[0] / "asip_base.asm").read_text(),
        "call int_mul",
    ),
    "200 routines, of which 10 are used": (
        routines,
        "\n".join(f"call routine_{n}" for n in range(10)),
    ),
    "200 routines, all used": (routines, "\n".join(f"call routine_{n}" for n in range(200))),
}


@pytest.mark.parametrize("name", LIBRARIES)
def test_importing_a_library(benchmark, add_row, tmp_path, name):
    text, use = LIBRARIES[name]
    (tmp_path / "lib.asm").write_text(text())
    (tmp_path / "lib.vlib").write_bytes(to_bytes(new_assembler().export(text(), "lib.asm")))
    times, words = {"lib.asm": [], "lib.vlib": []}, {}

    def both():
        for file, taken in times.items():
            start = time.perf_counter()
            source = f'[:simd] .import "{file}"\n[main:simd] {{\n{use}\n}}'
            words[file] = executable_of(assemble(source, search=[tmp_path])).images["simd"].words
            taken.append(time.perf_counter() - start)

    benchmark.pedantic(both, rounds=15)
    assert words["lib.asm"] == words["lib.vlib"]
    source, exported = map(statistics.median, times.values())
    figures = [f"{source * 1e3:.1f}", f"{exported * 1e3:.1f}", f"{source / exported:.1f}"]
    head = ("Library", "Lines", "Source, ms", "Exported, ms", "Times faster")
    add_row(head, [name, f"{len(text().splitlines()):,}", *figures])


@matrix.assign()
def smooth(y):
    for k, weight in enumerate((1, 2, 1)):
        matrix.pulse(min(max(y + k - 1, 0), 1023), weight)


@pytest.mark.parametrize("read", [None, smooth], ids=["plain", "smooth"])
@pytest.mark.parametrize("size", [(1024, 1024), (32, 1024)], ids=str)
@pytest.mark.parametrize("converter", [adc.single_slope, adc.sar], ids=lambda each: each.name)
def test_code_motion(benchmark, add_row, converter, size, read):
    chip = VSoC(np.random.default_rng(1).integers(0, 64, (1024, 1024), np.uint8))
    skeleton = stock(converter, chip)
    skeleton.set("roi", (0, 0), size)
    if read:
        skeleton.reg_slot("READ", read)
    plain = convert_and_asm(skeleton)
    chip.program(plain)
    image, before = frame_of(skeleton)
    moved = benchmark.pedantic(plain.optimized, [skeleton], rounds=3)
    chip.program(moved)
    same, after = frame_of(skeleton)
    assert np.array_equal(image, same)
    assert image.min() < image.max()
    cycles = [before.cycles, after.cycles]
    assert [each.timing(skeleton).cycles for each in (plain, moved)] == [(n, n) for n in cycles]
    figures = [f"{each:,}" for each in (*cycles, cycles[0] - cycles[1])]
    case = [converter.name, "three rows" if read else "none", "{}x{}".format(*size)]
    add_row(
        ("ADC", "READ", "Region", "Cycles", "With code motion", "Saved", "Seconds to find it"),
        [*case, *figures, f"{benchmark.stats.stats.median:.1f}"],
    )
