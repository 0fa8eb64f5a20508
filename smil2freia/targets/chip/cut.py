"""Which operators of a run the chip computes, and which images it sends.

The front is all that depends on the frame alone. A cut through it is a set of images from which the
host can compute the rest, and the measures that the chip takes. Only one grey image, or a few
binary ones, can be as small as the raw frame, so there are few cuts. They are tried from the fewest
bytes up, and among equals from the least work for the host. The first is taken that the translator
can fit, and for which bytes x cycles is no more than for the raw frame.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np

from smil2freia.fusion.closing import Closed, close
from smil2freia.fusion.costs import Costs
from smil2freia.fusion.groups import Fusion
from smil2freia.fusion.operators import depths_of, images_of, obstacle, steps_of
from smil2freia.ir.graph import Format, Node, Rebuilder, make, ordered
from smil2freia.ir.kernels import DEPTH, INPUT, MEASURES, RESULT, VOLUME, Kernel
from smil2freia.ir.names import script_names
from smil2freia.ir.scalars import Type, Var, const, vars_in
from smil2freia.ir.statements import Assign, Define, Launch, Measure, Require, Statement
from smil2freia.passes.buffers import RunGraph
from smil2freia.targets.chip.columns import Columns, DoesNotFit
from smil2freia.targets.chip.scene import FRAME
from smil2freia.targets.chip.skeleton import Skeleton
from vsoc import ChipConfig, VSoC

_MAX_OPERATORS = 200
_TOLERANCE = 1.05
_SHRINKING = 0.75  # after a cut that is too large, one with this share of its operators is next
_FEW_OPERATORS = 4  # up to which no cut is skipped
_TRIED_ROWS = 40, 72
_results = itertools.count()


@dataclass(frozen=True)
class ChipKernel(Kernel):
    """A kernel that the chip runs. Its one input is the scene."""

    launcher: ClassVar[str] = "smil_chip_launch"


_SCENE = make(INPUT, (), (const(0),), Format(DEPTH, const(0), const(0)))
RAW = ChipKernel((_SCENE,), 0, (_SCENE,), ())


@dataclass
class Decision:
    """The kernel that was chosen for a frame, and the reasons that `explain` gives."""

    kernel: Kernel = RAW
    refused: list[tuple[Skeleton, str]] = field(default_factory=list)
    """Better cuts, and why each was not taken."""
    beyond: dict[Node, str] = field(default_factory=dict)
    """Why the front ends before each of these."""


class _Cut(NamedTuple):
    images: tuple[Node, ...]
    measures: tuple[Node, ...]


class Split:
    """The partitioner that gives the chip its part of each run, and then fuses the rest."""

    def __init__(self, config: ChipConfig) -> None:
        self.config, self.fusion = config, Fusion(Costs())
        self.decisions: list[Decision] = []

    def __call__(self, graph: RunGraph) -> RunGraph:
        frames = [node for node in ordered(graph.needs()) if node.op == FRAME]
        # Fusion moves no operator before a check, so this keeps readers behind their launch.
        barrier = Require(const(True), "", (), 0)
        for frame in frames[:1]:
            front = _Front(graph, frame, self.config)
            self.decisions.append(front.decision)
            if cut := front.best():
                graph = front.rewritten(cut, barrier)
        fused = self.fusion(graph)
        self.fusion.calls -= Counter({k: n for k, n in self.fusion.calls.items() if k[0] == FRAME})
        steps = [e for e in fused.steps if not (isinstance(e, Require) and e.kind == barrier.kind)]
        return replace(fused, steps=steps)


def _row_cycles(skeleton: Skeleton) -> float:
    """Measure a row's cycles on a chip that sees noise, where hardly a row is sparse or cheap."""
    config = replace(skeleton.config, rows=_TRIED_ROWS[1], noise=None)
    noise = np.random.default_rng(0).integers(0, 256, (config.rows, config.columns), np.uint8)
    chip, cycles = VSoC(noise, config=config, max_cycles=2**40), []
    for rows in (min(each, skeleton.config.rows) for each in (_TRIED_ROWS[1], _TRIED_ROWS[0])):
        before = chip.stats.cycles
        skeleton.take(chip, (rows, config.columns))
        cycles.append((rows, chip.stats.cycles - before))
    (many, more), (few, fewer) = cycles
    return (more - fewer) / (many - few) if many > few else more / many


