"""What must hold for anything that the assembler accepts. Its two fuzz targets share this."""

import json
import re
import warnings
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from unittest.mock import patch

from helpers import ROOT

from vsoc import ChipConfig, Error, VSoC, assemble
from vsoc.asm.assembler import Assembler
from vsoc.asm.output.flow import unreachable_code
from vsoc.asm.output.formats import files
from vsoc.asm.parse import sources
from vsoc.isa.disassemble import disassemble
from vsoc.isa.program import asips_of, executable_of, for_the_chip, new_assembler

EXAMPLES = ROOT / "examples" / "assembler"
SMALL = ChipConfig(rows=4, columns=8, simd_divider=2, pardout_divider=3)
_OURS = new_assembler(python=False, any_namespace=True).options
# The examples count as ours, so that their Python runs and the fuzzer's does not.
_OPTIONS = replace(_OURS, shipped=[*_OURS.shipped, EXAMPLES])
# What is legal at the real limits takes seconds.
_LIMITS = {
    "vsoc.asm.expand.expander.MAX_EXPANSION": 2000,
    "vsoc.asm.expand.expander.MAX_PROGRAM_WORDS": 1 << 13,
    "vsoc.asm.link.linker.MAX_PROGRAM_WORDS": 1 << 13,
    "vsoc.asm.directives.data.MAX_WORDS": 1 << 12,
    "vsoc.asm.link.image.MAX_WORDS": 1 << 16,
    "vsoc.isa.timing.traces._TRACE_STEPS": 1500,
    "vsoc.isa.timing.traces._SURVEY_STEPS": 500,
    "vsoc.isa.timing.traces._MAX_EVENTS": 200,
    "vsoc.isa.timing.traces._GUESSED_EVENTS": 50,
    "vsoc.isa.timing.safety._MAX_STATES": 500,
}


@contextmanager
def confined(folder):
    """With low limits, and with no files but that folder's and the libraries."""
    allowed = [each.resolve() for each in (folder, *_OPTIONS.shipped)]
    is_file = sources._is_file
    with ExitStack() as stack:
        for name, limit in _LIMITS.items():
            stack.enter_context(patch(name, limit))

        def is_inside(path):
            return is_file(path) and path.resolve().parent in allowed

        stack.enter_context(patch.object(sources, "_is_file", is_inside))
        stack.enter_context(patch("linecache.getline", return_value=""))  # of a `.loc`
        yield


def assembler_in(folder):
    return Assembler(replace(_OPTIONS, search=[folder]))


def check_refusal(error, *, needs_place=True):
    assert error.render() and error.diagnostics
    for each in error.diagnostics:
        assert each.message and (each.span or not needs_place), error.render()
        # Python's own words may describe a user's arithmetic, but nothing else.
        ours = re.match(r"(\w+Error|StopIteration): ", each.message)
        assert not ours or ours[1] in ("ZeroDivisionError", "TypeError", "ValueError"), error


def check_images(assembler, images):
    images = {name: image for name, image in images.items() if image.placed}
    for warning in unreachable_code(images):
        warning.render("warning")
    written = {}
    for format_ in "bin", "hex", "memh", "c", "lst", "sym", "map", "dot":
        try:
            written |= files(images, [format_], "program")
        except Error as error:
            check_refusal(error)
    for image in images.values():
        _check_files(image, written)
    try:
        program = for_the_chip("", {name: images[name] for name in asips_of(assembler, images)})
        executable_of(program).check_fits(SMALL.program_words)
    except Error as error:
        check_refusal(error, needs_place=False)
        return
    for asip, image in executable_of(program).images.items():
        if image.end < 200:
            reassembled(image.words, asip)
    check_timing(program)


def _check_files(image, written):
    words = {at: word for each in image.placed for at, word in enumerate(each.words, each.address)}
    assert len(words) == sum(len(each.words) for each in image.placed), "words overlap"
    assert all(type(word) is int and not word >> image.word_bits for word in words.values())
    read_back, address = {}, 0
    for line in written[f"{image.spelling}.memh"].decode().split():
        if line.startswith("@"):
            address = int(line[1:], 16)
        else:
            read_back[address] = int(line, 16)
            address += 1
    assert read_back == words
    statements = json.loads(written[f"{image.spelling}.map.json"])["statements"]
    assert sum(each["words"] for each in statements) == len(words)
    if binary := written.get(f"{image.spelling}.bin"):
        size, order = image.word_bytes, image.endian or "little"
        for at, word in words.items():
            assert int.from_bytes(binary[(at - image.origin) * size :][:size], order) == word


def reassembled(words, asip):
    program = assemble(disassemble(words, asip), python=False)
    assert executable_of(program).images[asip].words == tuple(words)
    return program


def check_timing(program):
    """The bounds enclose the simulator's count, and moved code sends the same words."""
    try:
        timing, moved = program.timing(SMALL), program.optimized(SMALL)
    except Error as error:
        check_refusal(error, needs_place=False)
        return
    assert str(timing) and all(moved.messages)
    placed = (each for image in executable_of(program).images.values() for each in image.placed)
    if any(name == "turns" for each in placed for name, *_ in each.attributes):
        return  # the promise may be false
    if run := _simulated(program):
        low, high = timing.cycles
        assert low <= run[0] <= (high or run[0]), (timing, run)
        if executable_of(moved).images != executable_of(program).images:
            assert _simulated(moved, 40_000)[1] == run[1]


def _simulated(program, max_cycles=20_000):
    """The cycles and the words of a run that ends well."""
    chip = VSoC(config=SMALL, max_cycles=max_cycles)
    try:
        with warnings.catch_warnings(action="ignore"):
            chip.program(program)
            words = chip.run().tolist()
    except Error:
        return None
    return chip.stats.cycles, words
