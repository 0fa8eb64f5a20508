"""The record of what the scheduler chose, what it refused, and why.

A pass decides by asking a function that returns a Refusal or None, and records that same answer.
So a reason that `explain` gives is the one that decided.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Name
from hisui.ir.rename import Namer, plain_name
from vsoc.support.records import value_record


class Fusion(Enum):
    """The ways to pass an image from its producer to a consumer without storing it whole."""

    RECOMPUTE = "recompute"
    INLINE = "inline"
    MERGE = "merge"
    PANELS = "panels"
    PIPELINE = "pipeline"
    """On a CPU the stages pass each other rows, and on a GPU tiles."""


class Reason(Enum):
    """Why a choice was refused. Each value follows the word "because"."""

    # A stage's own nature.
    SCAN = "{block} is a scan"
    ORDERED = "{block} runs in order"
    REDUCES = "{block} also reduces to {name}, so no unit of it may run twice"
    MAY_FAIL = "{block} may fail"
    WRITES_PART = "{block} writes {name} only in part, or in place"
    OTHER_EFFECTS = "{block} changes more than one image"
    SCALAR = "{block} is not vectorised"
    USES_COORDINATES = "{block} computes with its own coordinates"
    IN_PANELS = "{block} runs in panels, on whole rows or columns"
    IN_OTHER_GROUP = "{block} runs as a group of its own"
    ON_HOST = "{block} runs on the host"
    ORDERED_REDUCTION = "{block} has a recurrence that needs the order of its units"
    HAS_WHILE = "{block} has a 'while', in which a unit on the device may give up"
    # How it reads an image.
    READS_NEIGHBOURS = "{block} reads more of {name} than its own pixel"
    OTHER_LINES = "{block} reads {name} beyond the line that it scans"
    ASKS_SIZE = "{block} tests the size of {name}"
    WRAPS = "{block} reads {name} with the border 'wrap'"
    CONSTANT_BORDER = "{block} reads {name} with a constant border"
    VARYING_BORDER = "{block} changes the constant border of {name} as it runs"
    BORDERS_DIFFER = "the two blocks read with different borders"
    OTHER_RANK = "{block} reads {name}, which has another number of axes"
    BY_TILE = "{block} reads {name} by tile"
    GATHERS = "{block} reads {name} at places that do not follow its own"
    OTHER_PACE = "{block} reads {name} at a fixed place, or at several scales"
    UNBOUNDED = "{block} reads {name} at a distance that is known only at run time"
    TOO_FAR = "{block} may read {name} too far from its own place"
    TOO_COARSE = "{block} shrinks {name} too much"
    TWO_SCALES = "{name} is needed at two scales"
    MIRRORS_RESIZED = "{block} reads {name} with the border 'mirror', at another size or scale"
    RESIZED_FOR_SEVERAL = "several blocks read {name}, and not all at the size of the results"
    # How the stages stand to each other and to the rest.
    OTHER_SIZE = "{block} goes over a rectangle that may be of another size"
    OTHER_AXIS = "{block} scans along another axis"
    OTHER_READER = "{block} needs {name} too"
    SHARED_AT_OTHER_SIZE = "{block} needs {name} too, and the pipeline is of another size"
    OTHER_OUTPUT = "{block} makes {name} too"
    DEPENDS = "{block} must wait until all work on {name} is done"
    SEPARATED = "{name} must be computed between them"
    EFFECT_BETWEEN = "a statement that may fail, emit or break lies between them"
    FEEDS_STENCIL = "{block} reads neighbours in {name}, so its rows may have to be computed twice"
    CONTROL_FLOW = "it reaches {block} through a branch or a loop"
    REAL_SUM = "the terms of a real sum are added in a fixed order"
    SHORT_ROWS = "a lone scan down the columns is faster on whole rows"
    # A limit, which the decision's cost exceeds.
    COSTS_MORE = "it would cost more"
    TOO_LONG = "the code would be too long"
    TOO_MANY_STAGES = "the pipeline would have too many stages"
    TOO_LARGE = "the buffers would not fit in the cache"
    TILES_TOO_LARGE = "the tiles would not fit in local memory"
    TILES_OVERLAP = "the tiles would overlap too much"
    TOO_MANY_VARIABLES = "one kernel would use more variables than the device takes"


class Cost(NamedTuple):
    """An estimate for a choice, and the most that it may be: a limit, or the alternative's."""

    estimate: float
    bound: float
    unit: str

    @property
    def is_acceptable(self) -> bool:
        return self.estimate <= self.bound

    def __str__(self) -> str:
        estimate, bound = (f"{each:.0f}" if each >= 100 else f"{each:.2g}" for each in self[:2])
        return f"{estimate} against {bound} {self.unit}"


