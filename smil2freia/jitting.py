"""`smil2freia.jit`, which compiles a Python function at its first call with each set of types."""

from __future__ import annotations

import builtins
import functools
import inspect
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

import numpy as np

from smil2freia import smil
from smil2freia.driver.target import LoadedFunction, Loader
from smil2freia.front.definitions import (
    JitWrapper,
    outer_value,
    own_signature,
    reached_from,
    remember_files,
    unjitted,
)
from smil2freia.front.hosted import Hosted, ResultBuilder, plain, snapshot
from smil2freia.front.source import Source, SourceError
from smil2freia.ir.recursion import deep_recursion
from smil2freia.ops.status import ArgumentError, RangeError
from smil2freia.passes.report import Report
from smil2freia.pickling import reduced
from smil2freia.smil._elements import shape_of
from smil2freia.smil._image import Image, buffer_of, pixels_of, set_pixels, wrap
from smil2freia.targets.registry import DEFAULT_TARGET, TARGETS, target_class, targets_taking
from vsoc.support.diagnostics import Error
from vsoc.support.forks import ProcessLock
from vsoc.support.garbage import collecting_rarely

if TYPE_CHECKING:
    from vsoc import VSoC

_MAX_VERSIONS = 256


@functools.cache
def _error_class(kind: str) -> type[Error]:
    """Return a class that is both one of our errors and Python's exception of that name."""
    base = getattr(builtins, kind, RuntimeError)
    try:
        return type(kind, (Error, base), {"__module__": "smil2freia"})
    except TypeError:
        return Error


@dataclass
class _Version:
    """A function's code for one set of argument types, and the outer values that it assumes."""

    source: Source
    compiled: LoadedFunction
    build: ResultBuilder
    guards: dict[tuple[FunctionType, str], Hashable]

    def is_current(self) -> bool:
        """Return whether the globals that the code has read are still the same."""
        return all(snapshot(outer_value(*key)) == wanted for key, wanted in self.guards.items())

    def call(self, values: list[Any]) -> Any:
        """Run the code on flattened arguments, and build the function's result."""
        arguments = [pixels_of(each) if isinstance(each, Image) else each for each in values]
        results, failure = self.compiled.call(arguments)
        for value, pixels in zip(values, arguments, strict=True):
            if isinstance(value, Image):
                set_pixels(value, pixels)
        if failure:
            kind, line, message = failure
            if kind == "SystemExit":
                raise SystemExit(int(message))
            raise _error_class(kind)(
                message.decode(errors="replace"), self.source.line_span(line) if line else None
            )
        made: dict[int, Image] = {}
        for index, each in enumerate(results):
            if isinstance(each, np.ndarray):
                results[index] = made.setdefault(id(each), wrap(each))
            elif isinstance(each, tuple):
                results[index] = values[each[0]]
            elif isinstance(each, bytes):
                results[index] = each.decode(errors="surrogateescape")
        return self.build(results)


