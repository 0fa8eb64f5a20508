"""Which stage produces each image of a body, and which statements consume it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, extents
from hisui.ir.ops import Op


class Dataflow:
    """Tells which of a body's stages make whole images, and who reads and writes each buffer."""

    def __init__(self, body: Sequence[s.Statement]) -> None:
        self.stages = [each for each in body if isinstance(each, s.Stage)]
        self.allocations = {each.buffer: each for each in body if isinstance(each, s.Allocate)}
        self.sizes = {name: each.sizes for name, each in self.allocations.items()}
        """The extents of each image, as far as variables hold them."""
        measures = {
            each.value: each.target
            for each in body
            if isinstance(each, s.Assign) and each.value.op == Op.EXTENT
        }
        for image in [each.buffer for each in measures]:
            if all(each in measures for each in extents(image)):
                self.sizes.setdefault(image, tuple(measures[each] for each in extents(image)))
        grown = {each.buffer for each in s.walk(body) if isinstance(each, s.Append)}
        copies = {each.buffer for each in body if isinstance(each, s.Unshare)} - grown
        for each in body:
            if isinstance(each, s.Share) and each.buffer in copies and each.source in self.sizes:
                self.sizes[each.buffer] = self.sizes[each.source]
        self._readers: dict[Buffer, list[s.Statement]] = {}
        self.writers: dict[Buffer, list[s.Statement]] = {}
        for each in body:
            for name in effects(each).reads - effects(each).writes:
                if isinstance(name, Buffer):
                    self._readers.setdefault(name, []).append(each)
            for name in () if isinstance(each, s.Allocate) else effects(each).writes:
                if isinstance(name, Buffer):
                    self.writers.setdefault(name, []).append(each)
        self.producers = {
            buffer: stage
            for buffer, (stage, *others) in self.writers.items()
            if isinstance(stage, s.Stage) and not others and self._makes(stage, buffer)
        }

    def _makes(self, stage: s.Stage, buffer: Buffer) -> bool:
        """Return whether a stage stores each pixel of a new image once, and never reads it."""
        made, known = self.allocations.get(buffer), facts(stage)
        stores = [each for each in s.walk(stage.body) if buffer in each.writes()]
        return (
            made is not None
            and known.is_parallel
            and stage.bounds == s.whole(made.sizes)
            and buffer not in known.reads.keys() | known.measured
            and len(stores) == 1
            and isinstance(store := stores[0], s.Store)
            and store in stage.body
            and store.indices == stage.coordinates
            and not isinstance(store, s.Scatter)
        )

    def made_by(self, stage: s.Stage) -> list[Buffer]:
        """Return the images of which a stage is the producer."""
        stored = (each.buffer for each in stage.body if isinstance(each, s.Store))
        return [each for each in stored if self.producers.get(each) is stage]

    def readers(self, buffers: Iterable[Buffer]) -> list[s.Statement]:
        """Return the statements that read any of these buffers, and do not write it."""
        return list(dict.fromkeys(each for name in buffers for each in self._readers.get(name, ())))
