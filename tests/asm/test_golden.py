"""Each file in golden/ says what a line must give: `; encodes: 0x..` or `; error: ...`."""

import re
from collections import defaultdict
from pathlib import Path

import pytest

from vsoc import Error
from vsoc.asm.assembler import Assembler
from vsoc.asm.link import link
from vsoc.isa.program import new_assembler

FILES = sorted((Path(__file__).parent / "golden").glob("*.asm"))


def outcome(path):
    """What each line gave. Only files whose name starts with chip_ know of our chip."""
    assembler = new_assembler() if path.name.startswith("chip_") else Assembler()
    try:
        assembler.read(path.read_text(), str(path))
        images = link(assembler.namespaces.values())
    except Error as error:
        return sorted((each.span.line, "error", each.message) for each in error.diagnostics)
    words = defaultdict(list)
    for image in images.values():
        for word, span in zip(image.words, image.spans, strict=True):
            if span:
                words[span.line].append(f"0x{word:0{image.word_bits // 4}x}")
    return sorted((line, "encodes", " ".join(each)) for line, each in words.items())


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_golden(path):
    expected = [
        (number, *match.groups())
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (match := re.search(r"[;#] (encodes|error): (.*)", line))
    ]
    assert expected
    assert outcome(path) == expected
