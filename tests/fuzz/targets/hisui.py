"""Hisui source through the front end, the passes and both emitters.

The interpreter must give the same results before and after the passes, and every integer must lie
in the range that the compiler claims for it.

Few changed bytes leave a program valid. So an input that starts with a zero byte is no text: its
next byte picks a sample, and each four after that change one of the sample's tokens or statements.
"""

import itertools
import random
import re
import struct
import zlib
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
from generators.random_hisui import DTYPES, RandomPipeline, RandomProgram, random_image
from oracles.hisui_twin import assert_same_bits, lowered_parts, machine_values

import hisui
from hisui.driver.passes import schedule_for_cpu, schedule_for_gpu
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer
from hisui.ir.interpreter import Machine
from hisui.ir.printer import show
from hisui.program import definition_of
from hisui.schedule.gpu.notes import outline
from hisui.schedule.gpu.profile import Profile
from hisui.schedule.notes import fusion_notes
from hisui.signature import NUMBER_TYPES
from hisui.targets.cpu.compiler import emit
from hisui.targets.cpu.explain import describe
from hisui.targets.gpu.compiler import emit as emit_opencl
from vsoc import Error

PACKAGES = ["hisui"]
MAX_BYTES = 1500
MUTANTS = 60

_ROOT = Path(__file__).parents[3]
_LIBRARY = "(int)gain = 2; (int)x > Twice > (int)y { y = gain * x; }"
_MOST_STEPS, _MOST_SAMPLES = 6000, 1 << 16
_TOKEN = re.compile(
    r"\(\w+\)(?=\w)|\.[A-Za-z]\w*|[\w.]*\d\b(?<![A-Za-z_]\d)|\w+|[-+*/%&|^<>=!]+|\S"
)
_KINDS = [
    "0 1 2 3 4 7 31 64 129 255 256 65536 2147483647 4294967296 0.5 1e30 pi true -1 -2 p.x p.y",
    "+ - * / % & | ^ << >> < <= >= == != && ||",
    "= += -= *= /= %= &= |= ^= <<= >>=",
    "(int) (long) (float) (double) (bool)",
    "uint8 uint16 int16 int32 int64 float32 float64 int long float double",
    ".R .G .B .A .V .C[0] .x .y .dx .dy",
    ".width .height .channels .length",
    "min max pow atan2",
    "abs sqrt floor round exp log",
    "down up left right",
    "clamp mirror wrap",
    "if while",
]


@cache
def _samples() -> list[str]:
    files = [*_ROOT.glob("examples/hisui/*.hsi"), *_ROOT.glob("bench/pipelines/*.hsi")]
    texts = [each.read_text() for each in sorted(files) if each.stat().st_size < 900]
    texts += Path(__file__).with_name("hisui_samples.hsi").read_text().split("\n\n")[1:]
    for seed in range(16):
        texts.append(RandomPipeline(random.Random(seed), stages=2).source)
        texts.append(RandomProgram(random.Random(seed), blocks=1).source)
    return [re.sub(r"//.*", "", each) for each in texts]


def seeds() -> list[bytes]:
    recipes = [bytes([0, k]) + random.Random(k).randbytes(4) for k in range(0, len(_samples()), 2)]
    return [each.encode() for each in _samples()] + recipes


def source_from(data: bytes) -> str:
    if len(data) < 2 or data[0]:
        return data.decode(errors="replace")
    tokens = _TOKEN.findall(_samples()[data[1] % len(_samples())])
    edits = data[2:42]
    for place, action, choice in struct.iter_unpack("<HBB", edits[: len(edits) & ~3]):
        _edit(tokens, place % len(tokens), action % 8, choice)
    return " ".join(tokens)


def _edit(tokens: list[str], at: int, action: int, choice: int) -> None:
    ends = [k + 1 for k, each in enumerate(tokens) if each in ("{", "}", ";")] or [0]
    statements = [(a, b) for a, b in itertools.pairwise(ends) if tokens[b - 1] == ";"]
    if action < 3 and statements:  # copy one, also under a head, or drop it
        (start, stop), to = statements[choice % len(statements)], ends[at % len(ends)]
        heads = ["if (p.x > 1)", "if (n)", "(int)z@range(2)", "(pixel)z@around(p, 1)", ""]
        text = tokens[start:stop]
        if action == 0:
            tokens[to:to] = text
        else:
            tokens[start:stop] = [heads[at % len(heads)], "{", *text, "}"] if action == 1 else []
        return
    names = sorted({each for each in tokens if each.isidentifier()} - {"main", "else", "border"})
    kinds = [each.split() for each in _KINDS]
    names = [each for each in names if not any(each in kind for kind in kinds)]
    for k in [*range(at, len(tokens)), *range(at)]:
        token = "0" if tokens[k][:1].isdigit() else tokens[k]
        alike = next((each for each in [*kinds, names] if token in each), None)
        if alike and k >= ends[0] and (alike is not names or action == 3):
            alike = names or alike if token == "0" and action == 4 else alike
            tokens[k] = alike[choice % len(alike)]
            return


