"""Folds volumes into images, so that loops, vectors and kernels need only two axes.

A volume of w x h x d becomes an image of h * d rows, with its planes one below another, and two
variables that hold h and d. A read applies the border rule to y and to z, and takes the row
z * h + y. A stage goes over rows, and y and z follow from the row's number.

An array of three or more axes counts as a volume, with one more variable for each further axis.

The function's interface changes with it, as `FoldedKernel` and `hisui build` expect:

- The height and the depth of each volume follow all other inputs, or all other outputs.
- A volume that is yielded comes after an array of its height and depth, on SIZES_STREAM.

A GPU's tiles are small boxes, and they and their stages keep their three axes.

This comes after fusion, whose footprints need the three axes. It assumes remove_dead_code.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import (
    ABOUT_A_BUFFER,
    DEPTH,
    HEIGHT,
    MAX_EXTENT,
    WIDTH,
    ZERO,
    Buffer,
    Expr,
    Name,
    assume,
    const,
    extent,
    extent_name,
    inside,
    is_volume,
    make,
    opaque,
    select,
    var,
)
from hisui.ir.folded import Folded, Origin, folded_coordinate
from hisui.ir.ops import Border, Op
from hisui.ir.rename import rename
from hisui.ir.types import I32
from hisui.passes.gathers import with_gathers
from hisui.signature import SIZES_STREAM

_Axes = tuple[int, int]
"""The axis that varies from row to row, and the one that varies from run to run of rows."""
_BY_PLANE: _Axes = HEIGHT, DEPTH
_BY_SLAB: _Axes = DEPTH, HEIGHT
"""A scan along z takes the rows of one y together, so that its runs are independent too."""
_SIZES = Buffer("yielded_sizes", I32)


def fold_volumes(function: s.Function, *, scans_as_loops: bool = False) -> Folded:
    """Return the function without volumes.

    With `scans_as_loops`, each line of a scan along y or z becomes one unit with a loop.
    """
    folder = _Folder(scans_as_loops)
    body = folder.body(function.body, {})
    inputs, outputs = map(_folded_interface, (function.inputs, function.outputs))
    return Folded(s.Function(function.name, inputs, outputs, body), folder.origins)


def _image(name: Name) -> Name:
    return _as_image(name) if isinstance(name, Buffer) else name


def _as_image(buffer: Buffer) -> Buffer:
    return replace(buffer, rank=2) if is_volume(buffer) else buffer


def _size_variables(volume: Buffer) -> tuple[Expr, ...]:
    """Return the variables that hold a volume's height, its depth, and any further extents."""
    ends = ["plane_rows", "planes", *map(extent_name, range(DEPTH + 1, volume.rank))]
    return tuple(var(f"{volume}_{end}", I32, (0, MAX_EXTENT)) for end in ends)


def _folded_interface(names: Sequence[Name]) -> tuple[Name, ...]:
    return (*map(_image, names), *_size_variables_of(names))


def _row_count(a: Expr, b: Expr) -> Expr:
    """Multiply two extents. The checker and the callers refuse volumes with more rows."""
    rows = a * b
    return rows if rows.low >= 0 and rows.high <= MAX_EXTENT else assume(rows, 0, MAX_EXTENT)


def _landed(at: Expr, size: Expr, border: Border) -> Expr:
    """Return the index that a border rule gives, or 0 if the size is 0."""
    if border is Border.CLAMP:
        return make(Op.MAX, make(Op.MIN, at, size - 1), ZERO)
    period = make(Op.MAX, size if border is Border.WRAP else (size - 1) * 2, const(1))
    rest = make(Op.MOD, at, period)
    if border is Border.WRAP:
        return select(rest < 0, rest + period, rest)
    distance = make(Op.ABS, rest)
    return make(Op.MIN, distance, period - distance)


class _Rows(NamedTuple):
    """How a stage over a volume goes through its rows."""

    counter: Expr
    stops: Mapping[Expr, Expr]
    """For y and for z, the size within which it stays."""
    own: tuple[Expr, ...] | None
    """The outer coordinate, the run's length and the inner coordinate, if they give the counter."""


_Known = dict[Expr, Expr]
"""For some heights and depths of volumes, a variable or a constant that holds them at present."""


