"""A linked program can be written in each of these formats."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import groupby

from vsoc.asm.link.image import Image, Placed
from vsoc.asm.output.drawing import to_dot, to_svg
from vsoc.asm.parse.syntax import AssemblyError
from vsoc.support.arithmetic import ceil_div

_VERSION = 1  # of the formats that are our own


def files(images: Mapping[str, Image], formats: Iterable[str], stem: str) -> dict[str, bytes]:
    """Return the contents of the files by name.

    A drawing shows all processors, and is called `stem`; the other formats have a file for each.
    """
    written = {}
    for name in formats:
        if name in _DRAWINGS:
            written[f"{stem}.{name}"] = _DRAWINGS[name](images)
        else:
            suffix, write = _WRITERS[name]
            written |= {f"{each.spelling}.{suffix}": write(each) for each in images.values()}
    return written


def _text(lines: Iterable[str]) -> bytes:
    return "".join(f"{line.rstrip()}\n" for line in lines).encode(errors="backslashreplace")


def _hex(image: Image, word: int) -> str:
    return f"{word:0{ceil_div(image.word_bits, 4)}x}"


def _rows(words: list[int] | tuple[int, ...], width: int) -> Iterator[list[int]]:
    return (list(words[start : start + width]) for start in range(0, len(words), width))


def _intel_hex(image: Image) -> bytes:
    import bincopy

    if image.end * image.word_bytes > 1 << 32:
        problem = "Intel HEX has no byte addresses beyond 32 bits"
        raise AssemblyError(problem, image.placed[-1].span, hint="use the format memh")
    file = bincopy.BinFile()
    for address, words in image.segments():
        file.add_binary(image.bytes_of(words), address * image.word_bytes)
    return str(file.as_ihex(16)).encode()


def _readmemh(image: Image) -> bytes:
    lines = []
    for address, words in image.segments():
        lines += [f"@{address:x}", *(_hex(image, word) for word in words)]
    return _text(lines)


def _c_array(image: Image) -> bytes:
    name = "".join(c if c.isascii() else f"_u{ord(c):x}_" for c in image.spelling)
    bits = next((bits for bits in (8, 16, 32, 64) if image.word_bits <= bits), None)
    items = image.words if bits else list(image.to_bytes())
    digits = (bits or 8) // 4
    rows = _rows(items, 24 // digits)
    return _text(
        [
            f"/* {len(image.words)} words of {image.word_bits} bits"
            + ("" if bits else f", each in {image.word_bytes} bytes")
            + f", from address {image.origin:#x}. */",
            "#include <stdint.h>",
            "",
            f"static const uint{bits or 8}_t {name}_program[{len(items)}] = {{",
            *("    " + " ".join(f"0x{item:0{digits}x}," for item in row) for row in rows),
            "};",
        ]
    )


def _listing(image: Image) -> bytes:
    per_row = max(1, 25 // (len(_hex(image, 0)) + 1))
    width = per_row * (len(_hex(image, 0)) + 1)
    digits = max(4, len(f"{image.end - 1:x}"))
    labels = sorted(image.labels, key=lambda label: label[1])[::-1]
    lines = [f"; vsoc listing {_VERSION}: {image.spelling}, words of {image.word_bits} bits"]
    origin = None
    for address, words, first in _statements(image):
        while labels and labels[-1][1] <= address:
            name, at = labels.pop()
            lines.append(f"{at:0{digits}x}  {'':{width}}[{name}]")
        if first.span not in (first.source, origin):
            origin = first.span
            lines.append(_one_line(f"; {origin}  {origin.source_line().strip()}"))
        text = _one_line(f"  {first.text:<39} ; {first.source.file}:{first.source.line}")
        for row in _rows(words, per_row):
            code = " ".join(_hex(image, word) for word in row)
            lines.append(f"{address:0{digits}x}  {code:<{width}}{text}")
            address, text = address + len(row), ""
    lines += [f"{at:0{digits}x}  {'':{width}}[{name}]" for name, at in reversed(labels)]
    return _text(lines)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x85\u2028\u2029]", " ", text)


def _statements(image: Image) -> Iterator[tuple[int, list[int], Placed]]:
    """Yield the address, the words and the first node of each run that one statement made."""
    leaders = {address for _, address in image.labels}
    for _, (first, *nodes) in groupby(image.placed, lambda each: (each.source, each.span)):
        words = list(first.words)
        for each in nodes:
            if each.address != first.address + len(words) or each.address in leaders:
                yield first.address, words, first
                first, words = each, []
            words += each.words
        yield first.address, words, first


def _symbols(image: Image) -> bytes:
    labels = sorted(image.labels, key=lambda label: label[1])
    constants = sorted(image.symbols.items() - set(labels))
    return _text(
        [
            f"; vsoc symbols {_VERSION}: {image.spelling}",
            *(f"label {name} {address:#x}" for name, address in labels),
            *(f"const {name} {value:#x}" for name, value in constants),
        ]
    )


def _source_map(image: Image) -> bytes:
    entries = []
    for address, words, first in _statements(image):
        entry = {"address": address, "words": len(words), "section": first.section}
        entry |= {"file": first.source.file, "line": first.source.line}
        entry["column"] = first.source.column
        if first.span != first.source:
            entry["origin"] = {"file": first.span.file, "line": first.span.line}
        if first.attributes:
            entry["attributes"] = {name: value for name, value, _ in first.attributes}
        entries.append(json.dumps(entry))
    head = {"format": "vsoc source map", "version": _VERSION}
    head |= {"namespace": image.spelling, "word_bits": image.word_bits}
    return _text([json.dumps(head)[:-1] + ', "statements": [', ",\n".join(entries), "]}"])


_WRITERS: dict[str, tuple[str, Callable[[Image], bytes]]] = {
    "bin": ("bin", Image.to_bytes),
    "hex": ("hex", _intel_hex),
    "memh": ("memh", _readmemh),
    "c": ("h", _c_array),
    "lst": ("lst", _listing),
    "sym": ("sym", _symbols),
    "map": ("map.json", _source_map),
}
_DRAWINGS = {"dot": to_dot, "svg": to_svg}
