"""The shape of a pipeline: which rows and columns each stage needs of the ones before it."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fractions import Fraction

from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.analysis.footprints import Footprint, footprints
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr

MAX_OFFSET = 128
"""The longest offset that a line buffer serves."""
MAX_SCALE = 4
"""The most rows that a reader may advance by for one of its own."""


def link(stage: s.Stage, reads: Sequence[Expr]) -> tuple[Footprint, Footprint] | None:
    """Return the footprints across and down, if they are small enough for a line buffer."""
    match footprints(stage.coordinates, reads):
        case across, down if all(
            each.radius <= MAX_OFFSET and each.scale <= MAX_SCALE for each in (across, down)
        ):
            return across, down
    return None


@dataclass(frozen=True)
class Place:
    """Along one axis, in a stage's own coordinates, while the results are being made at 0."""

    scale: Fraction = Fraction(1)
    first: Fraction = Fraction(0)
    """The lowest coordinate that those results depend on."""
    newest: Fraction = Fraction(0)
    """The highest, which is the one that the stage has reached."""


class Mismatch(Exception):
    """An image is wanted at two scales, so its rows would have to wait for ever longer."""

    def __init__(self, image: Buffer) -> None:
        super().__init__(image)
        self.image = image


class Geometry:
    def __init__(self, stages: Sequence[s.Stage], lines: Collection[Buffer]) -> None:
        self.links: dict[s.Stage, dict[Buffer, tuple[Footprint, Footprint]]] = {}
        self.places: dict[s.Stage, tuple[Place, Place]] = {}
        self.producers: dict[Buffer, s.Stage] = {}
        self.rows: dict[Buffer, int] = {}
        """How many of a line buffer's rows are alive at once."""
        for stage in reversed(stages):
            self.links[stage] = {}
            for buffer, reads in facts(stage).reads.items():
                if buffer in lines:
                    found = link(stage, reads)
                    assert found is not None
                    self.links[stage][buffer] = found
            made = [each for each in lines if each in effects(stage).writes]
            self.producers |= dict.fromkeys(made, stage)
            self.places[stage] = self._place(made, 0), self._place(made, 1)
            for buffer in made:
                needs = (
                    self.places[reader][1].newest * links[buffer][1].scale + links[buffer][1].low
                    for reader, links in self.links.items()
                    if buffer in links
                )
                newest = self.places[stage][1].newest
                self.rows[buffer] = math.ceil(newest - min(needs, default=newest)) + 1

    def _place(self, made: list[Buffer], axis: int) -> Place:
        wanted = [
            (self.places[reader][axis], links[buffer][axis])
            for reader, links in self.links.items()
            for buffer in made
            if buffer in links
        ]
        if not wanted:
            return Place()
        scale, *others = {place.scale * each.scale for place, each in wanted}
        if others:
            raise Mismatch(made[0])
        return Place(
            scale,
            min(place.first * each.scale + each.low for place, each in wanted),
            max(place.newest * each.scale + each.high for place, each in wanted),
        )

    def area(self, stage: s.Stage) -> float:
        """Its units for each unit of the results."""
        return float(self.places[stage][0].scale * self.places[stage][1].scale)

    def halo(self, axis: int) -> float:
        """The extra work of a cut across this axis, in whole columns or rows of the pipeline."""
        work = {stage: facts(stage).cost * self.area(stage) for stage in self.places}
        extra = sum(
            work[stage] * float((both[axis].newest - both[axis].first) / both[axis].scale)
            for stage, both in self.places.items()
        )
        return extra / sum(work.values())

    def column_bytes(self, batch: int = 1) -> float:
        """Of all line buffers, for each column of the results, if each step makes `batch` rows."""
        total = 0.0
        for buffer, rows in self.rows.items():
            across, down = self.places[self.producers[buffer]]
            total += float(buffer.pixel_bytes * across.scale * (rows + (batch - 1) * down.scale))
        return total
