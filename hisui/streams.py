"""Running a stream function.

Its top level is cut into steps: frame blocks, calls of other stream functions, and the statements
between. Nothing runs until its frames or variables are asked for, so a chain of blocks holds only a
few frames at a time.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from hisui import _core
from hisui.arguments import Parameter, prepare
from hisui.errors import RunError, SourceError
from hisui.frames import Stream, to_stream
from hisui.front import fragments, syntax
from hisui.front.syntax import Node
from hisui.signature import NUMBER_TYPES, Port
from vsoc.support.video import Frame

if TYPE_CHECKING:
    from hisui.program import Function

_SMALL_FRAME = 1 << 19  # samples; threads gain more from whole frames than from parts of these
_MAX_HISTORY = 10_000

Value = tuple[Port, Any]
Later = Callable[[], Value | None]
"""A variable's value, for which earlier steps may have to run."""


class Runnable(Protocol):
    outputs: list[Port | None]
    streams: list[tuple[int, Port]]

    def call_many(self, calls: list[tuple[Any, ...]]) -> list[list[Any]]: ...


Compile = Callable[[object, Callable[[], syntax.Function], tuple[Port, ...]], Runnable]


class StreamResult:
    """The frames of a function's output stream; with several, tuples of their frames in step."""

    def __init__(self, readers: list[Iterator[Frame]], finish: Callable[[], Any]) -> None:
        self._readers, self._finish = readers, finish
        self._result: list[Any] = []
        self._frames = self._run()

    def _run(self) -> Iterator[Frame]:
        for frames in itertools.zip_longest(*self._readers, fillvalue=Frame(None)):
            items = tuple(frame.pixels for frame in frames)
            yield Frame(items, frames[0].time) if len(items) > 1 else frames[0]
        self._result.append(self._finish())

    def __iter__(self) -> StreamResult:
        return self

    def __next__(self) -> Any:
        return next(self._frames).pixels

    @property
    def result(self) -> Any:
        """The function's other outputs: one, a tuple of them, or None."""
        if not self._result:
            raise RunError("the other outputs are known only once the stream has ended")
        return self._result[0]


def call_stream_function(
    function: Function, arguments: Sequence[Any], compile: Compile | None = None
) -> Any:
    program = function._program
    given: list[Stream | Later] = []
    for parameter, argument in zip(function._inputs, arguments, strict=True):
        given.append(
            to_stream(parameter, argument)
            if parameter.type == "stream"
            else _known(prepare(parameter, argument))
        )
    definition = program._module.functions[function._name]
    results = _Steps(program._module, definition, given, compile or program._kernel).results()

    def finish() -> Any:
        pairs = zip(definition.outputs, results, strict=True)
        values = [_final(output, each()) for output, each in pairs if not isinstance(each, Stream)]
        return values[0] if len(values) == 1 else tuple(values) or None

    readers = [_fresh(each.reader(is_last=True)) for each in results if isinstance(each, Stream)]
    return StreamResult(readers, finish) if readers else finish()


def _known(value: Value) -> Later:
    return lambda: value


def _final(output: syntax.Parameter, value: Value | None) -> Any:
    if value is None and output.type != "array":
        raise RunError(f"the output '{output.name}' got no value", output.span)
    return _own(value[1]) if value else np.zeros((0, 0), np.int32)


def _own(value: Any) -> Any:
    """A frame that only passed through is still the caller's; what a kernel made is nobody's."""
    return (
        np.array(value)
        if isinstance(value, np.ndarray) and type(value.base).__name__ != "PyCapsule"
        else value
    )


def _fresh(frames: Iterator[Frame]) -> Iterator[Frame]:
    return (Frame(_own(frame.pixels), frame.time) for frame in frames)


