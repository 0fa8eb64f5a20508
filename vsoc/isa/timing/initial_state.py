"""A run starts from the chip's sizes and clocks, and from the known words of data memory."""

from __future__ import annotations

import numbers
from collections.abc import Iterator, Mapping
from typing import Any

from vsoc.asm.link.image import ENTRY, Image
from vsoc.isa.host import NextRun
from vsoc.isa.table import ALIASES, ASIPS
from vsoc.isa.timing.model import Code
from vsoc.isa.timing.ranges import Range, exactly
from vsoc.isa.timing.traces import Job
from vsoc.support.diagnostics import Error, did_you_mean


def job_of(images: Mapping[str, Image], run: NextRun, settings: object) -> Job:
    """Decode a program, and fill its data memories with the host's words and the settings."""
    machine = run.machine
    if not isinstance(settings, Mapping | None):
        raise Error(f"settings must map names to integers, not be a {type(settings).__name__}")
    codes = {ASIPS.index(asip): Code(asip, image) for asip, image in images.items()}
    entries = {
        i: code.image.symbols[ENTRY] for i, code in codes.items() if ENTRY in code.image.symbols
    }
    if not entries:
        raise Error("the program has no entry", hint="an ASIP starts at its section [main:...]")
    memories: dict[int, dict[int, Range]] = {asip: {} for asip in codes}
    for asip, address, word in (*run.words, *_given_words(images, settings or {})):
        if not 0 <= address < machine.data_words:
            raise Error(
                f"the data memory of {asip} has {machine.data_words} words, so no address {address}"
            )
        memories[ASIPS.index(asip)][address] = exactly(word)
    return Job(dict(sorted(codes.items())), entries, memories, machine)


def _given_words(
    images: Mapping[str, Image], settings: Mapping[Any, Any]
) -> Iterator[tuple[str, int, int]]:
    """Yield the ASIP, the address and the value of each word that the settings give."""
    for name, value in settings.items():
        if not isinstance(name, str | numbers.Integral):
            raise Error(
                f"a setting goes by a name or an address, not by a {type(name).__name__}",
                hint="call chip.write(parameter, value), and pass the chip or its skeleton",
            )
        if not isinstance(value, numbers.Integral) or not -(1 << 15) <= int(value) < 1 << 16:
            raise Error(f"the setting '{name}' must be a 16-bit integer, not {value!r}")
        for asip, address in _addresses_of(str(name), images).items():
            yield asip, address, int(value)


def _addresses_of(setting: str, images: Mapping[str, Image]) -> dict[str, int]:
    """Return a setting's address in each ASIP that has it, or with `:asip` in that one."""
    name, _, only = setting.partition(":")
    constants = {
        asip: dict(image.symbols.items() - set(image.labels))
        for asip, image in images.items()
        if ALIASES.get(only, only) in ("", asip)
    }
    if constants and name.isascii() and name.isdigit():
        return dict.fromkeys(constants, int(name))
    found = {asip: known[name] for asip, known in constants.items() if name in known}
    if not found:
        names = sorted({each for known in constants.values() for each in known})
        hint = did_you_mean(name, names) or f"its constants are: {', '.join(names[:20]) or 'none'}"
        raise Error(f"the program has no setting '{setting}'", hint=hint)
    return found