class _Folder:
    def __init__(self, scans_as_loops: bool) -> None:
        self.origins: dict[s.Stage, Origin] = {}
        self._scans_as_loops = scans_as_loops
        self._by_slab: set[Buffer] = set()
        """The panels of scans along z, whose rows lie in the order in which those take them."""
        self._tiles: set[Buffer] = set()

    # ---- Statements ----

    def body(self, body: s.Body, known: _Known, rows: _Rows | None = None) -> s.Body:
        known = dict(known)
        return tuple(new for each in body for new in self._statement(each, known, rows))

    def _statement(self, old: s.Statement, known: _Known, rows: _Rows | None) -> s.Body:
        """Fold a statement, and bring `known` up to date."""
        if isinstance(old, s.Stage | s.Group):
            _forget(known, old)
            return (
                self._stage(old, known) if isinstance(old, s.Stage) else self._group(old, known),
            )
        if s.inner(old):
            head = self._with_operands(_without_bodies(old), known, rows)
            _forget(known, old)
            parts = iter((old.body, old.otherwise) if isinstance(old, s.If) else [s.inner(old)])
            return (s.with_bodies(head, lambda _: self.body(next(parts), known, rows)),)
        new = self._with_operands(old, known, rows)
        sizes = _new_sizes(old, new, known)
        _forget(known, old)
        match old:
            case s.Assign(target, value) if value.op is Op.EXTENT and is_volume(value.buffer):
                known.setdefault(value, target)
            case s.Defines(volume) if sizes:
                pairs = enumerate(sizes, HEIGHT)
                known |= {extent(volume, axis): it for axis, it in pairs if not it.args}
                return (self._with_images(new), *map(s.Assign, _size_variables(volume), sizes))
            case s.Yield(_, volume) if is_volume(volume):
                return (*_yield_sizes(volume), self._with_images(new))
        return (self._with_images(new),)

    def _group(self, group: s.Group, known: _Known) -> s.Group:
        known, body = dict(known), list[s.Statement]()
        axes: _Axes | None = _BY_PLANE
        if group.axis is s.GroupAxis.Z:
            axes = _BY_SLAB
            self._by_slab.update(group.own)
        elif group.axis is s.GroupAxis.TILES:
            axes = None
            self._tiles.update(group.own)
        for each in group.body:
            if isinstance(each, s.Stage):
                body.append(self._stage(each, known, axes))
                continue
            new = self._with_operands(each, known, None)
            assert isinstance(new, s.Allocate)
            known |= {extent(new.buffer, axis): size for axis, size in enumerate(new.sizes)}
            body.append(self._with_images(new))
        return replace(group, body=tuple(body))

    def _stage(self, old: s.Stage, known: _Known, axes: _Axes | None = _BY_PLANE) -> s.Stage:
        """Fold the reads and stores of a stage, and unless `axes` is None also its own rows."""
        body, stage = old.body, self._with_operands(_without_bodies(old), known, None)
        assert isinstance(stage, s.Stage)
        stage = replace(
            stage,
            arrays=frozenset(map(_as_image, stage.arrays)),
            carried=frozenset(e if e in self._tiles else _image(e) for e in stage.carried),
        )
        if axes is None or len(stage.coordinates) <= DEPTH:
            return with_gathers(replace(stage, body=self.body(body, known)))
        is_across_rows = stage.order.axis in (HEIGHT, DEPTH)
        if is_across_rows and facts(old).pattern.name != "ordered":
            axes = _BY_SLAB if stage.order.axis == DEPTH else _BY_PLANE
            if self._scans_as_loops:
                return with_gathers(_with_loop(replace(stage, body=self.body(body, known)), axes))

        (inner, outer), at = axes, stage.coordinates
        run, runs = (_length(stage, axis) for axis in axes)
        counter = var(f"{old.y.name}row", I32, (0, MAX_EXTENT))
        is_plain = stage.starts[HEIGHT:] == (ZERO, ZERO) and stage.backward_axis not in axes
        stops = {at[axis]: stage.stops[axis] for axis in axes if at[axis].low >= 0}
        rows = _Rows(counter, stops, (at[outer], run, at[inner]) if is_plain else None)
        body, divisor = self.body(body, known, rows), make(Op.MAX, run, const(1))
        steps = {inner: make(Op.MOD, counter, divisor), outer: counter / divisor}
        places = {at[axis]: _coordinate(stage, axis, steps[axis]) for axis in axes}
        origin = Origin(old, run, stage.starts[DEPTH])
        stage = replace(
            stage,
            coordinates=(stage.x, counter),
            bounds=(*stage.bounds[:2], ZERO, _row_count(run, runs)),
            body=rename(body, places),
            order=s.Order.DOWN if is_across_rows else stage.order,
        )
        stage = with_gathers(stage)
        self.origins[stage] = origin
        return stage

    def _with_images(self, statement: s.Statement) -> s.Statement:
        """Name the image in place of each volume that a statement makes, changes or hands on."""
        if isinstance(statement, s.Allocate) and self._folds(statement.buffer):
            width, *others = statement.sizes
            statement = replace(statement, sizes=(width, reduce(_row_count, others)))
        named = [*statement.writes(), *statement.reads(), getattr(statement, "buffer", ZERO)]
        volumes = {each: _image(each) for each in named if self._folds(each)}
        return rename([statement], volumes)[0] if volumes else statement

    def _folds(self, name: Name) -> bool:
        return is_volume(name) and name not in self._tiles

    # ---- Expressions ----

    def _with_operands(self, old: s.Statement, known: _Known, rows: _Rows | None) -> s.Statement:
        """Fold the expressions of a statement that holds no others, and the place of a store."""

        def rule(node: Expr) -> Expr:
            if node.op not in ABOUT_A_BUFFER or not self._folds(volume := node.buffer):
                return node
            image = _as_image(volume)
            if node.op is Op.EXTENT:
                return _size(volume, node.axis, known) if node.axis else extent(image, WIDTH)
            if node.op is Op.INSIDE:
                return inside(image, self._place(volume, node.args, Border.CONSTANT, known, rows))
            place = self._place(volume, node.indices, node.border, known, rows)
            access = node.access._replace(buffer=image, gathered=())
            return opaque(Op.READ, node.type, (*place, *node.outside), access, node)

        (new,) = rename([old], {}, rule)
        if isinstance(new, s.Store) and self._folds(new.buffer):
            border = Border.INSIDE if new.is_inside else Border.CONSTANT
            return replace(new, indices=self._place(new.buffer, new.indices, border, known, rows))
        return new

    def _place(
        self, volume: Buffer, at: Sequence[Expr], border: Border, known: _Known, rows: _Rows | None
    ) -> tuple[Expr, Expr]:
        """Return the column and the row of a position. Beyond a constant border, the row is -1."""
        axes = _BY_SLAB if volume in self._by_slab else range(HEIGHT, volume.rank)
        sizes, indices, tests = [_size(volume, axis, known) for axis in axes], [], []
        for index, size in zip((at[axis] for axis in axes), sizes, strict=True):
            is_inside = border is Border.INSIDE or (rows and rows.stops.get(index) is size)
            if not is_inside and border is Border.CONSTANT:
                tests.append((index >= 0) & (index < size))
            elif not is_inside:
                index = _landed(index, size, border)
            indices.append(index)
        row = indices[-1]
        for inner, run in zip(indices[-2::-1], sizes[-2::-1], strict=True):
            row = rows.counter if rows and rows.own == (row, run, inner) else row * run + inner
        for test in tests:
            row = select(test, row, const(-1))
        return at[WIDTH], row


