"""Assembler source, on to every output format, the disassembler, timing and an exported library."""

import re

from generators.random_assembler import mos6502, rv32i
from helpers import ROOT
from oracles.assembled import EXAMPLES, assembler_in, check_images, check_refusal, confined

from vsoc import Error
from vsoc.asm.libraries import vlib
from vsoc.support.files import read_text

PACKAGES = ["vsoc.asm", "vsoc.isa"]

_FILES = {"part.inc": "[own] .word own & 255", "table.bin": "\x01\x02\x03\x04"}
_WAITS = """[:matrix] .import "asip_matrix"
[:simd] .import "asip_simd"
[:readout] .import "asip_readout"
[main:matrix] { push 0\n push 2\n push 3\n row.expose.for\n row.wait\n push 7\n post simd
  push far:readout\n start readout\n wait 9\n sync simd\n ret }
[main:simd] { fetch matrix\n loop { pe.any\n jz on\n leave\n [on] }\n sync matrix\n nop\n ret }
[far:readout] { push 0\n push 8\n out.bytes\n load 0\n call int_mul\n out\n halt }
"""


def seeds():
    texts = [path.read_text("utf-8") for path in sorted(ROOT.glob("tests/vsoc/asm/golden/*.asm"))]
    texts = [re.sub(r" *[;#] (encodes|warning|error): .*", "", text) for text in texts]
    for page in sorted(ROOT.glob("docs/assembler*.md")):
        blocks = re.findall(r"^```asm.*?\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)
        blocks = [each for each in blocks if "<?python" not in each]
        texts += [*blocks, "".join(blocks).replace('.import "wren"', "{}").replace("cpu", "wren")]
    for generate in rv32i, mos6502:
        lines = generate(0, 0)[0].splitlines()
        for start in range(2, 100, 12):
            body = (re.sub(r"(?<!\[)\bl\d+", "main", line) for line in lines[start : start + 12])
            texts.append("\n".join([*lines[:2], *body, "}"]))
    texts += [(EXAMPLES / "two_processors.asm").read_text("utf-8"), _WAITS]
    texts.append('[main:a] { .include "part.inc"\n .incbin "table.bin" }')
    return [text.encode() for text in texts]


def check(data, folder):
    for name, text in _FILES.items():
        (folder / name).write_text(text)
    path = folder / "fuzzed.asm"
    path.write_bytes(data)
    with confined(folder):
        try:
            text = read_text(path)
            assembler = assembler_in(folder)
            images = assembler.assemble(text, str(path))
        except Error as error:
            check_refusal(error)
            return
        check_images(assembler, images)
        if len(images) == 1:
            _check_export(text, path, *images.values())


def _check_export(text, path, image):
    """An import of the exported form gives what one of the source gives."""
    try:
        document = assembler_in(path.parent).export(text, str(path))
    except Error as error:
        check_refusal(error)
        return
    path.with_suffix(".vlib").write_bytes(vlib.to_bytes(document))
    uses = "".join(f".assert {name} + 1\n" for name, _ in image.labels if "." not in name)
    outcomes = []
    for suffix in "asm", "vlib":
        user = f'[:user] {{ .import "fuzzed.{suffix}"\n{uses}}}'
        try:
            outcomes.append(assembler_in(path.parent).assemble(user, "user")["user"].segments())
        except Error as error:
            check_refusal(error)
            outcomes.append(None)
    assert outcomes[0] == outcomes[1]
