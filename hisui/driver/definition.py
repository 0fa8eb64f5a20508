"""A function's identity: its program's sources, its name, its options and its target.

This is what the public `Function` wraps, and what the rest of Hisui works with.
"""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hisui.arguments import prepare
from hisui.driver.attempts import Attempts
from hisui.driver.sources import Files, Sources
from hisui.driver.target import DEFAULT_TARGET, TARGETS, Kernel, Target, make_target
from hisui.options import Options, check_choice, checked
from hisui.signature import BGR_CHANNELS, LISTS, Parameter, Port, Signature, has_streams
from vsoc.support.garbage import collecting_rarely
from vsoc.support.properties import cached_property

if TYPE_CHECKING:
    from hisui.ir.lowered import Lowered
    from hisui.ir.streams import Fragment, StreamFunction


class Settings(NamedTuple):
    """The options as the user gave them. Without an `isa`, each machine chooses its own."""

    threads: int | None = None
    isa: str | None = None
    pin: bool | None = None
    policy: str = "auto"
    target: str = DEFAULT_TARGET
    order: str = "rgb"

    def options(self) -> Options:
        """Check them, and complete them for this machine. Raises ArgumentError."""
        check_choice("target", self.target, tuple(TARGETS))
        check_choice("order", self.order, ("rgb", "bgr"))
        return checked(self.threads, self.isa, self.pin, self.policy)

    @property
    def meaning(self) -> tuple[str, ...]:
        """What stored keys hold of the options that change results. The defaults add nothing."""
        return () if self.order == "rgb" else (self.order,)


def define(text: str, file: str, settings: Settings, files: Files = ()) -> dict[str, Definition]:
    """Return the functions of a program, by name. Raises SourceError or ArgumentError."""
    options = settings.options()
    sources = Sources(text, file, files)
    signatures = (
        map(_blue_first, sources.signatures) if settings.order == "bgr" else sources.signatures
    )
    return {each.name: Definition(sources, each, settings, options) for each in signatures}


def _blue_first(signature: Signature) -> Signature:
    """Put the colours among the defaults in the order in which the caller would pass them."""
    inputs = tuple(
        each._replace(default=tuple(each.default[n] for n in BGR_CHANNELS[len(each.default)]))
        if each.type == "pixel"
        and isinstance(each.default, tuple)
        and len(each.default) in BGR_CHANNELS
        else each
        for each in signature.inputs
    )
    return signature._replace(inputs=inputs)


_define_once = lru_cache(32)(define)


def _received(name: str, text: str, file: str, settings: Settings, files: Files) -> Definition:
    """Unpickle a definition. A worker gets it with each task, but loads its kernels only once."""
    return _define_once(text, file, settings, files)[name]


def _next(lower: Callable[[], Lowered]) -> Lowered:
    return lower().next_attempt()


class Definition:
    """One function of a program, with the kernels that have been loaded for it."""

    def __init__(
        self, sources: Sources, signature: Signature, settings: Settings, options: Options
    ) -> None:
        self.sources, self.signature = sources, signature
        self.settings, self.options = settings, options
        self.name, self.inputs, self.outputs = signature.name, signature.inputs, signature.outputs
        self.has_streams = has_streams(self.inputs + self.outputs)
        self.has_lists = not self.has_streams and any(
            each.type in LISTS for each in self.inputs + self.outputs
        )
        self.list_lengths: tuple[int, ...] = ()
        """Those of the lists whose items are inputs of their own, in an `Itemised` function."""
        self._kernels: dict[tuple[Hashable, tuple[Port, ...]], Kernel] = {}
        self._loading: dict[Hashable, threading.Lock] = {}
        self._graphs: dict[frozenset[str], StreamFunction] = {}
        self._known_ports: list[dict[object, Port]] = [{} for _ in self.inputs]
        """For each input, the ports of the kinds of array that need no conversion."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle has the sources, and nothing that was compiled."""
        sources = self.sources
        return _received, (self.name, sources.text, sources.file, self.settings, sources.files)

    @cached_property
    def target(self) -> Target[Any]:
        return make_target(self.settings.target, self.options)

    # ---- Its IR ----

    def lower(self, ports: Sequence[Port]) -> Lowered:
        """Check a function without streams for those types of argument, and return its IR."""
        from hisui.front.lower import lower

        module = self.sources.module
        lowered = lower(module, module.functions[self.name], ports, self.list_lengths)
        return self._in_order(lowered, ports)

    def lower_fragment(self, fragment: Fragment, ports: Mapping[str, Port]) -> Lowered:
        """Do the same for a step of a stream function, whose inputs go by name."""
        return self._in_order(fragment.lower(ports), tuple(ports.values()))

    def _in_order(self, lowered: Lowered, ports: Sequence[Port]) -> Lowered:
        if self.settings.order == "rgb":
            return lowered
        from hisui.passes.channel_order import exchange_red_and_blue

        return exchange_red_and_blue(lowered, ports)

    def graph(self, rereadable: frozenset[str]) -> StreamFunction:
        """Return a stream function's IR, given the input streams that can be read again."""
        if rereadable not in self._graphs:
            from hisui.front.streams import lower_stream_function

            module = self.sources.module
            function = module.functions[self.name]
            self._graphs[rereadable] = lower_stream_function(module, function, rereadable)
        return self._graphs[rereadable]

    def takes_volumes(self, stream: Parameter) -> bool:
        """Tell whether a block over volumes reads the frames of this input."""
        graph = self.graph(frozenset(it.name for it in self.inputs if it.type == "stream"))
        return graph.inputs[self.inputs.index(stream)] in graph.streams_of_volumes

    # ---- Its kernels ----

    def kernel(self, ports: tuple[Port, ...]) -> Kernel:
        """Return the kernel of the whole function for those types of argument."""
        found = self._kernels.get((self.name, ports))
        return found or self.part_kernel(self.name, lambda: self.lower(ports), ports)

    def part_kernel(
        self, part: Hashable, lower: Callable[[], Lowered], ports: tuple[Port, ...]
    ) -> Kernel:
        """Return the kernel of what `lower` gives, which `part` identifies within the program."""
        if (part, ports) not in self._kernels:
            # One thread compiles, and the others wait. A child of fork has locks of its own.
            with self._loading.setdefault((part, ports, os.getpid()), threading.Lock()):
                if (part, ports) not in self._kernels:
                    key = self.sources.key, part, ports, *self.settings.meaning, *self.list_lengths
                    wider = partial(self.part_kernel, (part, "next"), partial(_next, lower), ports)
                    with collecting_rarely():
                        first = self.target.load(key, lower, ports)
                    self._kernels[part, ports] = Attempts(first, wider)
        return self._kernels[part, ports]

    def prepare(self, arguments: Sequence[Any]) -> tuple[tuple[Port, ...], tuple[Any, ...]]:
        """Return the types of Python values, and the values as a kernel takes them."""
        arguments = self.signature.with_defaults(arguments)
        ports, values = [], []
        for index, value in enumerate(arguments):
            parameter, known = self.inputs[index], self._known_ports[index]
            is_plain = type(value) is np.ndarray and parameter.type in ("image", "array")
            kind = (value.dtype, value.ndim, value.shape[2:]) if is_plain else None
            port = known.get(kind)
            if port is None:
                port, ready = prepare(parameter, value)
                if is_plain and ready is value and not parameter.is_const:
                    known[kind] = port
                value = ready
            ports.append(port)
            values.append(value)
        return tuple(ports), tuple(values)