class _Flattener:
    """Gives each argument's type, and collects its parts in the order of the parameters."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self._seen: dict[int, int] = {id(smil.getDefaultSE()): -1}
        self._sizes: dict[object, int] = {}

    def __call__(self, given: Any) -> Hashable:
        """Return a key that is equal for arguments that the same code can take."""
        value = given if isinstance(given, Image) else plain(given)
        if type(value) in (int, float, bool, str):
            if isinstance(value, int) and not -(2**63) <= value < 2**63:
                raise RangeError("an argument of a jitted function does not fit in 64 bits")
            if isinstance(value, str) and "\0" in value:
                raise ArgumentError("a string for a jitted function cannot hold a null character")
            self.values.append(
                value.encode(errors="surrogateescape") if isinstance(value, str) else value
            )
            return type(value).__name__
        if isinstance(value, tuple):
            return tuple, *map(self, value)
        if id(value) in self._seen:
            return self._seen[id(value)]
        self._seen[id(value)] = len(self._seen)
        if isinstance(value, Image):
            self.values.append(value)
            return buffer_of(value).itemsize, self._sizes.setdefault(
                buffer_of(value).shape, len(self._sizes)
            )
        if isinstance(value, smil.StrElt):
            self.values.append(value.size)
            return shape_of(value)[:2]
        return (list, *map(self, value)) if isinstance(value, list) else snapshot(value)


class Jitted(JitWrapper):
    """What `jit` returns."""

    chip: VSoC
    """The chip that runs the front of the function; only for the target `vsoc`."""

    def __init__(self, function: FunctionType, target: str, *, optimising: bool = True) -> None:
        functools.update_wrapper(self, function)  # first, as it copies the function's attributes
        super().__init__(function)
        self._target, self._optimising = target, optimising
        self._lock = ProcessLock()
        self._take_definition()

    def _take_definition(self) -> None:
        """Forget all compiled code, since IPython's autoreload may replace a function's own."""
        function = unjitted(self)
        remember_files(reached_from(function))
        self._signature = own_signature(function)
        kinds = [each.kind for each in self._signature.parameters.values()]
        is_plain = all(each is inspect.Parameter.POSITIONAL_OR_KEYWORD for each in kinds)
        self._plain_count = len(kinds) if is_plain else -1
        self._versions: dict[Hashable, _Version] = {}
        self._needs_constants: set[Hashable] = set()
        self._code, self._defaults = function.__code__, function.__defaults__
        self._keyword_defaults = function.__kwdefaults__

    def __get__(self, owner: object, kind: object = None) -> Any:
        return self if owner is None else MethodType(self, owner)

    def __reduce__(self) -> str | tuple[Any, ...]:
        chip = (self.chip.config, self.chip.max_cycles) if _has_chip(self._target) else None
        return reduced(self, unjitted(self), (self._target, self._optimising), chip)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        function = unjitted(self)
        if (
            function.__code__ is not self._code
            or function.__defaults__ is not self._defaults
            or function.__kwdefaults__ is not self._keyword_defaults
        ):
            self._take_definition()
        if keywords or len(arguments) != self._plain_count:
            bound = self._signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            arguments = tuple(bound.arguments.values())
        flattener = _Flattener()
        key: Hashable = (shape_of(smil.getDefaultSE()), *map(flattener, arguments))
        values = flattener.values
        if key not in self._needs_constants:
            try:
                return self._version(key, arguments, keeps_constants=False).call(values)
            except SourceError:  # perhaps it needs the numbers themselves
                pass
        constants = tuple(repr(each) for each in values if not isinstance(each, Image))
        version = self._version((key, constants), arguments, keeps_constants=True)
        self._needs_constants.add(key)
        return version.call(values)

    def _version(
        self, key: Hashable, arguments: tuple[Any, ...], *, keeps_constants: bool
    ) -> _Version:
        version = self._versions.get(key)
        if version is None or not version.is_current():
            with self._lock.own:
                if len(self._versions) >= _MAX_VERSIONS:
                    del self._versions[next(iter(self._versions))]
                version = self._versions[key] = self._compile(arguments, keeps_constants)
        return version

    @collecting_rarely()
    def _compile(self, arguments: tuple[Any, ...], keeps_constants: bool) -> _Version:
        hosted = Hosted(keeps_constants, self._optimising)
        with deep_recursion():
            program, build = hosted.translate(
                unjitted(self), dict(zip(self._signature.parameters, arguments, strict=True))
            )
        options = {"chip": self.chip} if _has_chip(self._target) else {}
        target = target_class(self._target)(**options)
        assert isinstance(target, Loader)
        schedule = target.schedule(program, Report(self._optimising, hosted.context.rewrites))
        return _Version(hosted.source, target.load(schedule), build, hosted.guards)


def _can_load(target: str) -> bool:
    return (
        isinstance(target, str) and target in TARGETS and issubclass(target_class(target), Loader)
    )


def _has_chip(target: str) -> bool:
    return target in targets_taking("chip")


def _chip_or_new(chip: object) -> VSoC:
    from vsoc import VSoC  # which loads the simulator

    if chip is not None and not isinstance(chip, VSoC):
        raise ArgumentError(f"`chip` must be a VSoC, not {type(chip).__name__}")
    return chip or VSoC()


def jit(
    function: Callable[..., Any] | None = None,
    target: str = DEFAULT_TARGET,
    *,
    chip: VSoC | None = None,
) -> Any:
    """Compile a function over `smil.Image` arguments. The result is called as the original is.

    It is compiled at the first call with each set of argument types, and again if a global that it
    reads has changed. That call raises vsoc.Error if the function cannot be compiled. As a
    decorator it is `@jit` or `@jit(target=...)`.

    With the target `vsoc`, the first image that it reads is the scene of `chip`, by default a new
    one. The result has that as its attribute `chip`.
    """
    if not _can_load(target):
        hint = f"it has {', '.join(filter(_can_load, TARGETS))}"
        raise ArgumentError(f"jit has no target {target!r}", hint=hint)
    if chip is not None and not _has_chip(target):
        hint = f'add target="{targets_taking("chip")[0]}"'
        raise ArgumentError(f"the target {target!r} has no chip", hint=hint)
    if function is None:
        return functools.partial(jit, target=target, chip=chip)
    if not isinstance(function := unjitted(function), FunctionType):
        raise ArgumentError(f"jit needs a Python function, not {type(function).__name__}")
    jitted = Jitted(function, target)
    if _has_chip(target):
        jitted.chip = _chip_or_new(chip)
    return jitted
