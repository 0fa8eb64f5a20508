"""Running a stream function.

Its top level is cut into steps: frame blocks, calls of other stream functions, and the statements
between. Nothing runs until its frames or variables are asked for, so a chain of blocks holds only a
few frames at a time.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hisui.arguments import Resident, prepare
from hisui.errors import RunError, SourceError
from hisui.frames import Stream, to_stream
from hisui.front import fragments, syntax
from hisui.front.syntax import Node
from hisui.signature import NUMBER_TYPES, Parameter, Port
from hisui.step import Compile, Keep, Later, Step, Value
from vsoc.support.diagnostics import Span
from vsoc.support.video import Frame

if TYPE_CHECKING:
    from hisui.program import Function


class StreamResult:
    """An iterator over the frames of a function's output stream, each a fresh array.

    With several output streams, it gives tuples of their frames in step.
    """

    def __init__(self, readers: list[Iterator[Frame]], finish: Callable[[], Any]) -> None:
        self._readers, self._finish = readers, finish
        self._result: list[Any] = []
        self._frames = self._run()

    def _run(self) -> Iterator[Frame]:
        for frames in itertools.zip_longest(*self._readers, fillvalue=Frame(None)):
            items = tuple(frame.pixels for frame in frames)
            yield frames[0].with_pixels(items) if len(items) > 1 else frames[0]
        self._result.append(self._finish())

    def __iter__(self) -> StreamResult:
        return self

    def __next__(self) -> Any:
        return next(self._frames).pixels

    @property
    def result(self) -> Any:
        """The function's other outputs, once the stream has ended: one, a tuple, or None."""
        if not self._result:
            raise RunError("the other outputs are known only once the stream has ended")
        return self._result[0]


def call_stream_function(
    function: Function, arguments: Sequence[Any], compile: Compile | None = None
) -> Any:
    program = function._program
    given: list[Stream | Later] = []
    for parameter, argument in zip(function._inputs, arguments, strict=True):
        if parameter.type == "stream":
            given.append(to_stream(parameter, argument))
        else:  # the caller may change its array before the frames are asked for, or in between
            port, value = prepare(parameter, argument)
            given.append(_known((port, value.copy() if isinstance(value, np.ndarray) else value)))
    definition = program._module.functions[function._name]
    steps: list[Step] = []
    keep: Keep = _as_it_is
    if program._options.target == "opencl" and not compile:
        from hisui.opencl.calls import keep_on_device

        keep = keep_on_device
    results = Planner(
        program._module, definition, given, compile or program._kernel, keep, steps
    ).results()

    def finish() -> Any:
        # The last block first, as it draws the frames through those before it.
        for step in [*(each for each in reversed(steps) if each.block), *steps]:
            step.finish()
        pairs = zip(definition.outputs, results, strict=True)
        values = [_final(output, each()) for output, each in pairs if not isinstance(each, Stream)]
        return values[0] if len(values) == 1 else tuple(values) or None

    readers = [_fresh(each.reader(is_last=True)) for each in results if isinstance(each, Stream)]
    return StreamResult(readers, finish) if readers else finish()


def _as_it_is(_: Port, pixels: Any) -> Any:
    return pixels


def _known(value: Value) -> Later:
    return lambda: value


def _final(output: Parameter, value: Value | None) -> Any:
    if value is None and output.type != "array":
        raise RunError(
            f"the output '{output.name}' is not given a value on every path",
            output.span,
            hint="give it one before the frame block, such as the stream's first frame",
        )
    return _own(value[1]) if value else np.zeros((0, 0), np.int32)


def _own(value: Any) -> Any:
    """A frame that only passed through is still the caller's; what a kernel made is nobody's."""
    is_callers = isinstance(value, np.ndarray) and type(value.base).__name__ != "PyCapsule"
    return np.array(value) if is_callers or isinstance(value, Resident) else value


def _fresh(frames: Iterator[Frame]) -> Iterator[Frame]:
    return (frame._replace(pixels=_own(frame.pixels)) for frame in frames)


