"""Each file in golden/ says what a line must give: `; encodes: 0x..`, `; warning: ...` or
`; error: ...`. Only files whose name starts with chip_ know of our chip."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from vsoc import Error
from vsoc.asm.assembler import Assembler
from vsoc.asm.options import Options
from vsoc.asm.output.flow import unreachable_code
from vsoc.isa.program import new_assembler

FILES = sorted((Path(__file__).parent / "golden").glob("*.asm"))


def outcome(path, text, *, python):
    is_ours = path.name.startswith("chip_")
    assembler = new_assembler(python=python) if is_ours else Assembler(Options(python=python))
    try:
        images = assembler.assemble(text, str(path))
    except Error as error:
        return sorted((each.span.line, "error", each.message) for each in error.diagnostics)
    if "; warning: " in text:
        return [(each.span.line, "warning", each.message) for each in unreachable_code(images)]
    assert not unreachable_code(images)
    words = defaultdict(list)
    for image in images.values():
        for each in image.placed:
            digits = -(-image.word_bits // 4)
            words[each.span.line] += [f"0x{word:0{digits}x}" for word in each.words]
    return sorted((line, "encodes", " ".join(each)) for line, each in words.items())


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_golden(path):
    text = path.read_text("utf-8")
    expected = [
        (number, *match.groups())
        for number, line in enumerate(text.splitlines(), 1)
        if (match := re.search(r"[;#] (encodes|warning|error): (.*)", line))
    ]
    assert expected
    assert outcome(path, text, python="no_python" not in path.name) == expected
