"""Fusion along one axis: scans, with the blocks before and after them, on a few lines at a time.

The lines of a scan are independent, so a panel of them can go through all its passes while it is in
the cache. A panel of rows is held transposed, which gives each row a lane of a vector. It assumes
name_values and remove_dead_code.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import around, effects
from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import DEPTH, Buffer, Expr, with_args
from hisui.ir.ops import Op
from hisui.ir.rename import rename
from hisui.schedule.costs import vector_cost
from hisui.schedule.decisions import Fusion, Reason, Refusal, Scheduler, refuse
from hisui.schedule.legality import adjacency_refusal, in_place_refusal, repeat_refusal
from hisui.schedule.line_buffers import copy_stage

_AXES = {
    s.Order.DOWN: s.GroupAxis.Y,
    s.Order.UP: s.GroupAxis.Y,
    s.Order.RIGHT: s.GroupAxis.X,
    s.Order.LEFT: s.GroupAxis.X,
    s.Order.FORWARD: s.GroupAxis.Z,
    s.Order.BACKWARD: s.GroupAxis.Z,
}


def transposed(scan: s.Stage, panels: Collection[Buffer]) -> s.Stage:
    """Return a scan along rows as one down the columns of panels that are held transposed."""

    def on_read(node: Expr) -> Expr:
        if node.op != Op.READ or node.buffer not in panels:
            return node
        x, y, *rest = node.args
        return with_args(node, (y, x, *rest))

    def on_store(each: s.Statement) -> s.Body:
        if isinstance(each, s.Store) and each.buffer in panels:
            return (replace(each, indices=(each.y, each.x, *each.indices[DEPTH:])),)
        return (each,)

    x0, x1, y0, y1, *planes = scan.bounds
    return replace(
        scan,
        coordinates=(scan.y, scan.x, *scan.coordinates[DEPTH:]),
        bounds=(y0, y1, x0, x1, *planes),
        body=s.transform(rename(scan.body, {}, on_read), on_store),
        order=s.Order.DOWN if scan.order == s.Order.RIGHT else s.Order.UP,
    )


def form_panels(body: s.Body, scheduler: Scheduler) -> s.Body:
    """Group each chain of scans along one axis with the stages before and after it.

    A group's body is its panels, a stage that fills each, the scans, and a stage that drains.
    """
    for first in [each for each in body if isinstance(each, s.Stage) and each.order in _AXES]:
        if first in body:
            body = _Chain(body, first, scheduler).grouped() or body
    return body


class _Chain:
    """Scans along one axis, of which each works on the only copy of the last one's result."""

    def __init__(self, body: s.Body, first: s.Stage, scheduler: Scheduler) -> None:
        self.body, self.flow, self.axis = body, Dataflow(body), _AXES[first.order]
        self.bounds, self.size, self.scheduler = first.bounds, first.stops, scheduler
        self.scans: list[s.Stage] = []
        self.images: list[Buffer] = []
        """The image that the first scan starts from, and then each scan's result."""
        self.copying: list[s.Statement] = []
        """The Share and the Unshare before each scan."""
        if refusal := self._add(first):
            scheduler.decide(Fusion.PANELS, (), first, first, refusal)
            return
        for stage in self.flow.stages[self.flow.stages.index(first) + 1 :]:
            last, image = self.scans[-1], self.images[-1]
            if stage.order in _AXES and self._copied_for(stage, image):
                scheduler.decide(Fusion.PANELS, [image], last, stage, self._add(stage))

    def _users(self, image: Buffer) -> list[s.Statement]:
        return [each for each in self.body if image in effects(each).reads | effects(each).writes]

    def _copied_for(self, scan: s.Stage, image: Buffer) -> bool:
        """Return whether a scan works on a copy of this image."""
        shares = (each for each in self.body if isinstance(each, s.Share) and each.source == image)
        return any(each.buffer in effects(scan).writes for each in shares)

    def _add(self, scan: s.Stage) -> Refusal | None:
        """Add a scan to the chain, or tell why it cannot join."""
        if _AXES[scan.order] != self.axis:
            return refuse(Reason.OTHER_AXIS, scan)
        if scan.bounds != self.bounds:
            return refuse(Reason.OTHER_SIZE, scan)
        match list(effects(scan).writes):
            case [Buffer() as image] if image not in scan.arrays:
                if refusal := self._line_refusal(scan, image):
                    return refusal
            case _:
                return refuse(Reason.OTHER_EFFECTS, scan)
        match self._users(image):
            case [s.Share(_, source) as share, s.Unshare() as unshare, user, *later]:
                is_whole = user is scan and not any(image in effects(e).writes for e in later)
            case _:
                is_whole = False
        if not is_whole or self.bounds != s.whole(self.size):
            return refuse(Reason.WRITES_PART, scan, image)
        if not self.images and self.flow.sizes.get(source) != self.size:
            return refuse(Reason.WRITES_PART, scan, image)
        others = [each for each in self._users(source)[3:] if each is not share]
        if self.images and others:
            return refuse(Reason.OTHER_READER, others[0], source)
        members = [*self.copying, *self.scans, share, unshare, scan]
        if refusal := adjacency_refusal(self.body, members):
            return refusal
        self.images += [image] if self.images else [source, image]
        self.scans.append(scan)
        self.copying += [share, unshare]
        return None

    def _on_own_line(self, scan: s.Stage, image: Buffer) -> bool:
        across, known = (
            [e for e in enumerate(scan.coordinates) if e[0] != scan.order.axis],
            facts(scan),
        )
        reads = known.reads.get(image, ())
        is_own = all(node.args[axis] is at for node in reads for axis, at in across)
        return image not in known.measured and is_own

    def _guides(self, scan: s.Stage) -> list[Buffer]:
        """Return the other images that a scan along rows needs transposed."""
        return [
            image
            for image in facts(scan).reads
            if self.axis == s.GroupAxis.X
            and image not in effects(scan).writes
            and self.flow.sizes.get(image) == self.size
            and self._on_own_line(scan, image)
        ]

    def _line_refusal(self, scan: s.Stage, image: Buffer) -> Refusal | None:
        """Tell why a scan's lines cannot be the lanes of a panel."""
        if effects(scan).may_fail:
            return refuse(Reason.MAY_FAIL, scan)
        stores = [each for each in s.walk(scan.body) if image in each.writes()]
        if not all(
            isinstance(each, s.Store) and each.indices == scan.coordinates for each in stores
        ):
            return refuse(Reason.WRITES_PART, scan, image)
        if not self._on_own_line(scan, image):
            return refuse(Reason.OTHER_LINES, scan, image)
        as_run = (
            transposed(scan, [image, *self._guides(scan)]) if self.axis == s.GroupAxis.X else scan
        )
        return None if vector_cost(as_run).is_vector else refuse(Reason.SCALAR, scan)

    def _filler(self, members: list[s.Statement]) -> s.Stage | None:
        """Return the producer of the first scan's image, if it can fill the panels instead."""
        source, flow = self.images[0], self.flow
        producer = flow.producers.get(source)
        if producer is None:
            return None
        outputs = (each for each in flow.made_by(producer) if each != source)
        readers = (each for each in flow.readers([source]) if each is not self.copying[0])
        refusal = (
            repeat_refusal(producer, flow)
            or next((refuse(Reason.OTHER_OUTPUT, producer, each) for each in outputs), None)
            or next((refuse(Reason.OTHER_READER, each, source) for each in readers), None)
            or adjacency_refusal(self.body, [*members, producer])
        )
        is_taken = self.scheduler.decide(Fusion.PANELS, [source], producer, self.scans[0], refusal)
        return producer if is_taken else None

    def _drain(self, members: list[s.Statement]) -> s.Stage | None:
        """Return the reader of the last scan's image, if it can read the panels instead."""
        result = self.images[-1]
        match self._users(result)[3:]:
            case [s.Stage() as reader]:
                refusal = (
                    (refuse(Reason.OTHER_SIZE, reader) if reader.bounds != self.bounds else None)
                    or in_place_refusal(reader, result)
                    or repeat_refusal(reader, self.flow)
                    or adjacency_refusal(self.body, [*members, reader])
                )
            case [s.Stage() as reader, other, *_]:
                refusal = refuse(Reason.OTHER_READER, other, result)
            case _:
                return None
        is_taken = self.scheduler.decide(Fusion.PANELS, [result], self.scans[-1], reader, refusal)
        return reader if is_taken else None

    def grouped(self) -> s.Body | None:
        """Return the body with the chain as a group, or None if it is better left alone."""
        if not self.scans:
            return None
        members: list[s.Statement] = [*self.copying, *self.scans]
        if filler := self._filler(members):
            members.append(filler)
        if drain := self._drain(members):
            members.append(drain)
        is_alone = self.axis != s.GroupAxis.X and len(self.scans) == 1 and not (filler or drain)
        refusal, fresh = Refusal(Reason.SHORT_ROWS) if is_alone else None, self.scheduler.fresh
        if not self.scheduler.decide(Fusion.PANELS, (), self.scans[0], self.scans[-1], refusal):
            return None
        source, result, like = self.images[0], self.images[-1], self.scans[0]
        panel, size = fresh.buffer(result), self.size
        stages = [
            rename([filler], {source: panel})[0] if filler else copy_stage(panel, source, like)
        ]
        guides = {each: fresh.buffer(each) for scan in self.scans for each in self._guides(scan)}
        stages += (copy_stage(guide, image, like) for image, guide in guides.items())
        for scan, image in zip(self.scans, self.images[1:], strict=True):
            stages += rename([scan], {image: panel} | {g: guides[g] for g in self._guides(scan)})
        stages += rename([drain], {result: panel}) if drain else [copy_stage(result, panel, like)]
        own = [s.Allocate(each, size, zero=False) for each in (panel, *guides.values())]
        before, after = around(self.body, members)
        if not drain:
            before.append(s.Allocate(result, size, zero=False))
        return (*before, s.Group((*own, *stages), self.axis), *after)
