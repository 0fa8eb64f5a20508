"""SMIL's calling convention, once for all functions.

A function has one or more forms, and a form's annotations say what it takes. A call picks the form,
checks types, sizes and constants, and hands plain arrays to it. An output that needs another size
gets it only when the form has succeeded.
"""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from smil2freia import _core
from smil2freia.ops.arrays import Pixels, pixel_value, require_one_size, require_one_type
from smil2freia.ops.shapes import MAX_SIZE, Shape
from smil2freia.ops.status import (
    RES_OK,
    ArgumentError,
    Failure,
    MemoryFailure,
    RangeError,
    whole_number,
)
from smil2freia.smil._elements import CompStrElt, CompStrEltList, StrElt, getDefaultSE
from smil2freia.smil._image import Image
from smil2freia.smil._status import report
from vsoc.support.properties import cached_property

# The images and values of a call have one pixel type, but those marked 2 may share another.
In: TypeAlias = Pixels
In2: TypeAlias = Pixels
Out: TypeAlias = Pixels  # takes the size of the inputs
Out2: TypeAlias = Pixels
Canvas: TypeAlias = Pixels  # keeps its size, and the pixels that are not written
Canvas2: TypeAlias = Pixels
Value: TypeAlias = int
Value2: TypeAlias = int
Operand: TypeAlias = Pixels | int
Operand2: TypeAlias = Pixels | int
Count: TypeAlias = int
SE: TypeAlias = Shape
SEOrSize: TypeAlias = Shape  # a number is the default element at that size
Pairs: TypeAlias = list[tuple[Shape, Shape]]
Weights: TypeAlias = Sequence[float]
Table: TypeAlias = Mapping[int, int]
FileName: TypeAlias = str
Status: TypeAlias = int

DEFAULT_SE: Any = object()
TOP: Any = object()  # the greatest value of the pixel type


class Blobs(dict[int, int]):
    """The area of each label, and the labels as they were."""

    labels: Pixels


def _shape(element: StrElt | int) -> Shape:
    shape = (element if isinstance(element, StrElt) else getDefaultSE()(element))._shape
    if not shape.points:
        raise Failure("the structuring element is empty")
    return shape


def _weights(values: Sequence[float]) -> list[float]:
    if not all(isinstance(each, _REALS) for each in values):
        raise ArgumentError("a kernel's weights must be numbers")
    return [float(each) for each in values]


_INTEGERS = (int, np.integer)
_REALS = (*_INTEGERS, float, np.floating)


class Kind(NamedTuple):
    types: tuple[type, ...]
    convert: Callable[[Any], Any] | None = None


KINDS = {
    "In": Kind((Image,)),
    "Out": Kind((Image,)),
    "Canvas": Kind((Image,)),
    "Value": Kind(_INTEGERS),
    "Operand": Kind((Image, *_INTEGERS)),
    "Image": Kind((Image,), lambda image: image),
    "Blobs": Kind((Blobs,), lambda blobs: blobs),
    "int": Kind(_INTEGERS, lambda value: whole_number(value, -(2**31), 2**31 - 1, "a number")),
    "Count": Kind(_INTEGERS, lambda value: whole_number(value, 0, MAX_SIZE, "a count or size")),
    "float": Kind(_REALS, float),
    "bool": Kind((bool, np.bool_), bool),
    "str": Kind((str,), str),
    "FileName": Kind((str, os.PathLike), os.fspath),
    "SE": Kind((StrElt,), _shape),
    "SEOrSize": Kind((StrElt, *_INTEGERS), _shape),
    "Pairs": Kind(
        (CompStrElt, CompStrEltList, list, tuple),
        lambda pairs: [(_shape(each.fgSE), _shape(each.bgSE)) for each in CompStrEltList(pairs)],
    ),
    "Weights": Kind((list, tuple, np.ndarray), _weights),
    "Table": Kind((Mapping,), dict),
}


class Parameter(NamedTuple):
    name: str
    kind: str
    group: int  # of pixel types
    default: Any


