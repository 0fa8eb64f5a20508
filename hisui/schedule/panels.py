"""Fusion along one axis: scans, with the blocks before and after them, on a few lines at a time.

The lines of a scan are independent, so a panel of them can go through all its passes while it is in
the cache. A panel of rows is held transposed, which gives each row a lane of a vector. Assumes
name_values and remove_dead_code.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import around, effects
from hisui.analysis.facts import facts, reads_in_place
from hisui.ir import statements as s
from hisui.ir.exprs import ZERO, Buffer, Expr, with_args
from hisui.ir.rename import Namer, rename
from hisui.schedule.costs import vector_cost
from hisui.schedule.line_buffers import copy_stage

_AXES = {"down": "y", "up": "y", "right": "x", "left": "x"}


def transposed(scan: s.Stage, panels: Collection[Buffer]) -> s.Stage:
    """A scan along rows as one down the columns of panels that are held transposed."""

    def on_read(node: Expr) -> Expr:
        if node.op != "read" or node.data.buffer not in panels:
            return node
        x, y, *outside = node.args
        return with_args(node, (y, x, *outside))

    def on_store(each: s.Statement) -> s.Body:
        if isinstance(each, s.Store) and each.buffer in panels:
            return (replace(each, x=each.y, y=each.x),)
        return (each,)

    x0, x1, y0, y1 = scan.bounds
    return replace(
        scan,
        x=scan.y,
        y=scan.x,
        bounds=(y0, y1, x0, x1),
        body=s.transform(rename(scan.body, {}, on_read), on_store),
        order="down" if scan.order == "right" else "up",
    )


def form_panels(body: s.Body, fresh: Namer) -> s.Body:
    """A group's body is its panels, a stage that fills each, the scans, and one that drains."""
    for first in [each for each in body if isinstance(each, s.Stage) and each.order in _AXES]:
        if first in body:
            body = _Chain(body, first).grouped(fresh) or body
    return body


class _Chain:
    """Scans along one axis, of which each works on the only copy of the last one's result."""

    def __init__(self, body: s.Body, first: s.Stage) -> None:
        self.body, self.flow, self.axis = body, Dataflow(body), _AXES[first.order]
        self.bounds = first.bounds
        self.scans: list[s.Stage] = []
        self.images: list[Buffer] = []
        """The one that the first scan starts from, and then each scan's."""
        self.copying: list[s.Statement] = []
        for stage in self.flow.stages[self.flow.stages.index(first) :]:
            if not self._add(stage) and stage is first:
                break

    def _users(self, image: Buffer) -> list[s.Statement]:
        return [each for each in self.body if image in effects(each).reads | effects(each).writes]

    def _add(self, scan: s.Stage) -> bool:
        written = list(effects(scan).writes)
        if _AXES.get(scan.order) != self.axis or scan.bounds != self.bounds or len(written) != 1:
            return False
        (image,) = written
        if not isinstance(image, Buffer) or not self._keeps_to_lines(scan, image):
            return False
        match self._users(image):
            case [s.Share(_, source) as share, s.Unshare() as unshare, user, *later]:
                is_whole = user is scan and not any(image in effects(e).writes for e in later)
            case _:
                return False
        if not is_whole or self.bounds[::2] != (ZERO, ZERO):
            return False
        if self.images and (source != self.images[-1] or self._users(source)[3:] != [share]):
            return False
        if not self.images and self.flow.sizes.get(source) != self.bounds[1::2]:
            return False
        if around(self.body, [*self.copying, *self.scans, share, unshare, scan]) is None:
            return False
        self.images += [image] if self.images else [source, image]
        self.scans.append(scan)
        self.copying += [share, unshare]
        return True

    def _on_own_line(self, scan: s.Stage, image: Buffer) -> bool:
        across = int(self.axis == "x")
        line, known = (scan.x, scan.y)[across], facts(scan)
        places = [node.args[across] for node in known.reads.get(image, ())]
        return image not in known.measured and all(each is line for each in places)

    def _guides(self, scan: s.Stage) -> list[Buffer]:
        """The other images that a scan along rows needs transposed."""
        return [
            image
            for image in facts(scan).reads
            if self.axis == "x"
            and image not in effects(scan).writes
            and self.flow.sizes.get(image) == self.bounds[1::2]
            and self._on_own_line(scan, image)
        ]

    def _keeps_to_lines(self, scan: s.Stage, image: Buffer) -> bool:
        stores = [each for each in s.walk(scan.body) if image in each.writes()]
        here = scan.x, scan.y
        as_run = transposed(scan, [image, *self._guides(scan)]) if self.axis == "x" else scan
        return (
            not effects(scan).may_fail
            and image not in scan.arrays
            and all(isinstance(each, s.Store) and (each.x, each.y) == here for each in stores)
            and self._on_own_line(scan, image)
            and vector_cost(as_run).is_vector
        )

    def _filler(self) -> s.Stage | None:
        source = self.images[0]
        producer = self.flow.producers.get(source)
        is_ours = (
            producer is not None
            and self.flow.is_function(producer)
            and self.flow.made_by(producer) == [source]
            and self.flow.readers([source]) == self.copying[:1]
        )
        return producer if is_ours else None

    def _drain(self) -> s.Stage | None:
        match self._users(self.images[-1])[3:]:
            case [s.Stage() as reader] if (
                reader.bounds == self.bounds
                and self.flow.is_function(reader)
                and reads_in_place(reader, self.images[-1])
            ):
                return reader
        return None

    def grouped(self, fresh: Namer) -> s.Body | None:
        if not self.scans:
            return None
        members: list[s.Statement] = [*self.copying, *self.scans]
        ends: list[s.Stage | None] = []
        for end in (self._filler(), self._drain()):
            ends.append(end if end and around(self.body, [*members, end]) else None)
            members += filter(None, ends[-1:])
        filler, drain = ends
        if self.axis == "y" and len(self.scans) == 1 and not (filler or drain):
            return None  # whole rows stream better than a panel's short ones
        source, result, like = self.images[0], self.images[-1], self.scans[0]
        panel, size = fresh.buffer(result), self.bounds[1::2]
        stages = [
            rename([filler], {source: panel})[0] if filler else copy_stage(panel, source, like)
        ]
        guides = {each: fresh.buffer(each) for scan in self.scans for each in self._guides(scan)}
        stages += (copy_stage(guide, image, like) for image, guide in guides.items())
        for scan, image in zip(self.scans, self.images[1:], strict=True):
            stages += rename([scan], {image: panel} | {g: guides[g] for g in self._guides(scan)})
        stages += rename([drain], {result: panel}) if drain else [copy_stage(result, panel, like)]
        own = [s.Allocate(each, *size, zero=False) for each in (panel, *guides.values())]
        before, after = around(self.body, members) or ([], [])
        before += [] if drain else [s.Allocate(result, *size, zero=False)]
        return (*before, s.Group((*own, *stages), self.axis), *after)
