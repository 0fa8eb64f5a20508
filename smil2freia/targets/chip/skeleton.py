"""A kernel as the Python of all three ASIPs, and the decoder of what they send.

The chip sends one grey image or a few binary ones, whose rows then take turns; and last the
measures. A row goes out whole (its pixels, or a bit for each) or, where that is shorter, as its
hits. No word is spent while all rows are whole, so each piece is described after it has been sent:

    a run of whole rows     the rows, minus their count, the number of the row that follows
    a sparse row            a (column, value) for each hit, their count, the row's number

Empty rows are left out. A row is sparse only if it saves more than all this costs, so a frame of
whole rows, which has no description, is known by its length.
"""

from __future__ import annotations

import functools
import hashlib
import linecache
import math
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from smil2freia.ir.kernels import GREATEST, LEAST, Kernel, plain_name
from smil2freia.targets.chip.columns import WORD, Columns, DoesNotFit, Value, type_for
from vsoc import ChipConfig, Error, VSoC, convert_and_asm
from vsoc.chip import runtime_of
from vsoc.isa.program import Program, executable_of
from vsoc.translate.back.allocate import OutOfRegisters
from vsoc.translate.errors import TranslationWarning

Array = npt.NDArray[Any]
_MAX_ROWS = 32767  # of all images together

_HEAD = '''\
"""The chip's part of a SMIL script: chip.program(convert_and_asm([drive, process, send]))"""

from vsoc import Parameter, adc, matrix, pe, readout, simd

width = Parameter({columns}, low=1, high={columns})
height = Parameter({rows}, low=1, high={rows})
{declarations}

@matrix.assign()
def drive():
    matrix.shut(0, height)
    matrix.reset(0, height)
    matrix.mem(0, height)
    matrix.expose(0, height, time={exposure})
    matrix.wait_exposure()
    for y in range(height):
        matrix.sync(simd)  # the columns are clear
        matrix.pulse(y, {pulse})
        matrix.sync(simd)  # they hold a row
    matrix.sync(simd)


@simd.assign()
def hand_over(value, flag):
    simd.sync(readout)  # the latch is free
    pe.latch(value, flag=flag)
    simd.sync(readout)  # it holds a row
'''
_SIXTEEN_BITS = '''

@simd.assign()
def sixteen_bits():
    """After a pulse of width 16, the unit of pe.drain is the scene's least step."""
    code = pe.u16(0)
    for bit in reversed(range(12)):
        pe.drain(8 << bit, times=2)
        fits = pe.compare()
        if not fits:
            pe.drain(-8 << bit, times=2)
        code = code << 1 | fits
    for bit in reversed(range(4)):
        pe.drain(1 << bit)
        fits = pe.compare()
        if not fits:
            pe.drain(-1 << bit)
        code = code << 1 | fits
    return code
'''
_EXTREME = '''

@simd.assign()
def greatest(v):
    """Of all columns, from the top bit down. A column that falls behind drops out."""
    found = 0
    for _ in range(16):
        bit = pe.any(pe.i16(v) < 0)
        if bit and pe.i16(v) >= 0:
            v = pe.u16(0)
        found, v = found << 1 | bit, v << 1
    return found
'''
_SUM = '''

@simd.assign()
def show_bits(v):
    for _ in range(16):
        hand_over(0, pe.i16(v) < 0)
        v <<= 1


@readout.assign()
def send_sum():
    """Of all columns: readout counts those that have each bit."""
    total = readout.i32(0)
    for _ in range(16):
        readout.sync(simd)
        readout.sync(simd)
        total = (total << 1) + readout.hits(0, width)
    readout.send(total)
'''
_MAINS = """

@simd.assign()
def process():
    pe.window(0, width)
    pe.clear()
    simd.sync(matrix)
    for _ in pe.rows(0, height):
        simd.sync(matrix)
        pixel = {converter}
        pe.clear()
        simd.sync(matrix)
{row}{end}

@readout.assign()
def send():
{sending}"""
_WHOLE_ROWS = """\
for _ in range(height):
    readout.sync(simd)
    readout.sync(simd)
    readout.{burst}(0, width)"""
