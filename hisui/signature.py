"""What is known about a value when a function is compiled, in a form that can be stored."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from vsoc.support.diagnostics import Span

IMAGE_TYPES = ("uint8", "uint16", "int16", "int32", "int64", "float32", "float64")
NUMBER_TYPES = {
    "int": "int32",
    "long": "int64",
    "float": "float32",
    "double": "float64",
    "bool": "bool",
}
_LONGEST_STORED_LINE = 1000


def stored(span: Span) -> tuple[Any, ...]:
    """Without a long line, of which each span on it would keep a copy."""
    text = span.text if len(span.text or "") <= _LONGEST_STORED_LINE else ""
    return span.file, span.line, span.column, span.width, text


class Parameter(NamedTuple):
    name: str
    type: str
    """As it is declared."""
    span: Span


def has_streams(parameters: Iterable[Parameter]) -> bool:
    return any(each.type == "stream" for each in parameters)


class Port(NamedTuple):
    kind: str
    """image, array, pixel or number."""
    dtype: str
    channels: int = 1
    rank: int = 0
    """An array's dimensions."""
    border: str = "clamp"
    """An image's rule; a constant one has the number as text."""

    def __str__(self) -> str:
        if self.kind == "number":
            return self.dtype
        shape = f"{self.rank}-D" if self.kind == "array" else f"{self.channels}-channel"
        border = "" if self.border == "clamp" else f" with the border {self.border}"
        return f"{shape} {self.dtype} {self.kind}{border}"

    def native(self) -> tuple[str, int, int]:
        """As the extension takes it: dtype, NumPy's dimensions, channels."""
        if self.kind == "image":
            return self.dtype, 2 if self.channels == 1 else 3, self.channels
        return self.dtype, 1 if self.kind == "pixel" else self.rank, 1