class Planner:
    """Goes through the top level of one call, and adds its steps to `steps`."""

    def __init__(
        self,
        module: syntax.Module,
        function: syntax.Function,
        arguments: Sequence[Stream | Later],
        compile: Compile,
        keep: Keep,
        steps: list[Step],
    ) -> None:
        self.module, self.function, self.compile, self.steps = module, function, compile, steps
        self.keep = keep
        self.streams: dict[str, Stream] = {}
        self.variables: dict[str, Later] = {}
        self.needed_later: set[str] = set()
        self.read_later: set[str] = set()
        """The streams of which more than the first frame is needed."""
        self.outputs = {each.name: each.type for each in function.outputs}
        for parameter, argument in zip(function.inputs, arguments, strict=True):
            if isinstance(argument, Stream) != (parameter.type == "stream"):
                problem = f"'{parameter.name}' is passed something that is no {parameter.type}"
                raise SourceError(problem, parameter.span)
            self.define(parameter.name, argument)
        for output in function.outputs:
            if output.type in NUMBER_TYPES:
                zero = prepare(output, 0)
                self.variables.setdefault(output.name, _known(zero))

    def define(self, name: str, value: Stream | Later) -> None:
        self.streams.pop(name, None)
        self.variables.pop(name, None)
        if isinstance(value, Stream):
            self.streams[name] = value
        else:
            self.variables[name] = value

    def reader(self, name: str, is_last: bool = False) -> Iterator[Frame]:
        return self.streams[name].reader(is_last or name not in self.read_later)

    def source_of(self, output: Parameter) -> str:
        """An image or stream output that the body never mentions is the first such input."""
        inputs = self.function.inputs
        named = syntax.names(self.function.body) | {each.name for each in inputs}
        if output.name in named or output.type not in ("image", "stream"):
            return output.name
        return next((each.name for each in inputs if each.type == output.type), output.name)

    def look_ahead(self, rest: Sequence[Node]) -> None:
        results = set(map(self.source_of, self.function.outputs))
        self.needed_later = syntax.names(rest) | results
        self.read_later = fragments.read_through(rest) | results

    def results(self) -> list[Stream | Later]:
        body, plain = self.function.body, list[Node]()
        for position, node in enumerate([*body, None]):
            stream = node and fragments.frame_stream(node, self.streams)
            if node and not stream and not fragments.moves_streams(node, self.module, self.streams):
                plain.append(node)
                continue
            if plain:
                self.look_ahead(body[position:])
                Step(self, (self.function.name, position, "before"), plain, None, None)
                plain = []
            self.look_ahead(body[position + 1 :])
            if node and stream:
                Step(self, (self.function.name, position), node.parts[2:], node, stream)
            elif node and node.kind == "assign":
                self.assign(node.parts[0], self.argument(node.parts[1], []))
            elif node:
                results, targets = self.call(node), node.parts[1].parts
                if len(results) != len(targets):
                    problem = f"'{node.value}' has {len(results)} output(s), not {len(targets)}"
                    raise SourceError(problem, node.span)
                for target, result in zip(targets, results, strict=True):
                    self.assign(target, result)
        return list(map(self.result, self.function.outputs))

    def result(self, output: Parameter) -> Stream | Later:
        name = self.source_of(output)
        if output.type != "stream":
            return self.variables.get(name, lambda: None)
        if name not in self.streams:
            raise SourceError(f"nothing is sent to the stream '{name}'", output.span)
        return self.streams[name]

    def assign(self, target: Node, value: Stream | Later) -> None:
        name = syntax.root_name(target)
        if not isinstance(value, Stream):  # as any assignment, with its conversions and checks
            self.run_once(target, self.named(value, target.span))
        elif (
            name
            and target.kind in ("name", "cast")
            and self.outputs.get(name, "stream") == "stream"
        ):
            self.define(name, value)
        else:
            raise SourceError("a stream cannot be assigned to this", target.span)

    def named(self, value: Later, span: Span) -> Node:
        self.define(name := f"result {len(self.steps)}", value)
        return Node("name", name, (), span)

    def run_once(self, target: Node, value: Node) -> None:
        Step(
            self,
            (target.span, target.value),
            [Node("assign", "", (target, value), target.span)],
            None,
            None,
        )

    def evaluate(self, node: Node, declared: str | None = None) -> Later:
        name = Node("name", f"value {len(self.steps)}", (), node.span)
        self.needed_later.add(name.value)
        self.run_once(Node("cast", declared, (name,), node.span) if declared else name, node)
        return self.variables[name.value]

    def call(self, node: Node) -> list[Stream | Later]:
        callee, parts = self.module.functions[node.value], node.parts[0].parts
        arguments: list[Stream | Later] = []
        for index, part in enumerate(parts):
            is_call = part.kind == "call"
            arguments += self.call(part) if is_call else [self.argument(part, parts[index + 1 :])]
        if len(arguments) != len(callee.inputs):
            problem = f"'{node.value}' takes {len(callee.inputs)} input(s), not {len(arguments)}"
            raise SourceError(problem, node.span)
        for index, (parameter, value) in enumerate(zip(callee.inputs, arguments, strict=True)):
            if not isinstance(value, Stream) and parameter.type != "stream":
                arguments[index] = self.evaluate(self.named(value, node.span), parameter.type)
        return Planner(
            self.module, callee, arguments, self.compile, self.keep, self.steps
        ).results()

    def argument(self, node: Node, following: Sequence[Node]) -> Stream | Later:
        if node.kind != "name" or node.value not in self.streams:
            return self.evaluate(node)
        stream = self.streams[node.value]
        is_last = node.value not in self.read_later | syntax.names(following)
        return stream.branch(is_last)
