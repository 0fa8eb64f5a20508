"""Translates a function of a running Python program, with its arguments and outer values."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

import numpy as np

from smil2freia import smil
from smil2freia.front import elements, functions, names
from smil2freia.front.context import Context, Refusal, Scope, Use
from smil2freia.front.definitions import ABSENT, definition_of, outer_value, own_signature, unjitted
from smil2freia.front.elements import Pairs
from smil2freia.front.functions import Closure
from smil2freia.front.numbers import fits
from smil2freia.front.script import run_reporting
from smil2freia.front.source import Definition, SourceError
from smil2freia.front.state import DEFAULT_ELEMENT
from smil2freia.front.values import (
    NONE,
    Element,
    Items,
    Maybe,
    Mixed,
    Picture,
    Ref,
    Scalar,
    Static,
    Traits,
    Value,
    describe,
    scalar,
)
from smil2freia.ir.scalars import Expr, Type, Var, const, is_constant
from smil2freia.ir.statements import Function, Program
from smil2freia.ops.shapes import MAX_SIZE
from smil2freia.smil._elements import CompStrElt, CompStrEltList, StrElt, element_of, shape_of
from smil2freia.smil._image import buffer_of
from smil2freia.smil._status import unless_ignored

ResultBuilder = Callable[[list[Any]], Any]
"""Makes a Python value from the compiled function's results."""


def plain(value: Any) -> Any:
    """Return a NumPy scalar as Python's own type, and any other value as it is."""
    return value.item() if isinstance(value, np.generic) else value


def snapshot(value: Any) -> Hashable:
    """Return a key that changes when code that was compiled for the value is out of date."""
    value = unjitted(value)
    if isinstance(value, StrElt):
        return StrElt, shape_of(value)
    if isinstance(value, CompStrElt | CompStrEltList):
        return Pairs, Pairs.of(value)
    if isinstance(value, list | tuple):
        return type(value), *map(snapshot, value)
    if isinstance(value, FunctionType):
        return (
            value,
            value.__code__,
            snapshot(value.__defaults__),
            snapshot([*(value.__kwdefaults__ or {}).values()]),
        )
    return const(plain(value)) if is_constant(plain(value)) else id(value)