_WHOLE_OR_SPARSE_ROWS = """\
rows, run = height * {images}, 0
few = (width + {per_word} - 1) // {per_word} - 5 >> 1
for row in range(rows):
    readout.sync(simd)
    readout.sync(simd)
    if (hits := readout.hits(0, width)) >= few:
        readout.{burst}(0, width)
        run += 1
        continue
    if run:
        readout.send(-run)
        readout.send(row)
        run = 0
    if hits:
        readout.send_hits(0, width)
        readout.send(hits)
        readout.send(row)
if 0 < run < rows:
    readout.send(-run)
    readout.send(rows)"""
_BURSTS = {16: "send_flags", 2: "send_bytes", 1: "send_words"}


def _indented(lines: Sequence[str], levels: int) -> str:
    return "".join(f"{'    ' * levels}{line}\n" for each in lines for line in each.splitlines())


class _Built(NamedTuple):
    program: Program
    names: dict[str, Any]


@functools.lru_cache(64)
def _built(source: str, config: ChipConfig) -> _Built | str:
    """Translate a skeleton's source, or return why it does not fit the chip."""
    file = f"<chip {hashlib.sha256(source.encode()).hexdigest()[:8]}>"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    names: dict[str, Any] = {}
    exec(compile(source, file, "exec"), names)  # it holds nothing of the user's but numbers
    try:
        with warnings.catch_warnings(action="ignore", category=TranslationWarning):
            entries = [names[each] for each in ("drive", "process", "send")]
            return _Built(convert_and_asm(entries, config=config), names)
    except OutOfRegisters:
        return f"it needs more than the {config.pe_registers} registers of a PE"
    except Error as error:
        return error.diagnostics[0].message