def _size(volume: Buffer, axis: int, known: _Known) -> Expr:
    return known.get(extent(volume, axis)) or _size_variables(volume)[axis - HEIGHT]


def _without_bodies(statement: s.Statement) -> s.Statement:
    return s.with_bodies(statement, lambda _: ())


def _new_sizes(old: s.Statement, new: s.Statement, known: _Known) -> Sequence[Expr]:
    """Return the height and the depth that a statement gives to a volume, if it makes one."""
    if isinstance(old, s.Share) and is_volume(old.source):
        return [_size(old.source, axis, known) for axis in range(HEIGHT, old.source.rank)]
    return new.sizes[HEIGHT:] if isinstance(new, s.Allocate) and is_volume(new.buffer) else ()


def _forget(known: _Known, statement: s.Statement) -> None:
    """Drop what a statement may make untrue. A store changes no size."""
    parts = (each for each in s.walk([statement]) if not isinstance(each, s.Changes))
    changed = {name for each in parts for name in each.writes()}
    changed |= set(_size_variables_of(changed))
    for size, holder in list(known.items()):
        if size.buffer in changed or holder in changed:
            del known[size]


def _size_variables_of(names: Iterable[Name]) -> Iterator[Expr]:
    return (size for each in filter(is_volume, names) for size in _size_variables(each))


def _yield_sizes(volume: Buffer) -> Iterator[s.Statement]:
    yield s.Allocate(_SIZES, (const(volume.rank - 1), const(1)), zero=False)
    for index, size in enumerate(_size_variables(volume)):
        yield s.Store(_SIZES, (const(index), ZERO), (size,), is_inside=True)
    yield s.Yield(SIZES_STREAM, _SIZES)


def _length(stage: s.Stage, axis: int) -> Expr:
    return make(Op.MAX, stage.stops[axis] - stage.starts[axis], ZERO)


def _coordinate(stage: s.Stage, axis: int, steps: Expr) -> Expr:
    """Return the value that a coordinate has after so many steps along its axis."""
    is_backward = axis == stage.backward_axis
    at = stage.stops[axis] - 1 - steps if is_backward else steps + stage.starts[axis]
    return folded_coordinate(at)


def _with_loop(scan: s.Stage, axes: _Axes) -> s.Stage:
    """Return a stage with a unit for each line of a scan, which goes along it in a loop."""
    (inner, outer), at = axes, scan.coordinates
    steps, line = (var(f"{at[axis].name}step", I32, (0, MAX_EXTENT)) for axis in axes)
    places = {at[inner]: _coordinate(scan, inner, steps), at[outer]: _coordinate(scan, outer, line)}
    return replace(
        scan,
        coordinates=(scan.x, line),
        bounds=(*scan.bounds[:2], ZERO, _length(scan, outer)),
        body=(s.For(steps, ZERO, _length(scan, inner), rename(scan.body, places)),),
        order=s.Order.ANY,
    )
