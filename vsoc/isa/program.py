"""Assembling for our chip."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from vsoc.asm.assembler import Assembler, Options
from vsoc.asm.link import ENTRY, Image, link
from vsoc.asm.syntax import AssemblyError
from vsoc.isa.table import ALIASES, ASIPS, WORD_BITS, table

_LIBRARIES = Path(__file__).with_name("libraries")


@dataclass(frozen=True, repr=False)
class Program:
    """Machine code for up to three ASIPs, ready for `VSoC.program`."""

    source: str
    """The assembler text that it was made from."""
    _images: dict[str, Image]
    _instruction_set: int = field(default_factory=lambda: table().hash)
    _made_for: object = None
    """What a skeleton recognises its own program by."""

    def __repr__(self) -> str:
        sizes = ", ".join(f"{asip} {len(image.words)}" for asip, image in self._images.items())
        return f"<Program, in words: {sizes or 'none'}>"

    def _entries(self) -> dict[str, int]:
        return {
            asip: image.symbols[ENTRY]
            for asip, image in self._images.items()
            if ENTRY in image.symbols
        }

    def _check_fits(self, capacity: int) -> None:
        for asip, image in self._images.items():
            if len(image.words) > capacity:
                spans = [*image.spans[capacity:], *reversed(image.spans[:capacity])]
                raise AssemblyError(
                    f"the program memory of {asip} is full: the program has {len(image.words)} "
                    f"words, and {capacity} fit",
                    next(filter(None, spans), None),
                    hint="use loops or functions for repeated code, or raise "
                    "ChipConfig.program_words",
                )


def new_assembler() -> Assembler:
    return Assembler(Options(shipped=[_LIBRARIES], names={name: name for name in ASIPS} | ALIASES, only_these_names=True))


def assemble(source: str, *, file: str = "<assembler>") -> Program:
    """Assemble a text with sections for `matrix`, `simd` and `readout`.

    `file` is its name in error messages, and the place beside which `.import` looks first. Python
    in the text runs with your rights. Raises vsoc.Error.
    """
    if not isinstance(source, str):
        raise AssemblyError(f"assemble() takes the source as text, not {type(source).__name__}")
    assembler = new_assembler()
    assembler.read(source, file)
    images = link(assembler.namespaces.values())
    for asip, image in images.items():
        if image.words and image.word_bits != WORD_BITS:
            raise AssemblyError(
                f"the words of {asip} have {WORD_BITS} bits, not {image.word_bits}",
                next(filter(None, image.spans), None),
                hint=f'start with [:{image.spelling}] .import "asip_{asip}"',
            )
    return Program(source, {asip: image for asip, image in images.items() if image.words})
