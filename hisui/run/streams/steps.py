"""One step of a stream function as it runs. It makes no more frames than are asked for."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hisui import _core
from hisui.arguments import prepare
from hisui.driver.definition import Definition
from hisui.driver.target import Kernel
from hisui.errors import RunError
from hisui.ir import streams as ir
from hisui.run.streams.frames import Source
from hisui.signature import RASTERS, Port
from vsoc.support.pairing import check_in_step
from vsoc.support.video import Frame

_SMALL_FRAME = 1 << 19  # samples; threads gain more from whole frames than from parts of these
_MAX_HISTORY = 10_000


class Typed(NamedTuple):
    """A value with its type."""

    port: Port
    value: Any


Lazy = Callable[[], Typed | None]
"""Gives a variable's value, if it has one. Earlier steps may have to run for it."""


class Edges:
    """What the edges of a graph carry in one call."""

    def __init__(self, graph: ir.StreamFunction) -> None:
        self.sources: dict[ir.Stream, Source] = {}
        self.variables: dict[ir.Variable, Lazy] = {}
        self.graph = graph
        self.made_kinds: dict[ir.Stream, str] = {}
        """Image or volume, for the streams to which a step has sent one."""
        self.readers_left = graph.reader_counts.copy()

    def reader(self, stream: ir.Stream) -> Iterator[Frame]:
        self.readers_left[stream] -= 1
        return self.sources[stream].reader(is_last=not self.readers_left[stream])


class _Iteration(NamedTuple):
    inputs: dict[str, Typed]
    """The unit and the taps."""
    frame: Frame


