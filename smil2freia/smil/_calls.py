"""SMIL's calling convention, once for all functions of the Python API.

A call picks the operator's form, checks types, sizes and constants, and hands plain arrays to it.
An output that needs another size gets it only when the form has succeeded.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from smil2freia import _core
from smil2freia.ops.arrays import pixel_value, require_one_size, require_one_type, top
from smil2freia.ops.forms import DEFAULT_SE, TYPE_MAX, Form, Operator, Parameter, Role
from smil2freia.ops.shapes import MAX_SIZE, Shape
from smil2freia.ops.status import (
    RES_OK,
    ArgumentError,
    Failure,
    MemoryFailure,
    RangeError,
    whole_number,
)
from smil2freia.smil._elements import CompStrElt, CompStrEltList, StrElt, getDefaultSE, shape_of
from smil2freia.smil._engine import ENGINE, Deferred, computed, store
from smil2freia.smil._image import Image, buffer_of, pixels_of, set_pixels, wrap
from smil2freia.smil._status import report

_INTEGERS = (int, np.integer)
_REALS = (*_INTEGERS, float, np.floating)


def _element(given: Any) -> Shape:
    if not isinstance(given, StrElt):
        given = getDefaultSE() if given is DEFAULT_SE else getDefaultSE()(given)
    shape = shape_of(given)
    if not shape.points:
        raise Failure("the structuring element is empty")
    return shape


def _pairs(given: Any) -> list[tuple[Shape, Shape]]:
    return [(_element(each.fgSE), _element(each.bgSE)) for each in CompStrEltList(given)]


def _weights(given: Sequence[float]) -> list[float]:
    if not all(isinstance(each, _REALS) for each in given):
        raise ArgumentError("a kernel's weights must be numbers")
    return [float(each) for each in given]


def _unchanged(given: Any) -> Any:
    return given


class Conversion(NamedTuple):
    """What the Python API takes for a role. Images and pixel values have no `convert`."""

    types: tuple[type, ...]
    convert: Callable[[Any], Any] | None = None


CONVERSIONS = {
    Role.INPUT: Conversion((Image,)),
    Role.OUTPUT: Conversion((Image,)),
    Role.CANVAS: Conversion((Image,)),
    Role.VALUE: Conversion(_INTEGERS),
    Role.OPERAND: Conversion((Image, *_INTEGERS)),
    Role.HANDLE: Conversion((Image,), _unchanged),
    Role.INT: Conversion(_INTEGERS, lambda n: whole_number(n, -(2**31), 2**31 - 1, "a number")),
    Role.COUNT: Conversion(_INTEGERS, lambda n: whole_number(n, 0, MAX_SIZE, "a count or size")),
    Role.FLOAT: Conversion(_REALS, float),
    Role.BOOL: Conversion((bool, np.bool_), bool),
    Role.STR: Conversion((str,), str),
    Role.FILE_NAME: Conversion((str, os.PathLike), os.fspath),
    Role.ELEMENT: Conversion((StrElt,), _element),
    Role.ELEMENT_OR_SIZE: Conversion((StrElt, *_INTEGERS), _element),
    Role.PAIRS: Conversion((CompStrElt, CompStrEltList, list, tuple), _pairs),
    Role.WEIGHTS: Conversion((list, tuple, np.ndarray), _weights),
}


def conversion_of(parameter: Parameter) -> Conversion:
    if parameter.kind.role is Role.OBJECT:
        return Conversion((parameter.kind.accepts,), _unchanged)
    return CONVERSIONS[parameter.kind.role]


def _suits(form: Form, types: Sequence[type]) -> bool:
    wanted = [conversion_of(each).types for each in form.parameters]
    return form.required <= len(types) <= len(wanted) and all(map(issubclass, types, wanted))


class _Binding:
    """Binds arguments of certain classes to a form. All that these decide is worked out once."""

    def __init__(self, form: Form, types: Sequence[type]) -> None:
        self.form, self._out = form, form.out
        self._run = form.engine or partial(form.body, ENGINE)
        self._defaults = [each.default for each in form.parameters[len(types) :]]
        # The lists hold places of arguments. A model is the first image of a group of one type.
        self._images: list[tuple[int, bool, int]] = []  # whether it is read, and its model
        self._others: list[tuple[int, Callable[[Any], Any] | None, int]] = []
        self._inputs: list[int] = []
        self._outputs: list[int] = []
        kinds = [each.kind for each in form.parameters]
        images = [
            place
            for place, given in enumerate(types)
            if issubclass(given, Image) and kinds[place].role is not Role.HANDLE
        ]
        models = {kinds[place].group: place for place in reversed(images)}
        for place, (role, group, _) in enumerate(kinds):
            if place not in images:
                convert = conversion_of(form.parameters[place]).convert
                self._others.append((place, convert, models.get(group, 0)))
                continue
            self._images.append((place, role is not Role.OUTPUT, models[group]))
            if role is Role.OUTPUT:
                self._outputs.append(place)
            elif role is not Role.CANVAS:
                self._inputs.append(place)

    def call(self, arguments: Sequence[Any]) -> Any:
        values = [*arguments, *self._defaults]
        for place, is_read, model in self._images:
            pixels = pixels_of(values[place]) if is_read else buffer_of(values[place])
            values[place] = pixels
            if pixels.dtype is not values[model].dtype:
                names = (f"`{self.form.parameters[each].name}`" for each in (model, place))
                require_one_type(values[model], pixels, *names)
        for place, convert, model in self._others:
            if convert:
                values[place] = convert(values[place])
            elif values[place] is TYPE_MAX:
                values[place] = top(values[model])
            else:
                values[place] = pixel_value(values[place], values[model])
        inputs = self._inputs
        if len(inputs) > 1:
            require_one_size([values[place] for place in inputs])
        for place in self._outputs:
            shape = values[inputs[0]].shape
            if values[place].shape != shape:
                values[place] = _core.new_pixels(shape[0], shape[1], values[place].dtype)

        result = self._run(*values)
        if type(result) is Deferred or type(result) is np.ndarray:
            if self._out is None:
                return wrap(computed(result))
            store(values[self._out], result)
            result = None
        for place in self._outputs:
            set_pixels(arguments[place], values[place], arguments[inputs[0]])
        return RES_OK if result is None else result


class Function:
    """An operator as the Python API has it."""

    __test__ = False  # pytest would collect SMIL's `test` after `from smil import *`

    def __init__(self, operator: Operator) -> None:
        self.__name__ = self.__qualname__ = operator.name
        self.__module__ = "smil2freia.smil"
        self.__doc__ = operator.doc
        self._operator = operator
        self._bindings: dict[tuple[type, ...], list[_Binding]] = {}

    def _bind(self, types: tuple[type, ...]) -> list[_Binding]:
        """Return the forms that suit arguments of these classes, and remember them."""
        forms = [form for form in self._operator.forms if _suits(form, types)]
        if not forms:
            given = ", ".join(each.__name__ for each in types)
            message = f"{self.__name__} cannot take ({given})"
            raise ArgumentError(message, hint=self._operator.advice())
        return self._bindings.setdefault(types, [_Binding(form, types) for form in forms])

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        name = self.__name__
        if keywords:
            raise ArgumentError(f"{name} takes no keyword arguments", hint=self._operator.advice())
        types, refusals = tuple(map(type, arguments)), []
        for binding in self._bindings.get(types) or self._bind(types):
            try:
                return binding.call(arguments)
            except RangeError as error:  # another form may take a wider number
                refusals.append(RangeError(f"{name}: {error}"))
            except ArgumentError as error:
                cause = error.diagnostics[0]
                raise ArgumentError(f"{name}: {cause.message}", hint=cause.hint) from None
            except (Failure, _core.Invalid) as error:
                if not binding.form.returns_status:
                    raise Failure(f"{name}: {error}") from None
                return report(name, error)
            except _core.Overflow as error:
                raise Failure(f"{name}: {error}") from None
            except MemoryError:
                if not binding.form.returns_status:
                    raise
                return report(name, MemoryFailure("there is not enough memory"))
        raise refusals[0]

    def __repr__(self) -> str:
        return f"<SMIL function {self._operator.usage()}>"

    def __reduce__(self) -> str:
        return self.__name__