class Skeleton:
    """The chip's program for a kernel. Making it, or asking for `program`, may raise DoesNotFit."""

    def __init__(self, kernel: Kernel, depth: int, config: ChipConfig) -> None:
        self.kernel, self.config = kernel, config
        columns = Columns(kernel, depth)
        self._scene = columns.values[kernel.inputs[0]]
        self.depth = self._scene.high.bit_length()
        self._images = [columns.values[each] for each in kernel.outputs]
        self._is_packed = all(each.is_binary for each in self._images)
        if len(self._images) > (_MAX_ROWS // config.rows if self._is_packed else 1):
            raise DoesNotFit("it would send more than the raw image")
        self._per_word = 16 if self._is_packed else 2 // self._images[0].bytes
        self.bits = len(self._images) * 16 // self._per_word
        """The most that it sends for a pixel."""
        self._measures = [(each.op, columns.values[each.inputs[0]]) for each in kernel.measures]
        self.source = self._source(columns.lines)

    @property
    def output(self) -> str:
        if not self._images:
            return "no image"
        if self._images == [self._scene]:
            return "the raw image"
        kind = "packed" if self._is_packed else "dense"
        return f"{len(self._images)} image(s), each row {kind} or sparse, whichever is shorter"

    @property
    def program(self) -> Program:
        return self._built.program

    @property
    def _built(self) -> _Built:
        if isinstance(built := _built(self.source, self.config), str):
            raise DoesNotFit(built)
        return built

    # ---- The chip's side ----

    def _source(self, operators: list[str]) -> str:
        """Return the Python of all three ASIPs, around the operators' lines for one row."""
        config, is_deep = self.config, self.depth > 8
        declarations = [f"number{n} = Parameter(128)" for n in range(self.kernel.parameters)]
        row, end = list(operators), list[str]()
        sending = [self._sending()] if self._images else []
        for image in self._images:
            if self._is_packed:
                row.append(
                    f"hand_over(0, {image.text} != {_typed(image, min(image.levels or ()))})"
                )
            else:
                flag = "True" if image == self._scene else f"{image.text} != 0"
                row.append(f"hand_over({image.text}, {flag})")
        for index, (op, image) in enumerate(self._measures):
            name, v = f"{plain_name(op)}{index}", image.text
            if op in (LEAST, GREATEST):
                first, pick, flip = (image.high, "min", "~") if op == LEAST else (0, "max", "")
                declarations.append(f"{name} = pe.var({type_for(image.high)}, {first})")
                row.append(f"{name}.value = {pick}({name}, {v})")
                end.append(f"simd.post(readout, {flip}greatest({flip}pe.u16({name})))")
                sending.append("readout.send(readout.fetch(simd))")
                continue
            declarations.append(f"{name} = pe.var(pe.u16)")
            row.append(f"{name}.value += {v}")
            end.append(f"show_bits(pe.u16({name}))")
            sending.append("send_sum()")
            if carries := self._carries(image):
                declarations.append(f"{name}_carries = pe.var({type_for(carries)})")
                row.append(f"{name}_carries.value += {type_for(carries)}({name} < {v})")
                end.append(f"show_bits(pe.u16({name}_carries))")
                sending.append("send_sum()")
        head = _HEAD.format(
            columns=config.columns,
            rows=config.rows,
            declarations=_indented(declarations, 0),
            exposure=config.nominal_exposure // 16,
            pulse=16 if is_deep else 1,
        )
        mains = _MAINS.format(
            converter="sixteen_bits()" if is_deep else "adc.sar.convert()",
            row=_indented(row, 2),
            end=_indented(end, 1),
            sending=_indented(sending, 1),
        )
        helpers = {"sixteen_bits(": _SIXTEEN_BITS, "greatest(": _EXTREME, "show_bits(": _SUM}
        return "".join([head, *(text for call, text in helpers.items() if call in mains), mains])

    def _carries(self, image: Value) -> int:
        """Return how often a column's sum can outgrow 16 bits."""
        return image.high * self.config.rows // (WORD + 1)

    def _sending(self) -> str:
        text = _WHOLE_ROWS if self._images == [self._scene] else _WHOLE_OR_SPARSE_ROWS
        per_word = self._per_word
        return text.format(burst=_BURSTS[per_word], per_word=per_word, images=len(self._images))

    # ---- The host's side ----

    def take(
        self, chip: VSoC, shape: tuple[int, int], numbers: Sequence[int] = ()
    ) -> tuple[list[Array], list[int]]:
        """Take a frame of the matrix's top left corner, and return its images and measures."""
        program, names = self._built
        if runtime_of(chip).driver.program is not executable_of(program):
            chip.program(program)
        chip.write(names["height"], shape[0])
        chip.write(names["width"], shape[1])
        for index, number in enumerate(numbers):
            chip.write(names[f"number{index}"], (number + 0x8000 & WORD) - 0x8000)
        words, totals = chip.run(), list[int]()
        for op, image in reversed(self._measures):
            if op in (LEAST, GREATEST):
                words, total = words[:-1], int(words[-1])
            else:
                count = 4 if self._carries(image) else 2
                words, sums = words[:-count], words[-count:].view(np.uint32).tolist()
                total = sum(each << 16 * n for n, each in enumerate(sums))
            totals.insert(0, total)
        return self._decoded(words, *shape) if self._images else [], totals

    def _decoded(self, words: Array, height: int, width: int) -> list[Array]:
        count, row_words = height * len(self._images), math.ceil(width / self._per_word)
        dtype = np.uint16 if self._per_word == 1 else np.uint8

        def whole(part: Array) -> Array:
            pixels: Array = part.reshape(-1, row_words).view(dtype)
            if self._is_packed:
                return np.unpackbits(pixels, axis=1, count=width, bitorder="little")
            return pixels[:, :width]

        if len(words) == count * row_words:
            rows = whole(words)
        else:
            rows, end = np.zeros((count, width), dtype), len(words)
            while end:
                size, row = words[end - 2 : end].view(np.int16).tolist()
                start = end - 2 - (2 * size if size > 0 else -size * row_words)
                piece, end = words[start : end - 2], start
                if size > 0:
                    rows[row, piece[::2]] = 1 if self._is_packed else piece[1::2]
                else:
                    rows[row + size : row] = whole(piece)
        if not self._is_packed:
            return [rows]
        ends = ((min(e.levels or ()), max(e.levels or ())) for e in self._images)
        step = len(self._images)
        return [np.array(pair, np.uint16)[rows[n::step]] for n, pair in enumerate(ends)]


def _typed(image: Value, number: int) -> str:
    return f"{type_for(image.high)}({number})"