class StepRun:
    """Runs a step when its edges are read, or when it is finished. Making one defines them."""

    def __init__(self, definition: Definition, step: ir.Step, edges: Edges) -> None:
        self.definition, self.step, self._edges = definition, step, edges
        loop = step.loop
        self._forwarded = loop.forwarded if loop else None
        self._frames = edges.reader(loop.source) if loop else iter([Frame(None)])
        self._paired = {each: edges.reader(each) for each in step.paired_streams}
        path = edges.sources[loop.source].path if loop else None
        read = (loop.source, *self._paired) if loop else ()
        self._is_live = any(edges.sources[each].is_live for each in read)
        for stream in self._paired:
            if path and (other := edges.sources[stream].path):
                check_in_step(path, other)
        self._firsts = {
            tap.name: edges.sources[tap.stream]
            for tap in step.taps
            if isinstance(tap, ir.FirstFrame)
        }
        self._distances = {
            tap.name: edges.variables[tap.distance]
            for tap in step.taps
            if isinstance(tap, ir.EarlierFrame)
        }
        self._state: dict[str, Typed] = {}
        self._queues: dict[ir.Stream, deque[Frame]] = {}
        self._unread: set[ir.Stream] = set()
        """Of these streams, no more than the first frame is ever asked for."""
        self._progress = self._run({n: edges.variables[v] for n, v in step.initial.items()})
        for stream in filter(None, (*step.sinks, self._forwarded)):
            self._queues[stream] = deque()
            if not edges.readers_left[stream]:
                self._unread.add(stream)
            origin = path if stream is self._forwarded else None
            items = partial(self._items, stream)
            edges.sources[stream] = Source(stream.name, items, path=origin, is_live=self._is_live)
        for name, variable in step.results.items():
            edges.variables[variable] = partial(self._result, name)

    # ---- What it gives ----

    def finish(self) -> None:
        """Run the step on all its remaining frames."""
        deque(self._progress, maxlen=0)

    def _result(self, name: str) -> Typed | None:
        self.finish()
        return self._state.get(name)

    def _items(self, stream: ir.Stream) -> Iterator[Frame]:
        """Yield the items of a stream that the step makes, and run it as far as they need."""
        queue = self._queues[stream]
        while len(queue) > 0 or next(self._progress, False):
            while queue:
                yield queue.popleft()

    def _send(self, stream: ir.Stream, frame: Frame) -> None:
        queue = self._queues[stream]
        if not (queue and stream in self._unread):
            queue.append(frame)

    # ---- Running ----

    def _run(self, initial: Mapping[str, Lazy]) -> Iterator[bool]:
        """Yield after each batch of frames. Small, stateless, recorded frames run side by side."""
        self._state = {name: value for name, lazy in initial.items() if (value := lazy())}
        iterations = self._iterations()
        threads = _core.topology()["threads"] if self.step.loop and not self._is_live else 1
        for first in iterations:
            batch, kernel = [first], self._kernel(first)
            is_stateless = not any(kernel.outputs[: len(self.step.results)])
            if threads > 1 and is_stateless and np.size(first.frame.pixels) < _SMALL_FRAME:
                batch += itertools.islice(iterations, 2 * threads - 1)
            for _, alike in itertools.groupby(batch, _ports):
                self._run_together(list(alike))
            yield True

    def _kernel(self, iteration: _Iteration) -> Kernel:
        fragment = self.step.fragment
        ports = {name: each.port for name, each in (iteration.inputs | self._state).items()}
        part = fragment.key, tuple(ports)
        lower = partial(self.definition.lower_fragment, fragment, ports)
        return self.definition.part_kernel(part, lower, tuple(ports.values()))

    def _run_together(self, batch: list[_Iteration]) -> None:
        """Run iterations whose inputs have the same types, and pass on what they give."""
        kernel = self._kernel(batch[0])
        calls = [tuple(it.value for it in (each.inputs | self._state).values()) for each in batch]
        for (_, frame), found in zip(batch, kernel.call_many(calls), strict=True):
            rest = iter(found)
            outputs = [Typed(port, next(rest)) if port else None for port in kernel.outputs]
            if self._forwarded and self.step.loop:
                self._edges.made_kinds[self._forwarded] = self.step.loop.kind
                changed = outputs.pop()
                self._send(self._forwarded, frame.with_pixels(changed.value) if changed else frame)
            for name, output in zip(self.step.results, outputs, strict=True):
                if output:
                    self._state[name] = output
            for number, item in rest:
                slot, port = kernel.streams[number]
                if port.kind in RASTERS:
                    self._edges.made_kinds[self.step.sinks[slot]] = port.kind
                pixels = item.item() if port.kind == "number" else item
                sent = frame.with_pixels(pixels)._replace(is_volume=port.kind == "volume")
                self._send(self.step.sinks[slot], sent)

    # ---- What it takes ----

    def _iterations(self) -> Iterator[_Iteration]:
        """Yield the inputs for each frame, or just once if the step is no frame block."""
        step = self.step
        distances = {name: k.value for name, lazy in self._distances.items() if (k := lazy())}
        if not all(0 <= distance <= _MAX_HISTORY for distance in distances.values()):
            raise RunError(f"the k of f[-k] must lie between 0 and {_MAX_HISTORY}", step.span)
        history: deque[Typed] = deque(maxlen=max(distances.values(), default=0) + 1)
        firsts: dict[str, Typed] = {}
        for index, frame in enumerate(self._frames):
            inputs: dict[str, Typed] = {}
            if step.loop:
                inputs[step.loop.unit] = image = self._image(
                    step.loop.unit, step.loop.source, frame
                )
                history.append(image)
                frame = frame._replace(pixels=_as_a_kernel_gives_it(image))
            paired = {stream: next(reader, None) for stream, reader in self._paired.items()}
            for tap in step.taps:
                match tap:
                    case ir.FrameIndex(name):
                        inputs[name] = Typed(ir.INDEX_PORT, index)
                    case ir.EarlierFrame(name):
                        inputs[name] = history[max(0, len(history) - 1 - distances[name])]
                    case ir.FirstFrame(name, stream):
                        if name not in firsts:
                            firsts[name] = self._image(name, stream, self._firsts[name].first())
                        inputs[name] = firsts[name]
                    case ir.PairedFrame(name, stream, label):
                        if (other := paired.get(stream, frame)) is None:
                            problem = f"the stream '{label}' ends after {index} frame(s)"
                            raise RunError(f"{problem}, before this one", step.span)
                        inputs[name] = self._image(name, stream, other)
            yield _Iteration(inputs, frame)

    def _image(self, name: str, stream: ir.Stream, frame: Frame) -> Typed:
        made, dimensions = self._edges.made_kinds.get(stream), len(np.shape(frame.pixels))
        parameter = self._edges.graph.frame_parameter(name, stream, self.step, made, dimensions)
        port, pixels = prepare(parameter, frame.pixels)
        return Typed(port, self.definition.target.upload(port, pixels))


def _ports(iteration: _Iteration) -> list[Port]:
    return [each.port for each in iteration.inputs.values()]


def _as_a_kernel_gives_it(image: Typed) -> Any:
    """Return the pixels, without an axis for a single channel."""
    pixels = image.value
    shape = pixels.shape[: image.port.native()[1]]
    return pixels if pixels.shape == shape else pixels.reshape(shape)
