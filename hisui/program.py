"""Programs and their functions, as Python sees them."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from hisui.driver.definition import Definition, Settings, define
from hisui.errors import ArgumentError, SourceError, unknown_function
from hisui.run import calls
from hisui.signature import LISTS, NUMBER_TYPES
from vsoc.support.files import PathLike, read_text

_ANNOTATIONS = {
    "float": float,
    "double": float,
    "bool": bool,
    "stream": Iterable,
    **dict.fromkeys(LISTS, list),
}


def compile(
    source: str,
    *,
    threads: int | None = None,
    isa: str | None = None,
    pin: bool | None = None,
    policy: str = "auto",
    target: str = "cpu",
    order: str = "rgb",
) -> Program:
    """Turn Hisui source text into a program whose functions are its attributes.

    Each function is compiled to native code at its first call with given argument types. Imports
    are found from the current folder. Raises `vsoc.Error` for a syntax error, an unknown name or a
    wrong option; type errors come with the call.

    - `threads`: use at most this many.
    - `isa`: "scalar", "sse2", "avx2", "avx512" or "neon"; by default `VSOC_ISA`, or the widest.
    - `pin`: pin threads to cores, or do not, whatever the policy says.
    - `policy`: "auto" is our cost model, and "paper" the rules of the Hisui paper, without fusion.
    - `target`: "cpu" or "opencl".
    - `order`: "rgb", or "bgr" if blue comes first in colour arguments and results, as in OpenCV.
    """
    if not isinstance(source, str):
        raise ArgumentError(
            f"compile() takes source text, not {type(source).__name__}", hint="load() takes a path"
        )
    return Program(define(source, "<hisui>", Settings(threads, isa, pin, policy, target, order)))


def load(
    path: PathLike,
    *,
    threads: int | None = None,
    isa: str | None = None,
    pin: bool | None = None,
    policy: str = "auto",
    target: str = "cpu",
    order: str = "rgb",
) -> Program:
    """Turn a `.hsi` file into a program whose functions are its attributes.

    Its imports are found beside it. The options and the errors are those of `compile`.
    """
    settings = Settings(threads, isa, pin, policy, target, order)
    return Program(define(read_text(path), str(path), settings))


class Program:
    """A Hisui program, from `compile` or `load`. Its functions are its attributes.

    Its imports are read when it is made, and a later edit does not change it. It can be pickled,
    with their text.
    """

    def __init__(self, definitions: Mapping[str, Definition]) -> None:
        self._functions = {name: Function(each) for name, each in definitions.items()}
        vars(self).update({name: each for name, each in self._functions.items() if name[0] != "_"})

    def __getattr__(self, name: str) -> Function:
        known = vars(self).get("_functions", {})
        if name not in known:
            raise unknown_function(name, known)
        return self._functions[name]

    def __repr__(self) -> str:
        return f"<Hisui program with {', '.join(self._functions) or 'no functions'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Program, ({name: definition_of(each) for name, each in self._functions.items()},)


class Function:
    """A function of a Hisui program: NumPy arrays and numbers in, and arrays or numbers out."""

    def __init__(self, definition: Definition) -> None:
        self._definition = definition
        signature = definition.signature
        self.__name__ = self.__qualname__ = signature.name
        self.__doc__ = f"{signature.comment}\n\n{signature}".strip()

    def __repr__(self) -> str:
        return f"<{self._definition.signature}>"

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        """This makes `help` and notebooks take it for a function, and show its signature."""
        return self

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name != "__signature__":  # a property would hide the class's own signature
                raise AttributeError(f"a Hisui function has no attribute {name!r}")
            return _python_signature(self._definition)

    def __call__(self, /, *arguments: Any, out: Any = None, **named: Any) -> Any:
        """Run it on an argument for each input, in order or by name. Several outputs make a tuple.

        An image is indexed `[y, x]` or `[y, x, channel]`, and a batch `[n, y, x, channel]` gives
        stacked results. A tensor with DLPack counts as an array. A stream is an iterable of images,
        or the path of a video or a folder, and an output stream is returned as an iterator. With a
        Dask array among the arguments, the results are Dask arrays. `out` is the array to write the
        first image or array into, or a tuple with an array or None for each output. Raises
        `vsoc.Error`. The tuple's fields have the outputs' names.
        """
        if named:
            arguments = self._definition.signature.in_order(arguments, named)
        try:
            return calls.call(self._definition, arguments, out)
        except SourceError as error:  # the compiler's frames say nothing about the mistake
            raise error.with_traceback(None) from None

    def explain(self, /, *arguments: Any, **named: Any) -> str:
        """Tell how each block would run for these arguments, and why.

        The text has the patterns, fusion, vector lanes, threads and blocking. It is for reading,
        and its form may change. Nothing is compiled or run.
        """
        if named:
            arguments = self._definition.signature.in_order(arguments, named)
        try:
            return calls.explain(self._definition, arguments)
        except SourceError as error:
            raise error.with_traceback(None) from None


def _python_signature(definition: Definition) -> inspect.Signature:
    signature, make = definition.signature, inspect.Parameter
    parameters = [
        make(
            name,
            make.POSITIONAL_OR_KEYWORD,
            default=make.empty if each.default is None else each.default,
            annotation=_ANNOTATIONS.get(
                each.type, int if each.type in NUMBER_TYPES else np.ndarray
            ),
        )
        for name, each in zip(signature.keywords, signature.inputs, strict=True)
    ]
    if not definition.has_streams:
        parameters.append(make("out", make.KEYWORD_ONLY, default=None))
    return inspect.Signature(parameters)


def definition_of(function: Function) -> Definition:
    """Return what a public function wraps, for code that looks inside the compiler."""
    return function._definition