@dataclass
class Hosted:
    """One translation. The arguments are those of a call; their numbers become parameters."""

    keeps_constants: bool
    optimising: bool
    parameters: list[Var] = field(default_factory=list)
    results: list[Expr] = field(default_factory=list)
    guards: dict[tuple[FunctionType, str], Hashable] = field(default_factory=dict)
    """A snapshot of each name that the code has taken from around a function."""
    _values: dict[int, Value] = field(default_factory=dict)
    _kept: list[Any] = field(default_factory=list)  # so that no id is used twice
    _met: list[Any] = field(default_factory=list)
    _contents: dict[Ref, Value] = field(default_factory=dict)

    def translate(
        self, function: FunctionType, arguments: dict[str, Any]
    ) -> tuple[Program, ResultBuilder]:
        """Return the function's IR, and what builds its Python value from the IR's results."""
        source, node = definition_of(function)
        self.source = source
        default = elements.from_shape(shape_of(smil.getDefaultSE()))
        context = self.context = Context(Scope(source), default, optimising=self.optimising)
        context.is_hosted, context.node, context.result_use = True, node, Use(True, True)
        self._values[id(smil.getDefaultSE())] = DEFAULT_ELEMENT
        self._contents[DEFAULT_ELEMENT] = default
        builders: list[ResultBuilder] = []

        def run() -> None:
            self._check(node)
            given = {
                name: self._value(value, name, is_argument=True)
                for name, value in arguments.items()
            }
            closure = self._closure(function)
            self._meet(function)
            result = functions.run(context, closure, given, is_entry=True)
            builder = self._builder(context.held(result, "result"))
            name = function.__name__
            builders.append(
                (lambda results: unless_ignored(name, builder(results)))
                if context.has_statuses
                else builder
            )
            builders.append(self._builder(context.usable(DEFAULT_ELEMENT)))
            for ref, contents in self._contents.items():
                if (
                    ref is not DEFAULT_ELEMENT
                    and context.state.values.get(ref, contents) != contents
                ):
                    context.refuse(
                        "a jitted function cannot change its caller's lists or elements",
                        "return a new one",
                    )

        run_reporting(context, node, run)

        def build(results: list[Any]) -> Any:
            value, default_now = (each(results) for each in builders)
            smil.setDefaultSE(default_now)
            return value

        entry = Function(
            function.__name__, tuple(self.parameters), tuple(self.results), context.code
        )
        is_unchanged = builders and context.usable(DEFAULT_ELEMENT) == default
        program = Program(source.file, [*context.functions, entry], is_script=False)
        return program, builders[0] if is_unchanged else build

    def _closure(self, function: FunctionType) -> Closure:
        source, node = definition_of(function)

        def look_up(name: str) -> Value | None:
            value = outer_value(function, name)
            self.guards[function, name] = snapshot(value)
            return None if value is ABSENT else self._value(value, name)

        self._check(node)
        parameters = own_signature(function).parameters.values()
        defaults = {
            e.name: self._value(e.default, e.name) for e in parameters if e.default is not e.empty
        }
        return Closure(node, Scope(source, host=look_up), defaults)

    def _check(self, node: Definition) -> None:
        name = getattr(node, "name", "lambda")
        if any(isinstance(each, ast.Global) for each in ast.walk(node)):
            self.context.refuse(f"a jitted function cannot assign globals, as `{name}` does")
        if keywords := node.args.kwarg:
            self.context.refuse(
                f"a jitted function cannot take `**{keywords.arg}`, as `{name}` does",
                "name the parameters, or put `@jit` below the decorator that wraps the function",
            )

    def _meet(self, value: Any) -> None:
        """Put the lists and elements that a value reaches in the state, for all paths."""
        value = unjitted(value)
        if isinstance(value, list | tuple | StrElt) or (
            isinstance(value, FunctionType) and not any(value is each for each in self._met)
        ):
            self._met.append(value)
            if isinstance(value, FunctionType):
                with suppress(SourceError):
                    nodes = ast.walk(definition_of(value)[1])
                    for name in {each.id for each in nodes if isinstance(each, ast.Name)}:
                        self._meet(outer_value(value, name))
            with suppress(Refusal, SourceError):  # it is reported if it is really used
                self._value(value, "item")

    def _value(self, given: Any, name: str, *, is_argument: bool = False) -> Value:
        """Describe a Python value. The numbers and images of an argument become parameters."""
        context, value = self.context, plain(unjitted(given))
        if is_constant(value):
            if not fits(value):
                context.refuse(f"`{name}` does not fit in 64 bits")
            known = scalar(value)
            if not is_argument:
                return known
            self.parameters.append(var := Var(name, known.type, is_users=True))
            return known if self.keeps_constants else Scalar(var)
        if isinstance(value, tuple):
            return Items(
                tuple(
                    self._value(e, f"{name}_{n}", is_argument=is_argument)
                    for n, e in enumerate(value)
                )
            )
        if id(value) not in self._values:
            self._kept.append(value)
            self._values[id(value)] = self._object(value, name, is_argument)
        return self._values[id(value)]

    def _object(self, value: Any, name: str, is_argument: bool) -> Value:
        """Describe an image, a list, an element, a module or a function."""
        context = self.context
        if isinstance(value, smil.Image) and is_argument:
            self.parameters.append(var := Var(name, Type.IMAGE, is_users=True))
            first = next(
                e
                for e in self._kept
                if isinstance(e, smil.Image) and e.getSize() == value.getSize()
            )
            context.state.traits[var] = Traits(
                8 * buffer_of(value).itemsize, id(first), frozenset([var])
            )
            return context.state.picture(var)
        if isinstance(value, list | StrElt):
            contents = (
                elements.from_shape(shape_of(value))
                if isinstance(value, StrElt)
                else self._value(tuple(value), name, is_argument=is_argument)
            )
            if isinstance(contents, Items):
                contents = Items(contents.items, is_list=True)
            elif is_argument and isinstance(contents, Element):
                self.parameters.append(size := Var(f"{name}_size", Type.INT, is_users=True))
                contents = (
                    contents
                    if self.keeps_constants
                    else Element(contents.shape, Scalar(size, bounds=(0, MAX_SIZE)))
                )
            ref = Ref()
            self._contents[ref] = context.state.values[ref] = contents
            return ref
        if isinstance(value, CompStrElt | CompStrEltList):
            return Static(Pairs.of(value))
        if value is None or value is smil:
            return NONE if value is None else Static(names.SMIL)
        if (
            isinstance(value, type(sys))
            or value is sys.exit
            or any(value is getattr(smil, e) for e in names.PROVIDED)
        ):
            return (
                Static(names.PACKAGE)
                if value is sys.modules["smil2freia"]
                else names.from_smil(context, value)
            )
        if isinstance(value, FunctionType):
            return Static(self._closure(value))
        hint = "pass it as an argument" if isinstance(value, smil.Image) else None
        hint = "pass smil.Image(array)" if isinstance(value, np.ndarray) else hint
        context.refuse(
            f"a jitted function cannot use `{name}`, which is of the type {type(value).__name__}",
            hint,
        )

    def _builder(self, value: Value) -> ResultBuilder:
        """Add the value's parts to the results, and return what makes a Python value of them."""
        value = self.context.usable(value) if not isinstance(value, Maybe) else value
        if isinstance(value, Scalar) and value.known:
            fixed = value.known.value
            return lambda results: fixed
        if isinstance(value, Picture) or (
            isinstance(value, Scalar) and value.type is not Type.SHAPE
        ):
            self.results.append(
                value.expr if isinstance(value, Scalar) else value.node.parameters[0]
            )
            index, is_bool = len(self.results) - 1, self.results[-1].type is Type.BOOL
            return lambda results: bool(results[index]) if is_bool else results[index]
        if isinstance(value, Items):
            items, kind = (
                [self._builder(each) for each in value.items],
                list if value.is_list else tuple,
            )
            return lambda results: kind(each(results) for each in items)
        if isinstance(value, Mixed | Maybe | Element):
            first, second = (
                self._builder(getattr(value, part))
                for part in value.__dataclass_fields__
                if part != "or_none"
            )
            if isinstance(value, Mixed):
                return lambda results: int(first(results)) if second(results) else first(results)
            if isinstance(value, Maybe):
                return lambda results: first(results) if second(results) else None
            return lambda results: element_of(first(results).resized(second(results)))
        if value != NONE:
            self.context.refuse(
                f"a jitted function cannot hand back {describe(value)} like this one"
            )
        return lambda results: None
