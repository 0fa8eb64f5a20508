"""The source map leads between a program's addresses and the lines and labels that its author
knows."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import singledispatch
from pathlib import PurePath
from types import CodeType

from vsoc.asm.link.image import Image
from vsoc.debug.errors import DebugError
from vsoc.isa.executable import Executable
from vsoc.isa.table import ALIASES, ASIPS
from vsoc.support.diagnostics import Span, did_you_mean

Addresses = dict[str, set[int]]
"""Addresses in program memory, by ASIP."""

_OPTIMISED = "the optimiser may have removed it: try convert_and_asm(..., optimize=False)"


@dataclass(frozen=True)
class Line:
    file: str
    """The file or, for a routine of the assembler's library, its name in angle brackets."""
    number: int
    source: str

    def __str__(self) -> str:
        return PurePath(self.file).name + (f":{self.number}" if self.number else "")


def asip_named(name: object) -> str:
    if isinstance(name, str) and ALIASES.get(name, name) in ASIPS:
        return ALIASES.get(name, name)
    raise DebugError(f"there is no ASIP {name!r}; there are {', '.join(ASIPS)}")


def span_at(program: Executable, asip: str, address: int) -> Span | None:
    spans = program.spans(asip)
    return spans[address] if address < len(spans) else None


def word_at(program: Executable, asip: str, address: int) -> int:
    words = program.words(asip)
    return words[address] if address < len(words) else 0


def line_at(program: Executable, asip: str, address: int) -> Line:
    if span := span_at(program, asip, address):
        return Line(span.file, span.line, span.source_line().strip())
    placed = program.images[asip].placed if asip in program.images else ()
    sections = (each.section for each in placed if each.address <= address < each.end)
    return Line(f"<{next(sections, 'no code')}>", 0, "")


def other_lines(program: Executable, asip: str, address: int) -> set[int]:
    """Return the addresses of all lines but the one at this address."""
    own = _key(span_at(program, asip, address))
    spans = program.spans(asip)
    return {other for other, span in enumerate(spans) if span and _key(span) != own}


@singledispatch
def breakpoint_target(place: object) -> object:
    """Return what a breakpoint on an object is in. The library registers its elements here."""
    return place


def breakpoint_addresses(program: Executable, place: object, line: int | None) -> Addresses:
    """Return where control enters a function, a library element, a line or a label."""
    place = breakpoint_target(place)
    if callable(place) and not hasattr(place, "__code__") and not isinstance(place, type):
        place = place.__call__  # an object whose `__call__` is assigned
    if isinstance(code := getattr(place, "__code__", None), CodeType):
        if line is None:
            return _function(program, code)
        place = code.co_filename
    if not isinstance(place, str | os.PathLike):
        raise DebugError(
            f"a breakpoint is at a function, at 'file:line' or at a label, not at {place!r}"
        )
    name = os.fspath(place)
    head, _, tail = name.rpartition(":")
    if line is None and tail.isascii() and tail.isdigit():
        name, line = head, int(tail)
    return _label(program, name) if line is None else _line(program, name, line)


def _key(span: Span | None) -> tuple[str, int] | None:
    return (span.file, span.line) if span else None


def _lines(program: Executable) -> set[tuple[str, int]]:
    return {(a.file, a.line) for image in program.images.values() for a in image.spans if a}


def _function(program: Executable, code: CodeType) -> Addresses:
    """Return the entries of the first line of a function that has code on the chip."""
    last = max(number or 0 for *_, number in code.co_lines())
    own = range(code.co_firstlineno, last + 1)
    found = [n for file, n in _lines(program) if file == code.co_filename and n in own]
    if not found:
        raise DebugError(
            f"the chip's program has no code of {code.co_qualname.rpartition('>.')[2]}()",
            Span(inspect.getfile(code), code.co_firstlineno),
            hint=f"is it in a slot, or called from one? If so, {_OPTIMISED}",
        )
    return _line(program, code.co_filename, min(found))


def _line(program: Executable, name: str, number: int) -> Addresses:
    """Return the entries of a line, in the file that a path or its last parts name."""
    lines, parts = _lines(program), PurePath(name).parts
    files = {file for file, _ in lines}
    named = {name} & files or {
        file
        for file in files
        if PurePath(file).parts[-len(parts) :] == parts
        or os.path.realpath(file) == os.path.realpath(name)
    }
    if len(named) != 1:
        names = ", ".join(sorted(named or {PurePath(file).name for file in files}))
        problem = f"'{name}' may be any of" if named else f"no code comes from '{name}', only from"
        raise DebugError(f"{problem} {names}")
    (file,) = named
    if (file, number) not in lines:
        near = sorted((n for each, n in lines if each == file), key=lambda n: abs(n - number))
        raise DebugError(
            f"line {number} of '{name}' has no code on the chip; the nearest that has is {near[0]}",
            hint=f"if it should have, {_OPTIMISED}",
        )
    return {asip: set(_entries(image, (file, number))) for asip, image in program.images.items()}


def _entries(image: Image, line: tuple[str, int]) -> Iterator[int]:
    """Yield the addresses at which control enters a line.

    A line may be in several pieces, and a jump may lead into the middle of one.
    """
    keys = [_key(span) for span in image.spans]
    others = (each for each in image.placed if keys[each.address] != line)
    targets = {target for each in others for target in each.flow.targets}
    for address, key in enumerate(keys):
        if key == line and (address == 0 or keys[address - 1] != line or address in targets):
            yield address


def _label(program: Executable, text: str) -> Addresses:
    """Return the addresses of a label, in the one ASIP of `label:asip`, or else in all."""
    name, colon, only = text.partition(":")
    found: Addresses = {}
    known = set()
    for asip in [asip_named(only)] if colon else ASIPS:
        for label, address in program.images[asip].labels if asip in program.images else ():
            known.add(short := label.rpartition(".")[2])
            if name in (label, short):
                found.setdefault(asip, set()).add(address)
    if not found:
        public = sorted(each for each in known if not each.startswith("_"))
        raise DebugError(
            f"the chip's program has no label '{text}'",
            hint=did_you_mean(name, public) or f"it has {', '.join(public[:20]) or 'none'}",
        )
    return found
