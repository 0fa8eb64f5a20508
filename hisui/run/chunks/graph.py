"""A call with Dask arrays among its arguments builds a graph, and returns lazy Dask arrays."""

from __future__ import annotations

import copy
import itertools
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import dask.array as da
import numpy as np
from dask.base import compute, tokenize
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from hisui.analysis.sizes import known_inputs
from hisui.arguments import check_layout, placeholder, prepare
from hisui.driver.definition import Definition
from hisui.errors import ArgumentError
from hisui.results import as_result
from hisui.run.arrays import call_on_arrays
from hisui.run.chunks import totals
from hisui.run.chunks.crops import Crop, Piece, crop_for
from hisui.run.chunks.plan import make_plan
from hisui.run.chunks.recompute import recomputed_after
from hisui.run.chunks.steps import IMAGES, OTHERS, make_step, reductions_of
from hisui.run.chunks.tasks import Runner, assembled, lower_for_chunks
from hisui.signature import RASTERS, Parameter, Port
from vsoc.support.arrays import as_array

_FAN_IN = 16


def call_in_chunks(definition: Definition, arguments: Sequence[Any]) -> Any:
    if not any(each.type in RASTERS for each in definition.inputs):
        return call_on_arrays(definition, compute(*arguments, traverse=False))
    results = ChunkedCall(definition, arguments).results()
    return as_result(definition.outputs, results)


def explain_chunks(definition: Definition, arguments: Sequence[Any]) -> list[str]:
    has_images = any(each.type in RASTERS for each in definition.inputs)
    return ChunkedCall(definition, arguments).describe() if has_images else []


def _prepare(parameter: Parameter, value: Any) -> tuple[Port, Any]:
    """Prepare an argument. A Dask array is checked by its type and shape, and stays lazy."""
    if not isinstance(value, da.Array) or parameter.is_const:
        return prepare(parameter, value)
    if parameter.type in RASTERS and math.isnan(value.size):
        problem = f"'{parameter.name}' has chunks of unknown sizes"
        raise ArgumentError(problem, parameter.span, hint="call its compute_chunk_sizes() first")
    if parameter.type in RASTERS:
        check_layout(parameter, value.shape)
    return prepare(parameter, placeholder(value, longest_side=5))[0], value


class _Layer:
    """Tasks under one name, and the collections that they read."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.tasks: dict[Any, Any] = {}
        self.sources: dict[str, Any] = {}

    def add(self, work: Callable[..., Any], *inputs: Any) -> Any:
        """Add a task, and return its key.

        `inputs` are keys, or lists of keys. The rest is bound into `work`, hidden from Dask.
        """
        key = f"{self.name}-part", len(self.tasks)
        self.tasks[key] = (work, *inputs)
        return key

    def key_of(self, value: Delayed) -> Any:
        """Return the key of a value, and note that this layer reads it."""
        self.sources[value.key] = value
        return value.key

    def delayed(self, work: Callable[..., Any], *inputs: Any) -> Delayed:
        """Add the layer's last task, and return its result."""
        self.tasks[self.name] = (work, *inputs)
        return Delayed(self.name, self.graph())

    def graph(self) -> HighLevelGraph:
        return HighLevelGraph.from_collections(self.name, self.tasks, list(self.sources.values()))


def _identity(value: Any) -> Any:
    return value


def _checked_slice(
    name: str, shape: tuple[int, ...], dtype: np.dtype[Any], where: Any, chunk: Any
) -> Any:
    """Slice a chunk. Its shape and type are checked, as Dask takes `map_blocks` at its word."""
    pixels = _pixels(name, chunk)
    if pixels.shape != shape or pixels.dtype.name != dtype.name:
        raise ArgumentError(
            f"a chunk of '{name}' is {pixels.dtype.name} of shape {pixels.shape}, "
            f"but its Dask array says {dtype.name} of shape {shape}",
            hint="correct the dtype or the chunks where that array is made",
        )
    return pixels[where]


def _joined_blocks(name: str, blocks: Any) -> Any:
    return np.block(_pixels(name, blocks))


def _pixels(name: str, chunks: Any) -> Any:
    """Convert each chunk by itself, since joining them first would drop their masks."""
    if isinstance(chunks, list):
        return [_pixels(name, each) for each in chunks]
    return as_array(chunks, f"'{name}'")