@value_record
class Refusal:
    reason: Reason
    lines: tuple[int, ...] = ()
    """The source lines of the stage that stands in the way."""
    name: Name | None = None
    """The variable that the reason is about."""
    cost: Cost | None = None

    def text(self, subject: Name | None = None) -> str:
        """Return the reason with the user's names, and "it" for the sentence's own subject."""
        name = "it" if self.name is None or self.name == subject else quoted([self.name])
        text = self.reason.value.format(block=block_text(self.lines), name=name)
        return f"{text} ({self.cost})" if self.cost else text


def refuse(reason: Reason, culprit: s.Statement, name: Name | None = None) -> Refusal:
    return Refusal(reason, source_lines(culprit), name)


def refuse_above(reason: Reason, cost: Cost) -> Refusal | None:
    """Return a refusal if the cost exceeds its bound."""
    return None if cost.is_acceptable else Refusal(reason, cost=cost)


@value_record
class Decision:
    """One choice between a producer and a consumer, each given by its source lines."""

    fusion: Fusion
    images: tuple[Buffer, ...]
    """What passes between the two. Stages that merge only to share their inputs have none."""
    producer: tuple[int, ...]
    consumer: tuple[int, ...]
    refusal: Refusal | None = None
    """None if the choice was taken."""
    cost: Cost | None = None
    """None if the choice has no cost, or was refused before it had an estimate."""

    def __str__(self) -> str:
        images = f" {quoted(self.images)}" if self.images else ""
        ends = f"from {block_text(self.producer)} to {block_text(self.consumer)}"
        if self.refusal:
            answer = f"no, because {self.refusal.text()}"
        else:
            answer = f"yes ({self.cost})" if self.cost else "yes"
        return f"{self.fusion.value}{images} {ends}: {answer}"


@dataclass
class Scheduler:
    """What a pass over stages works with: a source of new names, and the record so far."""

    fresh: Namer
    decisions: list[Decision] = field(default_factory=list)

    def decide(
        self,
        fusion: Fusion,
        images: Iterable[Buffer],
        producer: s.Statement,
        consumer: s.Statement,
        refusal: Refusal | None = None,
        cost: Cost | None = None,
    ) -> bool:
        """Record a decision, and return whether the choice is taken."""
        ends = source_lines(producer), source_lines(consumer)
        cost = refusal.cost if refusal else cost
        self.decisions.append(Decision(fusion, tuple(images), *ends, refusal, cost))
        return refusal is None


def source_lines(statement: s.Statement) -> tuple[int, ...]:
    """Return the lines of the blocks that a stage is made of, or that another statement holds."""
    if isinstance(statement, s.Stage):
        return tuple(statement.lines)
    return tuple(sorted({line for each in s.inner(statement) for line in source_lines(each)}))


def block_text(lines: tuple[int, ...]) -> str:
    if len(lines) > 1:
        return f"the block of lines {', '.join(map(str, lines))}"
    return f"line {lines[0]}" if lines else "another statement"


def quoted(names: Iterable[Name]) -> str:
    """Return the names as the user wrote them, each once."""
    return ", ".join(dict.fromkeys(f"'{plain_name(each)}'" for each in names))
