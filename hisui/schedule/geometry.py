"""The shape of a pipeline: which rows and columns each stage needs of the ones before it.

A pipeline advances along its last axis. For volumes, what is called a row here is a whole plane.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from fractions import Fraction

from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.analysis.footprints import Footprint, footprints
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr
from vsoc.support.records import value_record

MAX_OFFSET = 128
"""The longest offset that a line buffer serves."""
MAX_SCALE = 4
"""The most rows that a reader may advance by for one of its own."""


def near_footprints(stage: s.Stage, reads: Sequence[Expr]) -> tuple[Footprint, ...] | None:
    """Return the footprint along each axis, if they are small enough for a line buffer."""
    found = footprints(stage.coordinates, reads)
    is_near = all(each.radius <= MAX_OFFSET and each.scale <= MAX_SCALE for each in found or ())
    return found if is_near else None


@value_record
class Position:
    """Where a stage is along one axis, in its own coordinates, while the results are at 0."""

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
    """The footprints and positions of a pipeline's stages. Making one may raise Mismatch."""

    def __init__(
        self,
        stages: Sequence[s.Stage],
        streamed: Collection[Buffer],
        unfolded: Mapping[s.Stage, s.Stage] | None = None,
    ) -> None:
        """`unfolded` has the stages over volumes from which these were folded, if they were."""
        by_name = {each.name: each for each in streamed}
        self.footprints: dict[s.Stage, dict[Buffer, tuple[Footprint, ...]]] = {}
        self.positions: dict[s.Stage, tuple[Position, ...]] = {}
        self.producers: dict[Buffer, s.Stage] = {}
        self.rows: dict[Buffer, int] = {}
        """How many of a line buffer's rows are alive at once."""
        for stage in reversed(stages):
            self.footprints[stage] = {}
            source = unfolded[stage] if unfolded else stage
            for image, reads in facts(source).reads.items():
                if image.name in by_name:
                    found = near_footprints(source, reads)
                    assert found is not None
                    self.footprints[stage][by_name[image.name]] = found
            made = [each for each in streamed if each in effects(stage).writes]
            self.producers |= dict.fromkeys(made, stage)
            axes = range(len(source.coordinates))
            self.positions[stage] = tuple(self._position(made, axis) for axis in axes)
            for buffer in made:
                needs = (
                    self.positions[reader][-1].newest * inputs[buffer][-1].scale
                    + inputs[buffer][-1].low
                    for reader, inputs in self.footprints.items()
                    if buffer in inputs
                )
                newest = self.positions[stage][-1].newest
                self.rows[buffer] = math.ceil(newest - min(needs, default=newest)) + 1

    def _position(self, made: list[Buffer], axis: int) -> Position:
        """Return the position that the readers of these images need of their producer."""
        wanted = [
            (self.positions[reader][axis], inputs[buffer][axis])
            for reader, inputs in self.footprints.items()
            for buffer in made
            if buffer in inputs
        ]
        if not wanted:
            return Position()
        scale, *others = {position.scale * each.scale for position, each in wanted}
        if others:
            raise Mismatch(made[0])
        return Position(
            scale,
            min(position.first * each.scale + each.low for position, each in wanted),
            max(position.newest * each.scale + each.high for position, each in wanted),
        )

    def area(self, stage: s.Stage) -> float:
        """Return a stage's units for each unit of the results."""
        return float(math.prod(each.scale for each in self.positions[stage]))

    def halo(self, axis: int) -> float:
        """Return the extra work of a cut across an axis, in columns or rows of the pipeline."""
        work = {stage: facts(stage).cost * self.area(stage) for stage in self.positions}
        extra = sum(
            work[stage] * float((both[axis].newest - both[axis].first) / both[axis].scale)
            for stage, both in self.positions.items()
        )
        return extra / sum(work.values())

    def column_bytes(self, batch: int = 1) -> float:
        """Return the line buffers' bytes for each column, if a step makes `batch` rows."""
        total = 0.0
        for buffer, rows in self.rows.items():
            *across, down = self.positions[self.producers[buffer]]
            samples = buffer.pixel_bytes * math.prod(each.scale for each in across)
            total += float(samples * (rows + (batch - 1) * down.scale))
        return total