class _Steps:
    def __init__(
        self,
        module: syntax.Module,
        function: syntax.Function,
        arguments: Sequence[Stream | Later],
        compile: Compile,
    ) -> None:
        self.module, self.function, self.compile = module, function, compile
        self.streams: dict[str, Stream] = {}
        self.variables: dict[str, Later] = {}
        self.needed_later: set[str] = set()
        for parameter, argument in zip(function.inputs, arguments, strict=True):
            self.define(parameter.name, argument, parameter)
        for output in function.outputs:
            if output.type in NUMBER_TYPES:
                self.variables.setdefault(
                    output.name, _known(prepare(Parameter(*vars(output).values()), 0))
                )
        self.outputs = {each.name: each.type for each in function.outputs}

    def define(
        self, name: str, value: Stream | Later, parameter: syntax.Parameter | None = None
    ) -> None:
        if parameter and isinstance(value, Stream) != (parameter.type == "stream"):
            raise SourceError(
                f"'{name}' is passed something that is no {parameter.type}", parameter.span
            )
        self.streams.pop(name, None)
        self.variables.pop(name, None)
        if isinstance(value, Stream):
            self.streams[name] = value
        else:
            self.variables[name] = value

    def results(self) -> list[Stream | Later]:
        body, plain = self.function.body, list[Node]()
        for position, node in enumerate([*body, None]):
            is_call = node is not None and fragments.is_stream_call(node, self.module)
            stream = node and fragments.frame_stream(node, self.streams)
            if node and not is_call and not stream:
                plain.append(node)
                continue
            if plain:
                self.needed_later = syntax.names(body[position:]) | self.outputs.keys()
                _Step(self, (self.function.name, position, "before"), plain, None, None)
                plain = []
            self.needed_later = syntax.names(body[position + 1 :]) | self.outputs.keys()
            if node and stream:
                _Step(self, (self.function.name, position), node.parts[2].parts, node, stream)
            elif node:
                self.assign_call(node)
        results: list[Stream | Later] = []
        for output in self.function.outputs:
            if output.type != "stream":
                results.append(self.variables.get(output.name, lambda: None))
            elif output.name in self.streams:
                results.append(self.streams[output.name])
            elif output.name not in syntax.names(body) and self.streams:
                results.append(next(iter(self.streams.values())))  # as an image output does
            else:
                raise SourceError(f"nothing is sent to the stream '{output.name}'", output.span)
        return results

    def assign_call(self, node: Node) -> None:
        results, targets = self.call(node), node.parts[1].parts
        if len(results) != len(targets):
            raise SourceError(
                f"'{node.value}' has {len(results)} output(s), not {len(targets)}", node.span
            )
        for target, result in zip(targets, results, strict=True):
            name = target.parts[0] if target.kind == "cast" else target
            if name.kind != "name":
                raise SourceError("a stream function's results go to plain names", target.span)
            self.define(name.value, result)

    def call(self, node: Node) -> list[Stream | Later]:
        if not fragments.is_stream_call(node, self.module):
            raise SourceError(
                f"'{node.value}' takes no stream: call it in a frame block", node.span
            )
        callee, arguments = self.module.functions[node.value], list[Stream | Later]()
        for part in node.parts[0].parts:
            arguments += (
                self.call(part)
                if part.kind == "call"
                else [self.argument(part, callee, len(arguments))]
            )
        if len(arguments) != len(callee.inputs):
            raise SourceError(
                f"'{node.value}' takes {len(callee.inputs)} input(s), not {len(arguments)}",
                node.span,
            )
        return _Steps(self.module, callee, arguments, self.compile).results()

    def argument(self, node: Node, callee: syntax.Function, position: int) -> Stream | Later:
        if node.kind == "name" and node.value in self.streams:
            reader = self.reader(node.value)
            return Stream(node.value, lambda: reader)
        name = target = Node("name", f"argument {node.span}", (), node.span)
        if position < len(callee.inputs) and callee.inputs[position].type != "stream":
            target = Node("cast", callee.inputs[position].type, (name,), node.span)
        self.needed_later.add(name.value)
        _Step(self, name.value, [Node("assign", "", (target, node), node.span)], None, None)
        return self.variables[name.value]

    def reader(self, name: str, replaced: bool = False) -> Iterator[Frame]:
        return self.streams[name].reader(is_last=replaced or name not in self.needed_later)