def _delays(node: Node) -> int:
    """Return how many rows an operator must keep, each in at least one register."""
    if not (steps := steps_of(node)):
        return 0
    passes = steps.passes(may_clamp=False) or []
    spans = ([0, *(dy for _, dy in each.taps)] for each in passes)
    return sum(max(each) - min(each) for each in spans) * (steps.size if steps.is_limited else 1)


class _Front:
    """The operators of a run that depend on the frame alone, and the search for their cut."""

    def __init__(self, graph: RunGraph, frame: Node, config: ChipConfig) -> None:
        self._graph, self._frame, self._config = graph, frame, config
        self.decision = Decision()
        steps = graph.steps
        self._measures = {
            each: make(each.function, (each.image,), each.parameters, each.image.format)
            for each in steps
            if isinstance(each, Measure)
        }
        taken = [self._takes(each) for each in steps]
        self._wanted = [*itertools.chain(*taken), *graph.roots.values()]
        self._later = {frame}
        for node in ordered(self._wanted):
            if self._later.intersection(node.inputs):
                self._later.add(node)
        needing = (n for n, images in enumerate(taken) if self._later.intersection(images))
        self._launch = next(needing, len(steps))
        self._unknown = {var for each in steps[self._launch :] for var in each.writes()}
        self._unknown = {var for var in self._unknown if var.type is not Type.IMAGE}
        self._nodes = [frame]
        self._rows = {frame: 0}
        for node in ordered(self._wanted):
            if node in self._later and node is not frame:
                self._add(node)

    def _takes(self, step: Statement) -> list[Node]:
        """List the nodes whose values a step needs."""
        if isinstance(step, Measure):
            return [self._measures[step]]
        return (
            [] if isinstance(step, Define) else [e for e in step.operands() if isinstance(e, Node)]
        )

    def _add(self, node: Node) -> None:
        images = images_of(node)
        if any(each in self._later and each not in self._rows for each in images):
            return
        if reason := self._obstacle(node):
            self.decision.beyond[node] = reason
            return
        self._nodes.append(node)
        self._rows[node] = _delays(node) + max(self._rows[each] for each in images)

    def _obstacle(self, node: Node) -> str | None:
        """Return why the front cannot take a node, or None."""
        images, constants = images_of(node), [e for e in node.inputs if e.op == "constant"]
        if reason := obstacle(node):
            return reason
        if (steps := steps_of(node)) and steps.passes(may_clamp=False) is None:
            return "its element is large"
        if not self._later.issuperset(images):
            return "it needs another image too"
        numbers = (e for each in (node, *constants) for e in (*each.parameters, *each.format))
        if vars_in(numbers) & self._unknown:
            return "a number that it takes is known only after the frame"
        if (
            rows := _delays(node) + max(self._rows[e] for e in images)
        ) >= self._config.pe_registers:
            return f"it would keep {rows} rows, and a PE has {self._config.pe_registers} registers"
        if len(self._nodes) > _MAX_OPERATORS:
            return "the front is long enough"
        if not depths_of([*self._nodes[1:], node]):
            return "it links two depths that are known only at run time"
        try:
            Columns(self._closed([node]).kernel, 8)
        except DoesNotFit as error:
            return str(error)
        return None

    # ---- Cuts ----

    def _closed(self, results: Collection[Node]) -> Closed:
        closed = close(ordered(results, [self._frame, *self._constants(results)]), list(results))
        kernel = closed.kernel
        on_chip = ChipKernel(kernel.inputs, kernel.parameters, kernel.outputs, kernel.measures)
        return closed._replace(kernel=on_chip)

    def _constants(self, results: Collection[Node]) -> list[Node]:
        return [each for each in ordered(results, [self._frame]) if each.op == "constant"]

    def _through(self, ends: Collection[Node]) -> _Cut | None:
        """Return the cut at which the host, going back from what it wants, meets these nodes."""
        reached = {*self._wanted, *(e for n in ordered(self._wanted, ends) for e in n.inputs)}
        if self._frame in reached and self._frame not in ends:
            return None
        met = [each for each in self._nodes if each in reached and each in ends]
        return _Cut(
            tuple(each for each in met if each.op not in MEASURES),
            tuple(each for each in met if each.op in MEASURES),
        )

    def _cuts(self) -> Iterator[_Cut]:
        measures = [each for each in self._nodes if each.op in MEASURES]
        images = [each for each in self._nodes if each.op not in MEASURES]
        closed = self._closed(images[1:]) if images[1:] else None
        values = Columns(closed.kernel, 8).values if closed else {}
        inside = zip(closed.outputs, closed.kernel.outputs, strict=True) if closed else ()
        binary = [node for node, its in inside if values[its].is_binary]
        choices = [*([each] for each in images), *(binary[:n] for n in range(2, len(binary) + 1))]
        for sent, count in itertools.product(choices, range(len(measures) + 1)):
            if cut := self._through({*sent, *measures[:count]}):
                yield cut

    def best(self) -> _Cut | None:
        """Return the best cut that fits, or None if the chip should send the raw frame."""
        ranked: list[tuple[int, int, Skeleton, _Cut]] = []
        for cut in dict.fromkeys(self._cuts()):
            if (relief := self._relief(cut)) > 0:
                with suppress(DoesNotFit):
                    kernel = self._closed([*cut.images, *cut.measures]).kernel
                    skeleton = Skeleton(kernel, 8, self._config)
                    ranked.append((skeleton.bits, -relief, skeleton, cut))
        limits: dict[int, float] = {}
        for bits, _, skeleton, cut in sorted(ranked, key=lambda each: each[:2]):
            size = len(skeleton.kernel.operators())
            if size > limits.get(bits, size):
                continue
            if not (reason := self._refusal(skeleton)):
                self.decision.kernel = skeleton.kernel
                return cut
            self.decision.refused.append((skeleton, reason))
            limits[bits] = size * _SHRINKING if size > _FEW_OPERATORS else size
        return None

    def _relief(self, cut: _Cut) -> int:
        """Count the operators that a cut takes from the host, less those that both compute."""
        results = [*cut.images, *cut.measures]
        on_chip = {each for each in ordered(results, [self._frame]) if each.inputs}
        twice = on_chip.intersection(ordered(self._wanted, results))
        least = 0 if self._frame in cut.images else 1  # to spare the frame is worth a try
        return max(len(on_chip) - 2 * len(twice), least)

    def _refusal(self, skeleton: Skeleton) -> str | None:
        try:
            raw = Skeleton(RAW, skeleton.depth, self._config)
            if skeleton.bits > raw.bits:
                return "it would send more than the raw image"
            ours, theirs = _row_cycles(skeleton), _row_cycles(raw)
        except DoesNotFit as error:
            return str(error)
        if ours * skeleton.bits > _TOLERANCE * theirs * raw.bits:
            return f"a row would take {ours:,.0f} cycles, against {theirs:,.0f} for a raw one"
        return None

    # ---- The run with its launch ----

    def rewritten(self, cut: _Cut, barrier: Statement) -> RunGraph:
        """Return the run with a launch of the chip's kernel in place of the cut's operators."""
        closed, steps = self._closed([*cut.images, *cut.measures]), self._graph.steps
        sent = {
            e: make(RESULT, (), (const(f"sent {next(_results)}"),), e.format) for e in cut.images
        }
        totals = {e: Var("total" if e.op == VOLUME else "extreme", Type.INT) for e in cut.measures}
        launch = Launch(
            closed.kernel,
            closed.depth,
            self._frame.inputs,
            closed.parameters,
            closed.outputs,
            tuple(totals.values()),
            closed.named(script_names(steps)),
        )
        needed = set(ordered(self._wanted, [*sent, *totals]))
        names = [e for e in steps if isinstance(e, Define) and e.value in sent]
        before: list[Statement] = []
        after: list[Statement] = []
        for index, step in enumerate(steps):
            if isinstance(step, Define):
                if step.value in needed:
                    is_early = index < self._launch and step.value not in self._later
                    (before if is_early else after).append(step)
            elif isinstance(step, Measure) and self._measures[step] in totals:
                after.append(Assign(step.target, totals[self._measures[step]]))
            else:
                (before if index < self._launch else after).append(step)
        result = replace(self._graph, steps=[*before, *names, launch, barrier, *after])
        return result.mapped(Rebuilder(lambda e, inputs: sent.get(e) or e.with_inputs(inputs)))
