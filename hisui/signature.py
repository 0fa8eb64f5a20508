"""Signatures and argument types are plain data, so that they can be cached and pickled."""

from __future__ import annotations

import json
import keyword
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hisui.errors import ArgumentError
from vsoc.support.diagnostics import Span, did_you_mean

IMAGE_TYPES = (
    *("uint8", "int8", "uint16", "int16", "uint32", "int32", "int64"),
    *("float16", "float32", "float64"),
)
NUMBER_TYPES = {
    "int": "int32",
    "long": "int64",
    "float": "float32",
    "double": "float64",
    "bool": "bool",
    **{f"{sign}int{bits}": f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("u", "")},
}
SIZES_STREAM = -1
"""The last of a folded kernel's streams, which has the sizes of the volumes that it yields."""
MAX_RANK = 32
"""The most axes of an array, which every version of NumPy has too."""
RASTERS = ("image", "volume")
"""The types that are made of pixels."""
LISTS = {"list": "image", "volume list": "volume"}
"""The types of list, each with what a caller outside the program passes as its items."""
MAX_LIST = 256
BGR_CHANNELS = {3: (2, 1, 0), 4: (2, 1, 0, 3)}
"""By the number of channels: where each lies in memory with order="bgr"."""
_LONGEST_STORED_LINE = 1000


def span_fields(span: Span) -> tuple[Any, ...]:
    """Return a span's fields for the cache, without a long line that each span would repeat."""
    text = span.text if len(span.text or "") <= _LONGEST_STORED_LINE else ""
    return span.file, span.line, span.column, span.width, text


class Parameter(NamedTuple):
    name: str
    type: str
    """The declared type, such as image or int."""
    span: Span
    is_const: bool = False
    """Whether its value is fixed while compiling."""
    default: Any = None
    """A number, or tuples of numbers, for a call from outside the program that leaves it out."""

    def __str__(self) -> str:
        text = f"({'const ' if self.is_const else ''}{self.type}){self.name}"
        default = json.dumps(self.default).replace("[", "{").replace("]", "}")
        return text if self.default is None else f"{text} = {default}"

    def default_argument(self) -> Any:
        """Return the default. An array or a pixel has the type that it has as a literal."""
        if not isinstance(self.default, tuple):
            return self.default
        wide = np.array(self.default)
        with np.errstate(over="ignore"):
            narrow = wide.astype(np.float32 if wide.dtype.kind == "f" else np.int32)
        return narrow if np.array_equal(narrow, wide, equal_nan=True) else wide


def has_streams(parameters: Iterable[Parameter]) -> bool:
    return any(each.type == "stream" for each in parameters)


def python_name(name: str, others: Collection[str], reserved: Collection[str] = ()) -> str:
    """Return a parameter's name as Python can spell it, such as `in_` for `in`."""
    spelling = name
    while keyword.iskeyword(spelling) or spelling in (reserved if spelling == name else others):
        spelling += "_"
    return spelling


class Signature(NamedTuple):
    """A function's header."""

    name: str
    inputs: tuple[Parameter, ...]
    outputs: tuple[Parameter, ...]
    comment: str = ""
    """What stands above it in the source."""

    def __str__(self) -> str:
        inputs, outputs = (", ".join(map(str, side)) for side in (self.inputs, self.outputs))
        return f"{inputs} > {self.name} > {outputs}"

    @property
    def keywords(self) -> list[str]:
        """The inputs' names in a call from Python, where `out=` has a meaning of its own."""
        names = [each.name for each in self.inputs]
        return [python_name(each, names, reserved=("out",)) for each in names]

    def with_defaults(self, arguments: Sequence[Any]) -> Sequence[Any]:
        """Return an argument for each input. Refuses a call with too few or too many."""
        if len(arguments) == len(self.inputs):
            return arguments
        rest = self.inputs[len(arguments) :]
        if not rest or rest[0].default is None:
            names = ", ".join(each.name for each in self.inputs)
            least, most = sum(each.default is None for each in self.inputs), len(self.inputs)
            counts = f"{least} to {most}" if least < most else most
            problem = f"{self.name} takes {counts} argument(s) ({names}), not {len(arguments)}"
            span = next((each.span for each in self.inputs + self.outputs), None)
            raise ArgumentError(problem, span)
        return (*arguments, *(each.default_argument() for each in rest))

    def in_order(self, arguments: Sequence[Any], named: Mapping[str, Any]) -> tuple[Any, ...]:
        """Put the arguments that are given by name after the others. Raises ArgumentError."""
        names = [each.name for each in self.inputs]
        rest, spellings = (
            self.inputs[len(arguments) :],
            dict(zip(self.keywords, names, strict=True)),
        )
        named = {spellings.get(name, name): value for name, value in named.items()}
        for name in named:
            if name not in names:
                hint = did_you_mean(name, names) or f"it has {', '.join(names) or 'none'}"
                raise ArgumentError(f"{self.name} has no input '{name}'", hint=hint)
            if name in names[: len(arguments)]:
                raise ArgumentError(f"'{name}' is given twice, in order and by name")
        if missing := [each for each in rest if each.name not in named and each.default is None]:
            raise ArgumentError(f"'{missing[0].name}' is not given", missing[0].span)
        return (*arguments, *(named.get(each.name, each.default_argument()) for each in rest))


class Port(NamedTuple):
    """The type of an argument or a result. A kernel is compiled for a tuple of these."""

    kind: str
    """image, volume, array, pixel or number."""
    dtype: str
    channels: int = 1
    rank: int = 0
    """An array's dimensions."""
    border: str = "clamp"
    """An image's rule; a constant one has the number as text."""
    value: str = ""
    """The number or the nested lists of a const argument, as JSON."""
    is_border_set: bool = False
    """Whether an earlier step of a stream function has chosen the border."""
    is_untyped: bool = False
    """Whether such a step hands on a variable with no declared type. Then int64 is an `int`."""

    def __str__(self) -> str:
        if self.kind == "number":
            return self.dtype
        shape = f"{self.rank}-D" if self.kind == "array" else f"{self.channels}-channel"
        border = "" if self.border == "clamp" else f" with the border {self.border}"
        return f"{shape} {self.dtype} {self.kind}{border}"

    @property
    def axes(self) -> int:
        """The axes of the buffer that holds it, without the channels."""
        return 3 if self.kind == "volume" else max(self.rank, 2)

    def native(self) -> tuple[str, int, int]:
        """Return what the extension takes: the dtype, NumPy's dimensions and the channels."""
        if self.kind in RASTERS:
            return self.dtype, self.axes if self.channels == 1 else self.axes + 1, self.channels
        return self.dtype, 1 if self.kind == "pixel" else self.rank, 1
