"""The intermediate images that fusion has left whole, each with the refusal that kept it so."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Name
from hisui.schedule.decisions import Decision, Fusion, Reason, Refusal, refuse


class StoredImage(NamedTuple):
    image: Buffer
    refusal: Refusal


def stored_images(function: s.Function, decisions: Iterable[Decision]) -> Iterator[StoredImage]:
    """Yield the images that one stage writes and another reads, and the terms of real sums."""
    refusals: dict[Buffer, Refusal] = {}
    for each in decisions:
        if each.refusal and each.fusion in (Fusion.PANELS, Fusion.PIPELINE):
            for image in each.images:
                refusals.setdefault(image, each.refusal)
    uses = _Uses(function.body)
    tallies = {each.buffer for each in s.walk(function.body) if isinstance(each, s.Scatter)}
    for image, in_loop in dict.fromkeys(_allocations(function.body, in_loop=False)):
        names, writers = uses.aliases(image), uses.writers[image]
        is_result = not in_loop and any(name in function.outputs for name in names)
        if is_result or not writers or image in writers[0].arrays or tallies.intersection(names):
            continue
        readers = [
            stage
            for name in names
            for stage in uses.readers[name]
            if name != image or stage not in writers
        ]
        if image in uses.terms:
            yield StoredImage(image, refuse(Reason.REAL_SUM, writers[0]))
        elif readers:
            # The passes decide on every pair of stages in one body, and on no other pair.
            yield StoredImage(image, refusals.get(image) or refuse(Reason.CONTROL_FLOW, readers[0]))


def _allocations(body: s.Body, in_loop: bool) -> Iterator[tuple[Buffer, bool]]:
    """Yield each image that gets memory outside stages and groups, and whether a loop holds it."""
    for each in body:
        if isinstance(each, s.If | s.For | s.Loop):
            yield from _allocations(s.inner(each), in_loop or not isinstance(each, s.If))
        elif isinstance(each, s.Allocate | s.Unshare) and each.buffer.channels:
            is_row = isinstance(each, s.Allocate) and each.height.equals(1)
            if not is_row:
                yield each.buffer, in_loop


class _Uses:
    """An index of the statements that write, read and share each buffer."""

    def __init__(self, body: s.Body) -> None:
        self.writers: dict[Name, list[s.Stage]] = defaultdict(list)
        self.readers: dict[Buffer, list[s.Stage]] = defaultdict(list)
        self.terms = {each.terms for each in s.walk(body) if isinstance(each, s.TreeSum)}
        self._shares: dict[Buffer, list[Buffer]] = defaultdict(list)
        changed = {each.buffer for each in s.walk(body) if isinstance(each, s.Unshare)}
        for each in s.walk(body):
            if isinstance(each, s.Share) and each.buffer not in changed:
                self._shares[each.source].append(each.buffer)
            elif isinstance(each, s.Stage):
                for name in effects(each).writes:
                    self.writers[name].append(each)
                for name in facts(each).reads:
                    self.readers[name].append(each)

    def aliases(self, image: Buffer) -> list[Buffer]:
        """Return the variables that may come to hold an image's pixels and leave them unchanged."""
        names = [image]
        for name in names:
            names += (each for each in self._shares[name] if each not in names)
        return names
