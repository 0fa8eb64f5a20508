"""Programs and their functions, as Python sees them."""

from __future__ import annotations

import json
import os
import sys
import threading
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from hisui import _core
from hisui import options as option_rules
from hisui.arguments import check_place, is_lazy, prepare, stand_in
from hisui.errors import ArgumentError
from hisui.imports import Imported, Imports
from hisui.native import Kernel, build_identity, flags_for_this_cpu
from hisui.signature import NUMBER_TYPES, Parameter, Port, has_streams, stored
from vsoc.support import cache
from vsoc.support.compiler import compiler_identity
from vsoc.support.diagnostics import Error, Span, did_you_mean
from vsoc.support.files import PathLike, read_text
from vsoc.support.properties import cached_property

if TYPE_CHECKING:
    from hisui.front import syntax
    from hisui.front.lower import Lowered

    Code = syntax.Function | Lowered

Settings = tuple[int | None, str | None, bool | None, str, str]
"""The options as they were given: without an `isa`, each machine chooses its own."""
Files = tuple[tuple[str, Imported], ...]
"""The imports that travel with a pickle."""


def compile(
    source: str,
    *,
    threads: int | None = None,
    isa: str | None = None,
    pin: bool | None = None,
    policy: str = "auto",
    target: str = "cpu",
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
    """
    if not isinstance(source, str):
        raise ArgumentError(
            f"compile() takes source text, not {type(source).__name__}", hint="load() takes a path"
        )
    return Program(source, "<hisui>", (threads, isa, pin, policy, target))


def load(
    path: PathLike,
    *,
    threads: int | None = None,
    isa: str | None = None,
    pin: bool | None = None,
    policy: str = "auto",
    target: str = "cpu",
) -> Program:
    """Turn a `.hsi` file into a program whose functions are its attributes.

    Its imports are found beside it. The options and the errors are those of `compile`.
    """
    return Program(read_text(path), str(path), (threads, isa, pin, policy, target))


@lru_cache(32, typed=True)
def _shared_program(source: str, file: str, settings: Settings, files: Files) -> Program:
    """A worker meets a program with each task, and should load its kernels only once."""
    return Program(source, file, settings, files)


class UnknownFunction(Error, AttributeError):
    pass


class Program:
    """A Hisui program, from `compile` or `load`. Its functions are its attributes.

    Its imports are read when it is made, and a later edit does not change it. It can be pickled,
    with their text.
    """

    def __init__(self, source: str, file: str, settings: Settings, files: Files = ()) -> None:
        self._source, self._file, self._settings = source, file, settings
        self._imports = Imports(files)
        self._options = option_rules.checked(*settings)
        self._compiling: dict[object, threading.Lock] = {}
        self._functions: dict[str, Function] = {}
        self._kernels: dict[object, Kernel] = {}
        # What the parser found is cached too, so that a cached call never loads it.
        name = cache.key_of(source, file, str(Path(file).absolute()), build_identity()) + ".json"
        entry = cache.find(name)
        outline = json.loads(entry[1]) if entry else None
        if outline is None or not self._imports.match(outline["imports"]):
            outline = self._outline(None if files else Path(file).resolve())
            cache.store(name, json.dumps(outline).encode())
        self._key = cache.key_of(name, outline["imports"])
        self._imported = {
            each.path: cache.key_of(each.text) for each in self._imports.files.values()
        }
        """A batch journal is named after this, so its form is part of the journal's format."""
        for function, ports in outline["functions"].items():
            inputs, outputs = (
                [Parameter(n, kind, Span(*span)) for n, kind, span in each] for each in ports
            )
            self._functions[function] = Function(self, function, inputs, outputs)
        vars(self).update({name: each for name, each in self._functions.items() if name[0] != "_"})

    def __getattr__(self, name: str) -> Function:
        known = vars(self).get("_functions", {})
        if name not in known:
            hint = did_you_mean(name, known) or f"it has {', '.join(known) or 'none'}"
            raise UnknownFunction(f"the program has no function '{name}'", hint=hint)
        return self._functions[name]

    def __repr__(self) -> str:
        return f"<Hisui program with {', '.join(self._functions) or 'no functions'}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Its text and that of its imports, and nothing that was compiled."""
        files = tuple(self._imports.files.items())
        return _shared_program, (self._source, self._file, self._settings, files)

    @cached_property
    def _module(self) -> syntax.Module:
        from hisui.front.parser import parse

        return parse(self._source, self._file, self._imports)

    def _outline(self, real_path: Path | None) -> dict[str, Any]:
        from hisui.front.calls import check_calls
        from hisui.front.names import check_names
        from hisui.front.parser import parse

        self._module = parse(self._source, self._file, self._imports, real_path)
        check_names(self._module)
        check_calls(self._module)
        functions = {
            name: [
                [(*each[:2], stored(each.span)) for each in side] for side in (f.inputs, f.outputs)
            ]
            for name, f in self._module.functions.items()
        }
        return {"functions": functions, "imports": self._imports.digests()}

    def _kernel(
        self, name: object, function: Callable[[], Code], ports: tuple[Port, ...]
    ) -> Kernel:
        """`name` tells the function apart from all others of this program."""
        if (name, ports) not in self._kernels:
            # One thread compiles, and the others wait. A child of fork has locks of its own.
            with self._compiling.setdefault((name, ports, os.getpid()), threading.Lock()):
                if (name, ports) not in self._kernels:
                    self._kernels[name, ports] = self._load_kernel(name, function, ports)
        return self._kernels[name, ports]

    def _load_kernel(
        self, name: object, function: Callable[[], Code], ports: tuple[Port, ...]
    ) -> Kernel:
        if self._options.target == "opencl":
            from hisui.opencl.calls import DeviceKernel

            lowered = self._lowered(function(), ports)
            return cast(Kernel, DeviceKernel(lowered, ports, self._options))  # it is called alike
        machine = _core.topology()
        isa, caches = self._options.isa, (machine["l1_bytes"], machine["l2_bytes"])
        choices = isa, flags_for_this_cpu(isa), self._options.policy, caches
        key = cache.key_of(self._key, name, ports, choices, compiler_identity()) + ".json"
        entry = cache.find(key)
        if entry and (library := cache.find((facts := json.loads(entry[1]))["library"])):
            return Kernel(facts, library[0], ports, self._options)
        from hisui.compiler import compile_function

        path, facts = compile_function(self._lowered(function(), ports), self._options)
        cache.store(key, json.dumps(facts).encode())
        return Kernel(facts, path, ports, self._options)

    def _lowered(self, code: Code, ports: tuple[Port, ...]) -> Lowered:
        from hisui.front.lower import Lowered, lower

        return code if isinstance(code, Lowered) else lower(self._module, code, ports)


class Function:
    """A function of a Hisui program: NumPy arrays and numbers in, and arrays or numbers out."""

    def __init__(
        self, program: Program, name: str, inputs: list[Parameter], outputs: list[Parameter]
    ) -> None:
        self._program, self._name, self._inputs, self._outputs = program, name, inputs, outputs
        self._has_streams = has_streams(inputs + outputs)
        self._kernels: dict[tuple[Port, ...], Kernel] = {}
        self._ports: list[dict[object, Port]] = [{} for _ in inputs]

    def __repr__(self) -> str:
        sides = (
            ", ".join(f"({each.type}){each.name}" for each in side)
            for side in (self._inputs, self._outputs)
        )
        return "<{} > {name} > {}>".format(*sides, name=self._name)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (self._program, self._name)

    def __call__(self, /, *arguments: Any, out: Any = None, **named: Any) -> Any:
        """Run it on an argument for each input, in order or by name. Several outputs make a tuple.

        An image is indexed `[y, x]` or `[y, x, channel]`. A stream is an iterable of images, or the
        path of a video or a folder, and an output stream is returned as an iterator. With a Dask
        array among the arguments, the results are Dask arrays. `out` is the array to write the
        first image or array into, or a tuple with an array or None for each output. Raises
        `vsoc.Error`.
        """
        arguments = self._in_order(arguments, named) if named else arguments
        if self._has_streams:
            from hisui.streams import call_stream_function

            if out is not None:
                raise ArgumentError("a stream function takes no out=")
            return call_stream_function(self, self._counted(arguments))
        if "dask.array" in sys.modules and any(map(is_lazy, arguments)):
            from hisui.chunks.graph import call_in_chunks

            if out is not None:
                raise ArgumentError(
                    "a call on Dask arrays takes no out=", hint="use dask.array.store"
                )
            return call_in_chunks(self, self._counted(arguments))
        ports, values = self._prepare(arguments)
        kernel = self._kernels.get(ports) or self._compile(ports)
        results = kernel.call(values) if out is None else self._call_into(kernel, values, out)
        return results[0] if len(results) == 1 else tuple(results)

    def explain(self, /, *arguments: Any, **named: Any) -> str:
        """Tell how each block would run for these arguments, and why.

        The text has the patterns, fusion, vector lanes, threads and blocking. It is for reading,
        and its form may change. Nothing is compiled or run.
        """
        from hisui.explain import explain

        arguments = self._counted(self._in_order(arguments, named) if named else arguments)
        if self._has_streams or not any(map(is_lazy, arguments)):
            return explain(self, arguments)
        from hisui.chunks.graph import explain_chunks

        plain = tuple(stand_in(each) if is_lazy(each) else each for each in arguments)
        return "\n".join([explain(self, plain), *explain_chunks(self, arguments)])

    def _in_order(self, arguments: tuple[Any, ...], named: dict[str, Any]) -> tuple[Any, ...]:
        names = [each.name for each in self._inputs]
        rest = self._inputs[len(arguments) :]
        for name in named:
            if name not in names:
                hint = did_you_mean(name, names) or f"it has {', '.join(names) or 'none'}"
                raise ArgumentError(f"{self._name} has no input '{name}'", hint=hint)
            if name in names[: len(arguments)]:
                raise ArgumentError(f"'{name}' is given twice, in order and by name")
        if missing := [each for each in rest if each.name not in named]:
            raise ArgumentError(f"'{missing[0].name}' is not given", missing[0].span)
        return (*arguments, *(named[each.name] for each in rest))

    def _counted(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(arguments) != len(self._inputs):
            names = ", ".join(each.name for each in self._inputs)
            problem = (
                f"{self._name} takes {len(self._inputs)} argument(s) ({names}), "
                f"not {len(arguments)}"
            )
            raise ArgumentError(
                problem, next((each.span for each in self._inputs + self._outputs), None)
            )
        return arguments

    def _prepare(self, arguments: tuple[Any, ...]) -> tuple[tuple[Port, ...], tuple[Any, ...]]:
        ports, values = [], []
        for parameter, seen, value in zip(
            self._inputs, self._ports, self._counted(arguments), strict=True
        ):
            is_plain = (
                type(value) is np.ndarray
                and parameter.type not in NUMBER_TYPES
                and parameter.type != "pixel"
            )
            kind = (value.dtype, value.ndim, value.shape[2:]) if is_plain else None
            port = seen.get(kind)
            if port is None:
                port, ready = prepare(parameter, value)
                if is_plain and ready is value:
                    seen[kind] = port
                value = ready
            ports.append(port)
            values.append(value)
        return tuple(ports), tuple(values)

    def _compile(self, ports: tuple[Port, ...]) -> Kernel:
        program = self._program
        kernel = program._kernel(self._name, lambda: program._module.functions[self._name], ports)
        return self._kernels.setdefault(ports, kernel)

    def _call_into(self, kernel: Kernel, values: tuple[Any, ...], out: Any) -> list[Any]:
        places = list(out) if isinstance(out, tuple | list) else [out]
        grids = [index for index, each in enumerate(self._outputs) if each.type not in NUMBER_TYPES]
        if len(places) != len(self._outputs):
            if len(places) > len(grids):
                raise ArgumentError(
                    f"{self._name} has {len(grids)} image or array output(s), "
                    f"but out= has {len(places)}"
                )
            by_index = dict(zip(grids, places, strict=False))
            places = [by_index.get(index) for index in range(len(self._outputs))]
        for parameter, port, place in zip(self._outputs, kernel.outputs, places, strict=True):
            if place is not None:
                check_place(parameter, port, place)
        results = kernel.call(values, tuple(places))
        late = [
            (i, place)
            for i, place in enumerate(places)
            if place is not None and results[i] is not place
        ]
        for index, place in late:
            if place.shape[:2] != results[index].shape[:2]:
                output = self._outputs[index]
                problem = (
                    f"'{output.name}' has the shape {results[index].shape}, "
                    f"but out= has {place.shape}"
                )
                raise ArgumentError(problem, output.span)
        for index, place in late:
            place[...] = results[index].reshape(place.shape)
            results[index] = place
        return results