class _Step:
    """A frame block over `stream`, or statements that run once. It defines its results lazily."""

    def __init__(
        self,
        steps: _Steps,
        key: object,
        body: Sequence[Node],
        block: Node | None,
        stream: str | None,
    ) -> None:
        self.steps, self.key, self.body, self.block = steps, key, body, block
        self.unit: str | None = block.parts[0].parts[0].value if block else None
        mentioned, changed = (
            syntax.names(body) - {self.unit},
            fragments.may_change(body) - {self.unit},
        )
        self.known_streams = dict(steps.streams)
        self.wanted = list(
            {
                each.name: each
                for each in fragments.wanted(body, steps.streams, self.unit, stream or "")
            }.values()
        )
        self.sinks = sorted(
            name
            for name in syntax.appended(body)
            if name and steps.outputs.get(name) == "stream" and name != stream
        )
        self.before = {
            name: steps.variables[name] for name in sorted(mentioned) if name in steps.variables
        }
        outlives = steps.variables.keys() | steps.outputs.keys() if block else steps.needed_later
        self.changed = sorted(changed & outlives - steps.streams.keys() - set(self.sinks))
        self.beside = {
            each.stream: steps.reader(each.stream)
            for each in self.wanted
            if each.kind == "beside" and each.stream != stream
        }
        self.passes_on = (
            stream
            if stream in steps.needed_later and self.unit in fragments.may_change(body)
            else None
        )
        self.frames = (
            steps.reader(stream, replaced=bool(self.passes_on)) if stream else iter([Frame(None)])
        )
        self.queues: dict[str, deque[Frame]] = {
            name: deque() for name in filter(None, [*self.sinks, self.passes_on])
        }
        self.state: dict[str, Value] = {}
        self.kernels: dict[object, Runnable] = {}
        self.progress = self._run()
        for name in self.queues:
            earlier = (
                steps.reader(name, replaced=True)
                if name in self.sinks and name in steps.streams
                else iter(())
            )
            steps.define(name, Stream(name, partial(itertools.chain, earlier, self._items(name))))
        for name in self.changed:
            steps.define(name, partial(self._finally, name))

    def _items(self, name: str) -> Iterator[Frame]:
        while len(self.queues[name]) > 0 or next(self.progress, False):
            while self.queues[name]:
                yield self.queues[name].popleft()

    def _finally(self, name: str) -> Value | None:
        deque(self.progress, maxlen=0)
        return self.state.get(name)

    def _run(self) -> Iterator[bool]:
        self.state = {name: value for name, later in self.before.items() if (value := later())}
        calls = self._calls()
        threads = _core.topology()["threads"]
        for call in calls:
            kernel, outputs = self._kernel(call[0])
            frame = call[1].pixels
            is_stateless = not any(
                port
                for name, port in zip(outputs, kernel.outputs, strict=True)
                if name != self.unit
            )
            is_small = self.block is not None and threads > 1 and np.size(frame) < _SMALL_FRAME
            batch = [
                call,
                *itertools.islice(calls, 2 * threads - 1 if is_stateless and is_small else 0),
            ]
            for _ports, group in itertools.groupby(
                batch, key=lambda each: [port for port, _ in each[0].values()]
            ):
                self._run_together(list(group))
            yield True

    def _run_together(self, calls: list[tuple[dict[str, Value], Frame]]) -> None:
        kernel, outputs = self._kernel(calls[0][0])
        arguments = [
            tuple(value for _, value in (given | self.state).values()) for given, _ in calls
        ]
        for (_, frame), found in zip(calls, kernel.call_many(arguments), strict=True):
            results = iter(found)
            values = {
                name: (port, next(results))
                for name, port in zip(outputs, kernel.outputs, strict=True)
                if port
            }
            if self.unit in values:
                frame = Frame(values.pop(str(self.unit))[1], frame.time)
            if self.passes_on:
                self.queues[self.passes_on].append(frame)
            self.state |= values
            for number, item in results:
                slot, port = kernel.streams[number]
                self.queues[self.sinks[slot]].append(
                    Frame(item.item() if port.kind == "number" else item, frame.time)
                )

    def _kernel(self, given: dict[str, Value]) -> tuple[Runnable, list[str]]:
        inputs = given | self.state
        outputs = [*self.changed, *[str(self.unit)] * bool(self.passes_on)]
        ports = tuple(port for port, _ in inputs.values())
        key = (self.key, tuple(inputs), tuple(outputs))
        if (key, ports) not in self.kernels:
            streams = self.known_streams.keys() - set(self.sinks)
            function = fragments.fragment(
                self.steps.function, self.body, list(inputs), outputs, streams, self.sinks
            )
            self.kernels[key, ports] = self.steps.compile(key, lambda: function, ports)
        return self.kernels[key, ports], outputs

    def _calls(self) -> Iterator[tuple[dict[str, Value], Frame]]:
        """For each frame, the inputs that are not variables."""
        span = self.block.span if self.block else self.steps.function.span
        distances = {
            each.name: self._distance(each.distance) for each in self.wanted if each.distance
        }
        history: deque[Value] = deque(maxlen=max(distances.values(), default=0) + 1)

        def image(name: str, frame: Frame) -> Value:
            return prepare(Parameter(name, "image", span), frame.pixels)

        firsts: dict[str, Value] = {}
        for index, frame in enumerate(self.frames):
            given = {self.unit: image(self.unit, frame)} if self.unit else {}
            history += given.values()
            beside = {name: next(reader, None) for name, reader in self.beside.items()}
            for each in self.wanted:
                if each.kind == "index":
                    given[each.name] = Port("number", "int32"), index
                elif each.kind == "earlier":
                    given[each.name] = history[max(0, len(history) - 1 - distances[each.name])]
                elif each.kind == "first":
                    if each.name not in firsts:
                        firsts[each.name] = image(
                            each.name, self.known_streams[each.stream].first()
                        )
                    given[each.name] = firsts[each.name]
                elif (other := beside.get(each.stream, frame)) is None:
                    raise RunError(
                        f"the stream '{each.stream}' ends after {index} frame(s), before this one",
                        span,
                    )
                else:
                    given[each.name] = image(each.name, other)
            yield given, frame

    def _distance(self, node: Node) -> int:
        constants = {
            syntax.root_name(each.parts[0]): each.parts[1] for each in self.steps.module.constants
        }
        value = (
            self.state[node.value][1]
            if node.kind == "name" and node.value in self.state and node.value not in self.changed
            else None
        )
        literal = constants.get(node.value, node) if node.kind == "name" else node
        value = literal.value if value is None and literal.kind == "number" else value
        if not isinstance(value, int) or not 0 <= value <= _MAX_HISTORY:
            raise SourceError(
                "the k of f[-k] is a literal or a name that does not change, "
                f"from 0 to {_MAX_HISTORY}",
                node.span,
            )
        return value
