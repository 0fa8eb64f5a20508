"""An executable is linked machine code, as the driver and the debugging tools see it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from vsoc.asm.link.image import ENTRY, Image
from vsoc.asm.parse.syntax import AssemblyError
from vsoc.isa.table import table
from vsoc.support.diagnostics import Diagnostic, Span


@dataclass(frozen=True)
class Executable:
    """This is the content of a public `Program`."""

    images: dict[str, Image]
    """Each ASIP that has code has an image here."""
    instruction_set: int = field(default_factory=lambda: table().hash)
    manifest: object = None
    """A translated program has a `runtime.Manifest`, which this package does not look into."""
    motion_notes: tuple[Diagnostic, ...] = ()
    """They say what code motion did, or why it did nothing."""

    def words(self, asip: str) -> Sequence[int]:
        return self.images[asip].words if asip in self.images else ()

    def spans(self, asip: str) -> Sequence[Span | None]:
        return self.images[asip].spans if asip in self.images else ()

    def entries(self) -> dict[str, int]:
        return {
            asip: image.symbols[ENTRY]
            for asip, image in self.images.items()
            if ENTRY in image.symbols
        }

    def check_fits(self, capacity: int) -> None:
        for asip, image in self.images.items():
            if image.end > capacity:
                own = [each for each in image.placed if not each.from_library]
                beyond = [each for each in own if each.end > capacity] or own[-1:]
                raise AssemblyError(
                    f"the program memory of {asip} is full: the program has {image.end} "
                    f"words, and {capacity} fit",
                    beyond[0].span if beyond else None,
                    hint="use loops or functions for repeated code, or raise "
                    "ChipConfig.program_words",
                )