class ChunkedCall:
    """The plan for one call on Dask arrays, from which its graph is built."""

    def __init__(self, definition: Definition, arguments: Sequence[Any]) -> None:
        self.definition = definition
        self.ports, self.values = zip(*map(_prepare, definition.inputs, arguments), strict=True)
        shapes = {
            index: self.values[index].shape[: port.axes]
            for index, port in enumerate(self.ports)
            if port.kind in RASTERS
        }
        largest = max(
            shapes, key=lambda at: (math.prod(shapes[at]), isinstance(self.values[at], da.Array))
        )
        self.largest, self.size = self.values[largest], shapes[largest][::-1]
        self.spread = [index for index, shape in shapes.items() if shape == shapes[largest]]
        self.lowered = lower_for_chunks(definition, self.ports)
        inputs, outputs = self.lowered.function.inputs, self.lowered.function.outputs
        whole = [name for index, name in enumerate(inputs) if index not in self.spread]
        whole += (
            n for n, it in zip(outputs, definition.outputs, strict=True) if it.type not in RASTERS
        )
        spread = [inputs[index] for index in self.spread]
        known = known_inputs(self.lowered.function, self.values)
        self.plan = make_plan(self.lowered.function, spread, whole, known, self.size)
        self.reductions = reductions_of(self.lowered.function, self.plan.division)
        self.chunks = self._chunks()
        self.edges = [list(itertools.accumulate(each, initial=0)) for each in self.chunks]
        self.totals: list[Delayed] = []

    def _chunks(self) -> list[tuple[int, ...]]:
        """Return the chunk sizes from x on: the caller's, or strips of about as many pixels."""
        size, may_cut = self.size, self.plan.may_cut
        given = da.asarray(self.largest).chunks[len(size) - 1 :: -1]
        wanted = [tuple(filter(None, each)) or (0,) for each in given]
        chunks = [each if may_cut[axis] else (size[axis],) for axis, each in enumerate(wanted)]
        if chunks != wanted:
            thin = max(axis for axis in range(len(size)) if may_cut[axis])
            area = math.prod(max(each) for axis, each in enumerate(chunks) if axis != thin)
            step = max(math.prod(map(max, wanted)) // max(area, 1), self.plan.halo[thin], 1)
            count, rest = divmod(size[thin], step)
            chunks[thin] = (step,) * count
            if rest or not count:
                chunks[thin] += (rest,)
        return chunks

    def describe(self) -> list[str]:
        """Return the lines that `explain` adds for Dask."""
        counts = "x".join(str(len(each)) for each in self.chunks)
        pairs = zip(self.plan.halo, self.chunks, strict=True)
        halo = "x".join(str(size if len(chunks) > 1 else 0) for size, chunks in pairs)
        lines = [f"on Dask: {counts} chunks, with a halo of {halo}"]
        for each in self.reductions:
            how = "one chunk after another" if each.operations is None else "in all chunks at once"
            lines.append(f"  line {each.line} is a pass of its own, {how}")
        return lines

    # ---- The graph ----

    def results(self) -> list[Any]:
        """Build the graph, and return a Dask array for each output."""
        definition = self.definition
        self.token = tokenize(
            definition.sources.key,
            tuple(definition.settings),
            definition.name,
            definition.list_lengths,
            self.values,
            self.chunks,
        )
        self.arguments = [self._argument(index, value) for index, value in enumerate(self.values)]
        is_spread = [
            str(name) in self.plan.division.buffers for name in self.lowered.function.outputs
        ]
        passes = [*range(len(self.reductions)), *([IMAGES] if any(is_spread) else [])]
        self.steps = {
            number: make_step(self.lowered, self.plan.division, number)
            for number in (*passes, *([] if all(is_spread) else [OTHERS]))
        }
        self.reads_again = any(self.steps[number].needs for number in passes)
        for number in range(len(self.reductions)):
            self.totals.append(self._total(number))
        images, others = self._images(is_spread), self._others(is_spread)
        return [next(images if each else others) for each in is_spread]

    def _layer(self, what: str) -> _Layer:
        return _Layer(f"{self.definition.name}-{what}-{self.token}")

    def _argument(self, index: int, value: Any) -> Any:
        """Return an argument as a Dask collection, copied, as the caller may change it later."""
        if index in self.spread:
            return da.asarray(value).rechunk((*self.chunks[::-1], -1)[: value.ndim])
        layer = self._layer(f"argument{index}")
        if not isinstance(value, da.Array):
            return layer.delayed(partial(_identity, copy.copy(value)))
        name = self.definition.inputs[index].name
        blocks = value.to_delayed(optimize_graph=False)
        keys = (
            np.frompyfunc(layer.key_of, 1, 1)(blocks) if value.ndim else layer.key_of(blocks.item())
        )
        return layer.delayed(partial(_joined_blocks, name), keys.tolist() if value.ndim else keys)

    def _runner(self, number: int) -> tuple[Runner, list[Delayed]]:
        """Return what runs a step, and the totals that the step needs."""
        step = self.steps[number]
        runner = Runner(self.definition, self.ports, step.extra_ports, self.plan.division, number)
        return runner, [self.totals[index] for index in step.needs]

    def _arguments_after(self, earlier: list[Delayed], layer: _Layer) -> list[Any]:
        """Return the arguments for a pass that waits for the `earlier` totals.

        Its chunks are computed anew, since to keep them between passes would hold the whole image.
        """
        arguments = list(self.arguments)
        if earlier and self.reads_again:
            for index in self.spread:
                arguments[index] = recomputed_after(
                    arguments[index], earlier, tokenize(layer.name, index)
                )
        return arguments

    def _positions(self) -> Iterator[tuple[int, ...]]:
        """Yield each chunk's indices, in NumPy's order of the axes."""
        return itertools.product(*(range(len(each)) for each in reversed(self.chunks)))

    def _cropped(
        self, layer: _Layer, arguments: list[Any], position: tuple[int, ...] | None
    ) -> tuple[tuple[Crop, ...], list[Any]]:
        """Return the crops and the arguments' keys for the chunk at a position, or for none."""
        rank = len(self.size)
        if position is None:
            crops = tuple(map(Crop, self.size))
        else:
            axes = zip(self.edges, position[::-1], self.plan.halo, strict=True)
            found = [crop_for(*axis, self.plan.division.wraps) for axis in axes]
            crops, pieces = tuple(crop for crop, _ in found), [each for _, each in found[::-1]]

        def key_of(parameter: Parameter, value: Any) -> Any:
            if isinstance(value, Delayed):
                return layer.key_of(value)
            if position is None:
                return layer.add(partial(np.zeros, (0,) * rank + value.shape[rank:], value.dtype))
            layer.sources[value.name] = value

            along = [*pieces, [(0, slice(None))]][: value.ndim]  # the channels are in one chunk

            def nested(*chosen: Piece) -> Any:
                if len(chosen) < value.ndim:
                    return [nested(*chosen, each) for each in along[len(chosen)]]
                numbers, where = zip(*chosen, strict=True)
                shape = tuple(sides[at] for sides, at in zip(value.chunks, numbers, strict=True))
                work = partial(_checked_slice, parameter.name, shape, value.dtype, where)
                return layer.add(work, (value.name, *numbers))

            return layer.add(assembled, nested())

        return crops, list(map(key_of, self.definition.inputs, arguments))

    def _total(self, number: int) -> Delayed:
        """Add the tasks of one reduction, and return its result over all chunks."""
        layer, reduction = self._layer(f"total{number}"), self.reductions[number]
        runner, needed = self._runner(number)
        head = self._layer(f"first{number}")
        crops, keys = self._cropped(head, self.arguments, None)
        work = partial(runner.first, crops, len(reduction.state))
        start = first = head.delayed(work, keys, list(map(head.key_of, needed)))
        if reduction.operations is not None:
            head = self._layer(f"neutral{number}")
            start = head.delayed(partial(totals.neutral, reduction.operations), head.key_of(first))
        arguments, earlier = self._arguments_after([start], layer), list(map(layer.key_of, needed))

        def chunk(position: tuple[int, ...], before: Any) -> Any:
            crops, keys = self._cropped(layer, arguments, position)
            return layer.add(partial(runner.reduce, crops), before, keys, earlier)

        state = layer.key_of(first)
        if reduction.operations is None:
            for position in self._positions():
                state = chunk(position, state)
            return layer.delayed(totals.finished, state)
        parts = [state, *(chunk(position, layer.key_of(start)) for position in self._positions())]
        while len(parts) > 1:
            groups = (parts[index : index + _FAN_IN] for index in range(0, len(parts), _FAN_IN))
            parts = [
                layer.add(partial(totals.joined, reduction.operations), *each) for each in groups
            ]
        return layer.delayed(totals.finished, parts[0])

    def _images(self, is_spread: list[bool]) -> Iterator[Any]:
        """Yield the outputs that come in chunks."""
        layer = self._layer("chunk")
        runner, needed = self._runner(IMAGES)
        arguments, earlier = self._arguments_after(needed, layer), list(map(layer.key_of, needed))
        computed = {}
        for position in self._positions():
            crops, keys = self._cropped(layer, arguments, position)
            computed[position] = layer.add(partial(runner.images, crops), keys, earlier)
        for index, port in enumerate(itertools.compress(self.lowered.outputs, is_spread)):
            assert port is not None
            rank, name = port.native()[1], self._layer(f"image{index}").name
            tasks = {
                (name, *position, 0)[: rank + 1]: (operator.getitem, key, index)
                for position, key in computed.items()
            }
            yield _array(name, tasks, layer, (*self.chunks[::-1], (port.channels,))[:rank], port)

    def _others(self, is_spread: list[bool]) -> Iterator[Any]:
        """Yield the outputs that are computed once, from the totals."""
        layer = self._layer("results")
        runner, needed = self._runner(OTHERS)
        crops, keys = self._cropped(layer, self.arguments, None)
        computed = layer.add(partial(runner.run, crops), keys, list(map(layer.key_of, needed)))
        outputs = zip(self.lowered.outputs, self.plan.sizes, strict=True)
        for index, (port, size) in enumerate(
            itertools.compress(outputs, map(operator.not_, is_spread))
        ):
            assert port is not None
            rank, name = port.native()[1], self._layer(f"result{index}").name
            shape = size[:1] if rank == 1 else (*reversed(size), port.channels)[:rank]
            chunks = tuple((math.nan if side is None else side,) for side in shape)
            tasks = {(name, *[0] * rank): (operator.getitem, computed, index)}
            yield _array(name, tasks, layer, chunks, port)


def _array(name: str, tasks: dict[Any, Any], layer: _Layer, chunks: Any, port: Port) -> Any:
    below = layer.graph()
    graph = HighLevelGraph(
        {**below.layers, name: tasks}, {**below.dependencies, name: {layer.name}}
    )
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), port.dtype))
