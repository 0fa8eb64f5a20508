"""One name for each value, so that later passes can tell which stage reads whose pixels.

Calls and assignments leave chains of copies, and reuse names. Where a body has stages, each new
image and number gets a name of its own, copies are looked through, and equal sizes become the same
variable. The old names get their values back where the body ends. It assumes `carried` is filled
in, and leaves dead code.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from hisui.analysis.effects import lasting_writes, leaves_loop
from hisui.ir import statements as s
from hisui.ir.exprs import (
    TRUE,
    ZERO,
    Buffer,
    Expr,
    Name,
    const,
    extent_name,
    extents,
    inside,
    postorder,
    read,
    var,
    without_border,
)
from hisui.ir.ops import Border, Op
from hisui.ir.rename import Namer, rename, stem_of
from hisui.ir.types import I32, U8
from hisui.passes.coordinates import spell_out_coordinates

Size = tuple[Expr, ...]
_MAX_UNROLLED_STAGES = 32


def unroll_stage_loops(function: s.Function) -> s.Function:
    """Unroll each short loop around stages into a chain of them, which can be fused."""

    def rule(loop: s.Statement) -> s.Body:
        if not (isinstance(loop, s.For) and loop.start.is_const and loop.stop.is_const):
            return (loop,)
        iterations = range(loop.start.value, max(loop.start.value, loop.stop.value))
        stages = sum(isinstance(each, s.Stage) for each in s.walk(loop.body))
        is_short = stages and stages * (iterations.stop - iterations.start) <= _MAX_UNROLLED_STAGES
        if not is_short or any(map(leaves_loop, loop.body)):
            return (loop,)
        copies = (rename(loop.body, {loop.index: const(k, loop.index.type)}) for k in iterations)
        return tuple(each for copy in copies for each in copy)

    return replace(function, body=s.transform(function.body, rule))


def name_values(function: s.Function) -> s.Function:
    """Give each image and each number a name of its own, in every body that has stages."""
    fresh = Namer("v")
    lasting = {*function.inputs, *lasting_writes(function.body)}

    def with_own_names(each: s.Statement) -> s.Body:
        """Rename each variable from outside that a unit sets before it reads it."""
        if not isinstance(each, s.Stage):
            return (each,)
        reused = (name for name in s.written_in(each.body) if name in lasting)
        names = {name: fresh(name) for name in reused if name not in each.carried}
        return (replace(each, body=rename(each.body, names)) if names else each,)

    return replace(function, body=_named(s.transform(function.body, with_own_names), fresh, {}))


def _named(body: s.Body, fresh: Namer, sizes: dict[Buffer, Size]) -> s.Body:
    if any(isinstance(each, s.Stage) for each in body):
        return _Naming(fresh, sizes).run(body)
    return tuple(s.with_bodies(each, lambda part: _named(part, fresh, sizes)) for each in body)


class _Naming:
    """Renames one body, with `current` as the name that each variable's value now has."""

    def __init__(self, fresh: Namer, sizes: dict[Buffer, Size]) -> None:
        self.fresh, self.sizes = fresh, dict(sizes)
        self.out: list[s.Statement] = []
        self.current: dict[Name, Name] = {}
        self.numbers: dict[Expr, Expr] = {}
        self.outlines: dict[Size, Buffer] = {}
        self.content: dict[Buffer, Buffer | None] = {}
        """For a buffer that nothing has stored to yet: whose pixels it has, or None for zeros."""

    def run(self, body: s.Body) -> s.Body:
        self.take(lasting_writes(body))
        for statement in body:
            self.step(statement)
        self.give_back(list(self.current))
        return tuple(self.out)

    def take(self, names: Iterable[Name]) -> None:
        """Copy variables into new names, where the body begins or after control flow."""
        for name in names:
            self.current[name] = self.fresh(name)
            self.out.append(s.copy(self.current[name], name))

    def renew(self, names: Iterable[Name]) -> None:
        """Copy values before they change in place, since other names may stand for them."""
        for name in names:
            before, self.current[name] = self.current[name], self.fresh(name)
            self.out.append(s.copy(self.current[name], before))

    def give_back(self, names: Iterable[Name]) -> None:
        """Copy the current values back to the variables' old names."""
        self.out += (s.copy(name, self.current[name]) for name in names)

    def size(self, buffer: Buffer) -> Size:
        if buffer not in self.sizes:
            self.sizes[buffer] = tuple(
                self.define(var(f"{stem_of(buffer)}_{extent_name(each.axis)}_", I32), each)
                for each in extents(buffer)
            )
        return self.sizes[buffer]

    def outline(self, size: Size) -> Buffer:
        """Return an image without channels, so that a test of `inside` needs no pixels."""
        if size not in self.outlines:
            made = self.outlines[size] = self.fresh.buffer(
                Buffer("outline", U8, channels=0, rank=len(size))
            )
            self.sizes[made] = size
            self.out.append(s.Allocate(made, size, zero=False))
        return self.outlines[size]

    def define(self, like: Expr, value: Expr) -> Expr:
        name = self.fresh.variable(like, (max(like.low, value.low), min(like.high, value.high)))
        self.out.append(s.Assign(name, value))
        return name

    def number(self, like: Expr, value: Expr) -> Expr:
        """Return a constant or a variable for a value, and the same one for equal values."""
        while value.op == Op.ASSUME and _is_within(value.args[0], value):
            value = value.args[0]
        if value.is_const or (value.op == Op.VAR and _is_within(value, like)):
            return value
        if any(node.op == Op.READ for node in postorder([value])):
            return self.define(like, value)
        if value not in self.numbers:
            self.numbers[value] = self.define(var(like.name, like.type), value)
        return self.numbers[value]

    def renamed(self, statement: s.Statement) -> s.Statement:
        """Return a statement with the current names, and with variables for the extents."""
        changing = {self.current.get(name, name) for name in s.written_in([statement])}
        if not (s.inner(statement) or isinstance(statement, s.Changes)):
            changing = set()
        local = changing - {self.current.get(name, name) for name in lasting_writes([statement])}
        local |= {self.current.get(each, each) for each in getattr(statement, "arrays", ())}

        def rule(node: Expr) -> Expr:
            if node.op == Op.EXTENT and node.buffer not in changing:
                return self.size(node.buffer)[node.axis]
            if node.op == Op.INSIDE and isinstance(statement, s.Stage) and node.buffer not in local:
                return inside(self.outline(self.size(node.buffer)), node.indices)
            return node

        return rename([statement], self.current, rule)[0]

    def value(self, like: Expr, original: Expr) -> Expr:
        return self.number(like, self.renamed(s.If(original, ())).exprs()[0])

    def step(self, statement: s.Statement) -> None:
        current = self.current
        match statement:
            case s.Assign(target, value):
                current[target] = self.value(target, value)
            case s.Share(buffer, source):
                current[buffer] = current.get(source, source)
            case s.Unshare(buffer):
                old = current[buffer]
                assert isinstance(old, Buffer)
                copy = current[buffer] = self.fresh.buffer(buffer)
                self.sizes[copy] = self.size(old)
                self.content[copy] = self.content.get(old, old)
                self.out += [s.Share(copy, old), s.Unshare(copy)]
            case s.Allocate(buffer, zero=zero):
                sides = self.renamed(statement).exprs()
                size = tuple(self.number(var("size", I32), each) for each in sides)
                made = self.allocate(buffer, size, zero)
                if zero:
                    self.content[made] = None
            case s.Table(name) | s.TreeSum(name):
                current[name] = self.fresh(name)
                self.out.append(self.renamed(statement))
            case s.Append(buffer):
                self.renew([buffer])
                self.change(self.renamed(statement))
            case s.Stage():
                self.stage(statement)
            case s.If() | s.For() | s.Loop() | s.Break():
                written = lasting_writes([statement])
                self.give_back(list(current) if leaves_loop(statement) else written)
                for name in written:
                    del current[name]
                self.out += _named((self.renamed(statement),), self.fresh, self.sizes)
                self.take(written)
            case _:
                self.change(self.renamed(statement))

    def allocate(self, buffer: Buffer, size: Size, zero: bool) -> Buffer:
        made = self.current[buffer] = self.fresh.buffer(buffer)
        self.sizes[made] = size
        self.out.append(s.Allocate(made, size, zero))
        return made

    def change(self, statement: s.Statement) -> None:
        """Add a statement that writes in place, and forget what was known of its buffers."""
        self.out.append(statement)
        for each in s.walk([statement]):
            for name in each.writes():
                if isinstance(name, Buffer):
                    self.content.pop(name, None)
            if isinstance(each, s.Append):
                self.sizes.pop(each.buffer, None)

    def stage(self, original: s.Stage) -> None:
        bounds = tuple(self.value(var("edge", I32), each) for each in original.bounds)
        grown = {each.buffer for each in s.walk(original.body) if isinstance(each, s.Append)}
        self.renew(e for e in lasting_writes([original]) if isinstance(e, Expr) or e in grown)
        stage = self.renamed(original)
        assert isinstance(stage, s.Stage)
        stage = spell_out_coordinates(replace(stage, bounds=bounds), self.sizes)
        if all(each is ZERO for each in stage.starts):
            stage = self.covering(stage, stage.stops)
        self.change(stage)

    def covering(self, stage: s.Stage, size: Size) -> s.Stage:
        """Drop the border tests on images of the stage's size, and renew those it fills."""
        here = stage.coordinates
        local = set(s.written_in(stage.body)) - stage.carried

        def fits(buffer: Buffer) -> bool:
            return buffer not in local | stage.arrays and self.size(buffer) == size

        def known_inside(node: Expr) -> Expr:
            if node.op == Op.INSIDE and node.args == here and fits(node.buffer):
                return TRUE
            if node.op == Op.READ and node.indices == here and fits(node.buffer):
                return without_border(node)
            return node

        def proven(each: s.Statement) -> s.Body:
            if isinstance(each, s.Store) and each.indices == here and fits(each.buffer):
                return (replace(each, is_inside=True),)
            return () if isinstance(each, s.Check) and each.condition is TRUE else (each,)

        stage = replace(stage, body=s.transform(rename(stage.body, {}, known_inside), proven))
        for store in stage.body if stage.order == s.Order.ANY else ():
            if isinstance(store, s.Store) and store.indices == here and fits(store.buffer):
                stage = self.made_anew(stage, store.buffer, size)
        return stage

    def made_anew(self, stage: s.Stage, buffer: Buffer, size: Size) -> s.Stage:
        """Let a stage that stores every pixel of a copy store to new memory instead."""
        statements = list(s.walk(stage.body))
        nodes = s.nodes_in(stage.body)
        reads = [node for node in nodes if node.op == Op.READ and node.buffer == buffer]
        stores = [index for index, each in enumerate(statements) if buffer in each.writes()]
        if (
            buffer not in self.content
            or any(node.args != stage.coordinates for node in reads)
            or any(buffer in each.reads() for each in statements[stores[0] + 1 :])
        ):
            return stage
        source = self.content[buffer]
        name = next(name for name, now in self.current.items() if now == buffer)
        assert isinstance(name, Buffer)
        made = self.allocate(name, size, zero=False)

        def old_pixel(node: Expr) -> Expr:
            if node.op != Op.READ or node.buffer != made:
                return node
            if source is None:
                return const(0, node.type)
            return read(source, stage.coordinates, node.channel, Border.INSIDE)

        (renamed,) = rename([stage], {buffer: made}, old_pixel)
        assert isinstance(renamed, s.Stage)
        return renamed


def _is_within(a: Expr, b: Expr) -> bool:
    return bool(b.low <= a.low and a.high <= b.high)
