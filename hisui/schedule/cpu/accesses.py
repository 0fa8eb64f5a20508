"""Where the vectors of each load and store lie: in images, which are interleaved, and in lines."""

from __future__ import annotations

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr
from hisui.ir.types import Type
from hisui.schedule.cpu.body import VectorBody
from vsoc.support.arithmetic import ceil_div


class Shape(NamedTuple):
    """How the values of one step are cut into vectors. csrc/simd/lanes.h explains the order."""

    vector_bytes: int
    narrowest: int
    """The bytes of the lanes of which one vector holds a whole step, if the period is 1."""
    period: int
    """An index such as x / 2 repeats its steps after this many, and each phase gets vectors."""

    @property
    def step(self) -> int:
        """The elements that one iteration of the vector loop covers."""
        return self.vector_bytes // self.narrowest * self.period

    def parts(self, lane: Type) -> int:
        """The number of vectors that hold one step's values in these lanes."""
        return lane.bytes // self.narrowest * self.period


class Layout(NamedTuple):
    """How a row is kept, as `Line` in csrc/hisui/abi.h describes. The default is an image's."""

    planes: int = 1
    is_interleaved: bool = True

    def samples(self, buffer: Buffer) -> int:
        """The number of a pixel's samples that lie in one set of planes."""
        return buffer.channels if self.is_interleaved else 1

    def locate(self, sample: int, channel: int) -> tuple[int, int]:
        """The run that holds a sample, and its element there."""
        element, run = divmod(sample, self.planes)
        return run + (0 if self.is_interleaved else channel * self.planes), element


class VectorSource(NamedTuple):
    """The source of one vector: every stride-th element of a run, from `start + phase`."""

    run: int
    start: int
    """Where its loads begin. Neighbouring reads share them."""
    phase: int


class ReadAccess(NamedTuple):
    """Where a contiguous read's vectors lie, in elements of a run."""

    pace: Fraction
    """The elements that it advances for each one of the loop."""
    stride: int
    """The elements from lane to lane."""
    offset: Expr
    """A further shift, in pixels, that only the running program knows."""
    samples: int
    """The elements of one pixel of that shift."""
    sources: tuple[VectorSource, ...]
    """One for each of its parts."""
    spread: tuple[int, int]
    """The lowest and the highest pixel of an image that is loaded, around the scaled x."""


class WriteAccess(NamedTuple):
    """Where a store's vectors go. The first three members are as in a ReadAccess."""

    pace: Fraction
    offset: Expr
    samples: int
    start: int
    layout: Layout
    runs: int


def read_accesses(
    body: VectorBody, shape: Shape, layouts: Mapping[Buffer, Layout]
) -> dict[Expr, ReadAccess]:
    """Locates each contiguous read. `layouts` has the buffers that are lines."""
    located = {node: _locate(body, shape, layouts, node) for node in body.loads}
    anchors: dict[tuple[Buffer, Expr], int] = {}  # loads start whole strides away from these
    for node, (_, firsts) in located.items():
        buffer = node.buffer
        if buffer not in layouts:
            first = min(element for _, element in firsts) // buffer.channels * buffer.channels
            key = buffer, body.loads[node][1]
            anchors[key] = min(first, anchors.get(key, first))
    accesses = {}
    for node, (pace, firsts) in located.items():
        buffer, offset = node.buffer, body.loads[node][1]
        stride, anchor = int(pace * len(firsts)), anchors.get((buffer, offset), 0)
        sources = []
        for run, element in firsts:
            phase = (element - anchor) % stride
            sources.append(VectorSource(run, element - phase, phase))
        starts = [each.start for each in sources]
        spread = min(starts) // buffer.channels, ceil_div(max(starts), buffer.channels)
        samples = layouts.get(buffer, Layout()).samples(buffer)
        accesses[node] = ReadAccess(pace, stride, offset, samples, tuple(sources), spread)
    return accesses


def _locate(
    body: VectorBody, shape: Shape, layouts: Mapping[Buffer, Layout], node: Expr
) -> tuple[Fraction, list[tuple[int, int]]]:
    """Returns a read's pace, and the run and the first element of each of its parts."""
    buffer, channel = node.buffer, node.channel
    layout, (index, _) = layouts.get(buffer, Layout()), body.loads[node]
    samples, parts = layout.samples(buffer), range(shape.parts(node.type))
    if body.flat.channels > 1:
        pace, firsts = Fraction(1), [index.at(0) * samples + part for part in parts]
    else:
        within_pixel = channel if layout.is_interleaved else 0
        pace = index.scale * samples
        firsts = [index.at(part) * samples + within_pixel for part in parts]
    return pace / layout.planes, [layout.locate(each, channel) for each in firsts]


def write_access(body: VectorBody, store: s.Store, layout: Layout) -> WriteAccess:
    """Locates a store, whose stride is known to be one pixel."""
    split, samples = body.uniformity.affine(store.x), layout.samples(store.buffer)
    assert split is not None
    index, offset = split
    return WriteAccess(
        pace=Fraction(samples, body.flat.channels * layout.planes),
        offset=offset,
        samples=samples,
        start=index.at(0) * samples,
        layout=layout,
        runs=layout.planes * store.buffer.channels // samples,
    )
