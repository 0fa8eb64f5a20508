"""In a library skeleton, `pe.emit` and `readout.send` can mix, so they put records on PARDOUT.

simd posts a header and a row number to readout for each latched row. readout sends the header and
the row, and then the whole row as a burst, or the number of hits and a (column, word) for each.
A program that only sends integers of one width sends them bare, with no headers.
"""

from __future__ import annotations

from vsoc.translate.types import I8, I16, U8, U16, Type

# A header is tag << 8 | kind | flags.
WIDE, SIGNED, WHOLE_ROW = 1, 2, 4
KIND = 0x70
END, EMITTED, ROW, INTEGER = 0x00, 0x10, 0x20, 0x30
"""END and ROW, a row for the slot of that name, go only from simd to readout."""

_TYPES = {0: U8, WIDE: U16, SIGNED: I8, WIDE | SIGNED: I16}


def emitted(kind: Type, tag: int) -> int:
    """Return the header of a row of values of this type."""
    return tag << 8 | EMITTED | (WIDE if kind.bytes == 2 else 0) | (SIGNED if kind.signed else 0)


def emitted_type(header: int) -> Type:
    return _TYPES[header & (WIDE | SIGNED)]
