"""A call of a stream function.

Nothing runs until its frames or variables are asked for, so a chain of blocks holds only a few
frames at a time.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from hisui.arguments import Resident, prepare
from hisui.driver.definition import Definition
from hisui.errors import RunError, output_without_value
from hisui.ir import streams as ir
from hisui.results import as_result
from hisui.run.streams.frames import PixelIterator, Source, to_source
from hisui.run.streams.steps import Edges, Lazy, StepRun, Typed
from hisui.signature import Parameter
from vsoc.support.video import Frame


class StreamResult(PixelIterator):
    """An iterator over the frames of a function's output stream, each a fresh array.

    With several output streams, it gives named tuples of their frames in step.
    """

    def __init__(
        self, readers: dict[Parameter, Iterator[Frame]], finish: Callable[[], Any], is_live: bool
    ) -> None:
        self._readers, self._finish = readers, finish
        self._result: list[Any] = []
        super().__init__(self._run(), is_live)

    def _run(self) -> Iterator[Frame]:
        for frames in itertools.zip_longest(*self._readers.values(), fillvalue=Frame(None)):
            items = as_result(list(self._readers), [frame.pixels for frame in frames])
            yield frames[0].with_pixels(items) if len(frames) > 1 else frames[0]
        self._result.append(self._finish())

    @property
    def result(self) -> Any:
        """The function's other outputs, once the stream has ended: one, a tuple, or None."""
        if not self._result:
            raise RunError("the other outputs are known only once the stream has ended")
        return self._result[0]


def call_on_streams(definition: Definition, arguments: Sequence[Any]) -> Any:
    """Return a StreamResult, or the outputs if none of them is a stream."""
    sources: dict[str, Source] = {}
    variables: dict[str, Lazy] = {}
    for parameter, argument in zip(definition.inputs, arguments, strict=True):
        if parameter.type == "stream":
            sources[parameter.name] = to_source(definition, parameter, argument)
        else:
            variables[parameter.name] = _constant(parameter, argument)
    graph = definition.graph(frozenset(name for name, each in sources.items() if each.reopens))
    edges = Edges(graph)
    for edge in graph.inputs:
        if isinstance(edge, ir.Stream):
            edges.sources[edge] = sources[edge.name]
        else:
            edges.variables[edge] = variables[edge.name]
    runs = _connect(definition, graph, edges)
    outputs = dict(zip(definition.outputs, graph.outputs, strict=True))

    def finish() -> Any:
        # The last block goes first, as it draws the frames through those before it.
        for run in [*(each for each in reversed(runs) if each.step.loop), *runs]:
            run.finish()
        values = {
            output: _final(output, edges.variables[edge]() if edge else None)
            for output, edge in outputs.items()
            if not isinstance(edge, ir.Stream)
        }
        return as_result(list(values), list(values.values())) if values else None

    streams = {output: edge for output, edge in outputs.items() if isinstance(edge, ir.Stream)}
    readers = {output: _fresh(edges.reader(edge)) for output, edge in streams.items()}
    is_live = any(edges.sources[edge].is_live for edge in streams.values())
    return StreamResult(readers, finish, is_live) if readers else finish()


def _connect(definition: Definition, graph: ir.StreamFunction, edges: Edges) -> list[StepRun]:
    """Define the edges that the nodes make, and return the steps."""
    runs = []
    for node in graph.nodes:
        match node:
            case ir.Step():
                runs.append(StepRun(definition, node, edges))
            case ir.Concatenate(result, first, second):
                frames = partial(itertools.chain, edges.reader(first), edges.reader(second))
                is_live = edges.sources[first].is_live or edges.sources[second].is_live
                edges.sources[result] = Source(result.name, frames, is_live=is_live)
            case ir.Zero(variable, output):
                edges.variables[variable] = _constant(output, 0)
    return runs


def _constant(parameter: Parameter, argument: Any) -> Lazy:
    """Keep a copy, as the caller may change its array before the last frame is asked for."""
    port, value = prepare(parameter, argument)
    typed = Typed(port, value.copy() if isinstance(value, np.ndarray) else value)
    return lambda: typed


def _final(output: Parameter, result: Typed | None) -> Any:
    """Return an output's value for the caller. An array that got no rows is empty."""
    if result is None and output.type != "array":
        raise output_without_value(output.name, output.span)
    return _owned(result.value) if result else np.zeros((0, 0), np.int32)


def _owned(value: Any) -> Any:
    """Return a value that the caller may keep and change. What a kernel made needs no copy."""
    is_callers = isinstance(value, np.ndarray) and type(value.base).__name__ != "PyCapsule"
    return np.array(value) if is_callers or isinstance(value, Resident) else value


def _fresh(frames: Iterator[Frame]) -> Iterator[Frame]:
    return (frame._replace(pixels=_owned(frame.pixels)) for frame in frames)
