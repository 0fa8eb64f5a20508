"""Exported libraries and binaries, and the use of those that are accepted.

The first byte says what the rest is. `F`: a whole library file. `J`: a library's JSON, which gets
the right checksum. `B`: a binary. Otherwise it picks a sound library, and each four bytes after it
change one value in that, so that the JSON stays well formed.
"""

import copy
import hashlib
import json
import struct
import tempfile
from functools import cache
from pathlib import Path

from generators.random_frames import Frame
from oracles.assembled import (
    assembler_in,
    check_images,
    check_refusal,
    check_timing,
    confined,
    reassembled,
)

from vsoc import Error
from vsoc.asm.libraries import vlib
from vsoc.isa.program import executable_of
from vsoc.isa.table import ASIPS

PACKAGES = ["vsoc.asm", "vsoc.isa"]

_LIBRARIES = [
    """[:lib] { .default STEP, 1\n .macro go to:u8 { .word 1, to\n .flow jump, to }
      .macro go to:u16 { .word 2\n .data 16, to } }
    [first:lib] { [again] .bits 0100 0000, STEP:u8\n .attribute hot, (1, 2) { go again }
      go second:lib\n go hook\n .word max(again, 3) & 255, (1, 2)\n .align 4\n .reserve 2 }
    [second:lib] { .loc "other.py", 7\n .assert first < 1 << 70\n .org 300\n .word 5 }
    [third:lib] { .incbin "table.bin"\n .include "part.inc" }""",
    """[:lib] .import "asip_base"
    [first:lib] { push 3\n .attribute turns, 3 { loop { call second } }\n ret }
    [second:lib] { push 2\n push hook + 1\n call int_mul\n drop 1\n ret }
    [third:lib] ret""",
    """[:lib] .import "mos6502"
    [first:lib] { lda #<second\n jeq second\n jsr hook }
    [second:lib] { ldx first, y\n rts }
    [third:lib] rts""",
]
_USER = """[:simd] .import "fuzzed.vlib"
[main:simd] { .embed first\n .embed second\n .assert first + third }
[hook:simd] {}"""
_ODD = [None, True, 0, -1, 1, 7, 300, 1 << 40, 1 << 70, -(1 << 70), 1.5, float("nan"), "", "x"]
_ODD += ["\ud800", "-1", "org", "asip_base.asm", [], [[]], [0], {}, {"x": 1}, ["dict"], ["at", 0]]
_ODD += [["<<", 1, ["int", "f" * 12]], ["<<", ["at", 1], 1 << 40], ["global", "cdfg"], ["list"]]


@cache
def _documents():
    """Their graphs are JSON within JSON, and are unpacked here."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "part.inc").write_text("[own] .word own & 255")
        (folder / "table.bin").write_bytes(b"\1\2")
        documents = [assembler_in(folder).export(text, "lib.asm") for text in _LIBRARIES]
    documents = json.loads(json.dumps(documents))
    for document in documents:
        for section in (
            each for source in document["sources"] for each in source["sections"] or ()
        ):
            if section[-1]:
                section[-1] = {"graph": json.loads(section[-1])}
    return documents


def seeds():
    documents = _documents()
    frame = executable_of(Frame(0).program).images
    return [
        *(bytes([index]) + bytes([1, index, 1, 9]) * n for index in range(3) for n in range(3)),
        *(b"J" + json.dumps(each, separators=(",", ":")).encode() for each in documents),
        b"F" + vlib.to_bytes(_packed(documents[2])),
        *(b"B" + bytes([ASIPS.index(asip)]) + frame[asip].to_bytes()[:160] for asip in frame),
    ]


def check(data, folder):
    kind, rest = data[:1], data[1:]
    with confined(folder):
        if kind == b"B":
            _check_binary(rest)
        elif data:
            (folder / "fuzzed.vlib").write_bytes(_library_file(kind, rest))
            try:
                assembler = assembler_in(folder)
                images = assembler.assemble(_USER, "user.asm")
            except Error as error:
                check_refusal(error)
                return
            check_images(assembler, images)


def _check_binary(data):
    if count := min(len(data[1:]) // 4, 200):
        words = struct.unpack_from(f"<{count}I", data, 1)
        check_timing(reassembled(words, ASIPS[data[0] % len(ASIPS)]))


def _library_file(kind, data):
    if kind == b"F":
        return data
    if kind != b"J":
        document = _edited(_documents()[kind[0] % len(_LIBRARIES)], data[:32])
        return vlib.to_bytes(_packed(document))
    try:
        return vlib.to_bytes(_packed(json.loads(data)))
    except (ValueError, RecursionError):
        return b"vsoc-library 1 %s\n%s" % (hashlib.sha256(data).hexdigest().encode(), data)


def _packed(value):
    if isinstance(value, dict):
        if "graph" in value:
            return json.dumps(value["graph"])
        return {key: _packed(each) for key, each in value.items()}
    return [*map(_packed, value)] if isinstance(value, list) else value


def _edited(document, edits):
    document = copy.deepcopy(document)
    for where, how, what in struct.iter_unpack(">HBB", edits[: len(edits) // 4 * 4]):
        places = [*_places(document)]
        parent, key = places[where % len(places)]
        match how % 4, parent[key]:
            case 0, _:
                del parent[key]
            case 1, int(number):
                parent[key] = number + (what ^ 128) - 128
            case 2, _:
                other, other_key = places[(where + how // 4 * 256 + what) % len(places)]
                parent[key] = copy.deepcopy(other[other_key])
            case _:
                parent[key] = copy.deepcopy(_ODD[what % len(_ODD)])
        if not document:
            break
    return document


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
