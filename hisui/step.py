"""One step of a stream function: a frame block, or the statements between two."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from hisui import _core
from hisui.arguments import prepare
from hisui.errors import RunError, SourceError
from hisui.frames import Stream
from hisui.front import fragments, syntax
from hisui.front.syntax import Node
from hisui.signature import Parameter, Port
from vsoc.support.pairing import check_in_step
from vsoc.support.video import Frame

if TYPE_CHECKING:
    from hisui.streams import Planner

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
Keep = Callable[[Port, Any], Any]
"""Makes a frame that several calls take, such as f[-1], reach their target only once."""


class Step:
    """A frame block over `stream`, or statements that run once. It defines its results lazily."""

    def __init__(
        self,
        plan: Planner,
        key: object,
        body: Sequence[Node],
        block: Node | None,
        stream: str | None,
    ) -> None:
        self.plan, self.key, self.body, self.block = plan, key, body, block
        self.unit: str | None = block.parts[0].parts[0].value if block else None
        mentioned, changed = (
            syntax.names(body) - {self.unit},
            fragments.may_change(body) - {self.unit},
        )
        self.known_streams = dict(plan.streams)
        self.wanted = list(
            {
                each.name: each
                for each in fragments.wanted(body, plan.streams, self.unit, stream or "")
            }.values()
        )
        self.sinks = sorted(
            name
            for name in syntax.appended(body)
            if name and plan.outputs.get(name) == "stream" and name != stream
        )
        self.before = {
            name: plan.variables[name] for name in sorted(mentioned) if name in plan.variables
        }
        outlives = plan.variables.keys() | plan.outputs.keys() if block else plan.needed_later
        self.changed = sorted(changed & outlives - plan.streams.keys() - set(self.sinks))
        self.beside = {
            each.stream: plan.reader(each.stream)
            for each in self.wanted
            if each.kind == "beside" and each.stream != stream
        }
        path = plan.streams[stream].path if stream else None
        for name in self.beside:
            if path and (other := plan.streams[name].path):
                check_in_step(path, other)
        # Frames that cannot be read again go on through this block, so that none has to be kept.
        self.passes_on = None
        if stream and self.unit in fragments.may_change(body):
            self.passes_on = stream if stream in plan.needed_later else None
        elif stream and not plan.streams[stream].reopens:
            self.passes_on = stream if stream in plan.read_later else None
        self.frames = plan.reader(stream, bool(self.passes_on)) if stream else iter([Frame(None)])
        self.distances = {
            each.name: self._distance(each.distance) for each in self.wanted if each.distance
        }
        plan.steps.append(self)
        self.queues: dict[str, deque[Frame]] = {
            name: deque() for name in filter(None, [*self.sinks, self.passes_on])
        }
        self.state: dict[str, Value] = {}
        self.kernels: dict[object, Runnable] = {}
        self.progress = self._run()
        for name in self.queues:
            earlier = (
                plan.reader(name, is_last=True)
                if name in self.sinks and name in plan.streams
                else iter(())
            )
            frames = partial(itertools.chain, earlier, self._items(name))
            plan.define(name, Stream(name, frames, path=path if name == self.passes_on else None))
        for name in self.changed:
            plan.define(name, partial(self._finally, name))

    def _items(self, name: str) -> Iterator[Frame]:
        while len(self.queues[name]) > 0 or next(self.progress, False):
            while self.queues[name]:
                yield self.queues[name].popleft()

    def finish(self) -> None:
        deque(self.progress, maxlen=0)

    def _finally(self, name: str) -> Value | None:
        self.finish()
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
            if self.passes_on:
                changed = values.pop(str(self.unit), None)
                self.queues[self.passes_on].append(
                    frame.with_pixels(changed[1]) if changed else frame
                )
            self.state |= values
            for number, item in results:
                slot, port = kernel.streams[number]
                self.queues[self.sinks[slot]].append(
                    frame.with_pixels(item.item() if port.kind == "number" else item)
                )

    def _kernel(self, given: dict[str, Value]) -> tuple[Runnable, list[str]]:
        inputs = given | self.state
        outputs = [*self.changed, *[str(self.unit)] * bool(self.passes_on)]
        ports = tuple(port for port, _ in inputs.values())
        key = (self.key, tuple(inputs), tuple(outputs))
        if (key, ports) not in self.kernels:
            streams = self.known_streams.keys() - set(self.sinks)
            function = fragments.fragment(
                self.plan.function, self.body, list(inputs), outputs, streams, self.sinks
            )
            self.kernels[key, ports] = self.plan.compile(key, lambda: function, ports)
        return self.kernels[key, ports], outputs

    def _calls(self) -> Iterator[tuple[dict[str, Value], Frame]]:
        """For each frame, the inputs that are not variables."""
        span = self.block.span if self.block else self.plan.function.span
        distances = {name: found[1] for name, later in self.distances.items() if (found := later())}
        if not all(0 <= distance <= _MAX_HISTORY for distance in distances.values()):
            raise RunError(f"the k of f[-k] must lie between 0 and {_MAX_HISTORY}", span)
        history: deque[Value] = deque(maxlen=max(distances.values(), default=0) + 1)

        def image(name: str, frame: Frame) -> Value:
            port, pixels = prepare(Parameter(name, "image", span), frame.pixels)
            return port, self.plan.keep(port, pixels)

        firsts: dict[str, Value] = {}
        for index, frame in enumerate(self.frames):
            given = {self.unit: image(self.unit, frame)} if self.unit else {}
            history += given.values()
            for port, pixels in given.values():  # as it would leave a kernel
                shape = pixels.shape[: port.native()[1]]
                frame = frame._replace(
                    pixels=pixels if pixels.shape == shape else pixels.reshape(shape)
                )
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

    def _distance(self, node: Node) -> Later:
        if syntax.names([node]) & fragments.given_values(self.body):
            raise SourceError("the k of f[-k] must get its value before the frame block", node.span)
        return self.plan.evaluate(node, "int")