def arguments_for(function, rng: random.Random, size: tuple[int, int]) -> list:
    channels = rng.choice([1, 1, 3, 3, 2, 4])

    def one(kind: str):
        dtype = rng.choice(["uint8"] * 7 + DTYPES)
        if kind in NUMBER_TYPES:
            return rng.choice([0, 1] if kind == "bool" else [0, 1, 2, 3, -1, 100])
        if kind == "stream":
            return [random_image(rng, dtype, (*size, channels)) for _ in range(2)]
        image = random_image(rng, dtype, (*size, channels))
        if kind in ("array", "pixel"):
            return random_image(rng, dtype, (1, channels if kind == "pixel" else 5))[0]
        return image

    return [one(each.type) for each in definition_of(function).inputs]


def accepted(data: bytes, folder: Path):
    """Each function that some types suit, with tiny arguments of those and its IR."""
    source = source_from(data)
    if re.search(r'"[^"\n]*/', source):  # an import from another folder
        return
    (folder / "library.hsi").write_text(_LIBRARY)
    (folder / "main.hsi").write_text(source)
    rng = random.Random(zlib.crc32(data))
    try:
        with mock.patch("vsoc.support.cache.store"):  # the user's own entries should stay
            program = hisui.load(folder / "main.hsi")
    except Error as error:
        assert error.diagnostics[0].span, error
        return
    for function in list(program._functions.values())[-3:]:
        for _ in range(3):
            arguments = arguments_for(function, rng, rng.choice([(3, 4), (4, 3), (1, 2), (0, 2)]))
            try:
                parts = lowered_parts(function, arguments)
            except Error as error:
                assert error.diagnostics[0].span, error
            else:
                yield function, arguments, parts
                break


class TooLong(Exception):
    pass


class _Unset(dict):
    """As in native code. The passes copy variables that no path has set yet."""

    def __missing__(self, name):
        if isinstance(name, Buffer):
            return np.zeros((0, 0, name.channels), name.type.name)
        return name.type.wrap(0)


class _Bounded(Machine):
    def __init__(self, values):
        super().__init__()
        self.values, self.steps = values, 0

    def run(self, body):
        self.steps += len(body) + 1
        if self.steps > _MOST_STEPS:
            raise TooLong
        super().run(body)

    def step(self, statement, operands):
        is_large = isinstance(statement, s.Allocate) and np.prod([1.0, *operands]) > _MOST_SAMPLES
        if is_large or (isinstance(statement, s.Stage) and operands[3] - operands[2] > _MOST_STEPS):
            raise TooLong
        super().step(statement, operands)

    def value(self, node, args):
        found = super().value(node, args)
        assert node.type.is_real or node.low <= found <= node.high, (node.op, node.data, found)
        return found


def outcome(function: s.Function, inputs: list, variables=dict):
    """The results, or the error as text. Raises TooLong."""
    machine = _Bounded(variables(zip(function.inputs, inputs, strict=True)))
    try:
        machine.run(function.body)
    except Error as error:
        return str(error)
    return (*(machine.values[each] for each in function.outputs), *(e for _, e in machine.yielded))


def check(data: bytes, folder: Path) -> None:
    choice = zlib.crc32(data) >> 8
    for function, arguments, parts in accepted(data, folder):
        options = definition_of(function).options._replace(isa="avx2")
        for lowered in parts:
            schedule = schedule_for_cpu(
                lowered.function, (8, 16, 32, 64)[choice % 4], fuse=choice % 5 > 0
            )
            fast = schedule.function
            assert show(fast) and emit(schedule).source
            gpu = schedule_for_gpu(lowered.function, Profile(items=256 if choice % 3 else 1))
            assert emit_opencl([gpu], gpu.profile) and all([*outline(gpu), *fusion_notes(gpu)])
            if definition_of(function).has_streams:
                continue
            if choice % 7 == 0:
                assert all(describe(schedule, arguments, options))
            inputs = machine_values(function, arguments)
            try:
                expected = outcome(lowered.function, inputs)
                found = [outcome(each, inputs, _Unset) for each in (fast, gpu.function)]
            except TooLong:
                continue
            for each in found:
                if isinstance(expected, str) or isinstance(each, str):
                    assert each == expected, source_from(data)
                else:
                    assert_same_bits(each, expected, source_from(data))