@dataclass
class Form:
    run: Callable[..., Any]

    @cached_property
    def parameters(self) -> list[Parameter]:
        return [
            Parameter(
                name, each.annotation.rstrip("2"), each.annotation.endswith("2"), each.default
            )
            for name, each in inspect.signature(self.run).parameters.items()
        ]

    @cached_property
    def required(self) -> int:
        return sum(each.default is inspect.Parameter.empty for each in self.parameters)

    @cached_property
    def types(self) -> list[tuple[type, ...]]:
        return [KINDS[each.kind].types for each in self.parameters]

    @cached_property
    def returns_status(self) -> bool:
        """Whether a failure is a code. A measure or a new image has no room for one."""
        has_output = any(each.kind == "Out" for each in self.parameters)
        return has_output or self.run.__annotations__["return"] in ("None", "Status")

    def accepts(self, arguments: Sequence[Any]) -> bool:
        fits = self.required <= len(arguments) <= len(self.types)
        return fits and all(map(isinstance, arguments, self.types))

    def usage(self, name: str) -> str:
        names = [each.name for each in self.parameters]
        optional = "".join(f"[, {each}]" for each in names[self.required :])
        return f"{name}({', '.join(names[: self.required])}{optional})"

    def call(self, arguments: Sequence[Any]) -> Any:
        models: dict[int, Pixels] = {}
        names: dict[int, str] = {}
        for parameter, argument in zip(self.parameters, arguments, strict=False):
            if isinstance(argument, Image) and parameter.kind != "Image":
                model = models.setdefault(parameter.group, argument._array)
                first = names.setdefault(parameter.group, parameter.name)
                if model.itemsize != argument._array.itemsize:
                    require_one_type(model, argument._array, f"`{first}`", f"`{parameter.name}`")

        values, inputs, outputs = [], [], []
        for index, (_, kind, group, default) in enumerate(self.parameters):
            value = arguments[index] if index < len(arguments) else default
            if convert := KINDS[kind].convert:
                value = convert(getDefaultSE() if value is DEFAULT_SE else value)
            elif kind == "Out":
                outputs.append(index)
            elif isinstance(value, Image):
                value = value._pixels
                if kind != "Canvas":
                    inputs.append(value)
            elif value is TOP:
                value = 256 ** models[group].itemsize - 1
            else:
                value = pixel_value(value, models[group])
            values.append(value)
        require_one_size(inputs)

        for index in outputs:
            pixels, (height, width) = arguments[index]._array, inputs[0].shape
            is_ready = pixels.shape == (height, width)
            values[index] = pixels if is_ready else _core.new_pixels(height, width, pixels.dtype)
        result = self.run(*values)
        for index in outputs:
            arguments[index]._array, arguments[index]._is_blank = values[index], False
            arguments[index]._take_white(next(e for e in arguments if isinstance(e, Image)))
        return RES_OK if result is None else result


class Function:
    """A function of SMIL. As a decorator, it makes one from its first form."""

    def __init__(self, run: Callable[..., Any], name: str | None = None, doc: str = "") -> None:
        self.__name__ = self.__qualname__ = name or run.__name__
        self.__module__ = "smil2freia.smil"
        self.__doc__ = doc or run.__doc__
        self._forms = [Form(run)]

    def _form(self, run: Callable[..., Any]) -> Callable[..., Any]:
        self._forms.append(Form(run))
        return run

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        name = self.__name__
        if keywords:
            raise ArgumentError(f"{name} takes no keyword arguments", hint=self._usage())
        refusal: ArgumentError | None = None
        for form in self._forms:
            if not form.accepts(arguments):
                continue
            try:
                return form.call(arguments)
            except RangeError as error:  # another form may take a wider number
                refusal = refusal or RangeError(f"{name}: {error}")
            except ArgumentError as error:
                cause = error.diagnostics[0]
                raise ArgumentError(f"{name}: {cause.message}", hint=cause.hint) from None
            except (Failure, _core.Invalid) as error:
                if not form.returns_status:
                    raise Failure(f"{name}: {error}") from None
                return report(name, error)
            except _core.Overflow as error:
                raise Failure(f"{name}: {error}") from None
            except MemoryError:
                if not form.returns_status:
                    raise
                return report(name, MemoryFailure("there is not enough memory"))
        given = ", ".join(type(each).__name__ for each in arguments)
        raise refusal or ArgumentError(f"{name} cannot take ({given})", hint=self._usage())

    def _usage(self) -> str:
        return "call it as " + " or ".join(form.usage(self.__name__) for form in self._forms)

    def __repr__(self) -> str:
        return f"<SMIL function {' or '.join(form.usage(self.__name__) for form in self._forms)}>"

    def __reduce__(self) -> str:
        return self.__name__
