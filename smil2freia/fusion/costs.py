"""What an operator costs as a call, and as part of a kernel.

The unit is a cycle of one core for 64 bytes of an image that is larger than its own caches. A depth
that is not known counts as 8 bits. bench/test_fusion.py sets the model beside the clock.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

from smil2freia.fusion.elements import Box, Pass, as_box
from smil2freia.fusion.operators import Steps, images_of, steps_of
from smil2freia.ir.graph import Node, known, ordered
from smil2freia.ir.kernels import MEASURES
from smil2freia.ops.filters import MEAN
from smil2freia.passes.recipes import to_calls

_STAGES_OF_A_MAP = 0.125  # it disappears into its neighbours
_STRIP_ROWS = 256  # of a thread's share, which also computes the rows around it
_ROWS_IN_FIRST_CACHE, _MAX_MISSED_ROWS = 8, 24


def _bytes(node: Node) -> int:
    return (known(node.format.bpp) or 8) // 8


def stages(node: Node) -> float:
    """Estimate how many loops a node adds to a kernel, which is what takes the compiler's time."""
    if steps := steps_of(node):
        return max(len(steps.passes() or ()), 1) * (steps.size if steps.is_limited else 1)
    return 2 if node.primitive is MEAN else _STAGES_OF_A_MAP


@dataclass(frozen=True)
class Costs:
    """A machine's costs. The defaults are a CPU's, where the calls go to csrc/morpho."""

    read: float = 8
    write: float = 14
    tap: float = 2.25
    each_pass: float = 4
    missed_row: float = 2
    """What a row of a tall window costs in a kernel, when it comes from the second cache."""
    call: float = 0
    """What each call costs besides its work. A device that it would have to leave has much."""
    min_gain: float = 4
    max_images: int = 8
    """How many images one kernel may read."""
    max_stages: float = 40
    max_total_stages: float = 160
    """How many stages the different kernels of a program may have together."""

    def reading(self, image: Node) -> float:
        return self.read * _bytes(image)

    def writing(self, image: Node) -> float:
        return 0 if image.op in MEASURES else self.write * _bytes(image)

    def fused(self, node: Node) -> float:
        """Return a node's cost in a kernel, where its inputs and its output are in the cache."""
        if not (steps := steps_of(node)):
            return node.primitive.cost * _bytes(node)
        passes = (steps.passes() or []) * (steps.size if steps.is_limited else 1)
        rows = sum(max(dy for _, dy in e.taps) - min(dy for _, dy in e.taps) for e in passes)
        tallest = max((abs(dy) for each in passes for _, dy in each.taps), default=0)
        missed = min(max(rows - _ROWS_IN_FIRST_CACHE, 0), _MAX_MISSED_ROWS) if tallest > 1 else 0
        work = self._passes(passes) + self.missed_row * missed
        return work * (1 + rows / _STRIP_ROWS) * _bytes(node)

    def called(self, node: Node) -> float:
        """Return a node's cost as calls, with their traffic."""
        images = set(images_of(node))
        if steps := steps_of(node):
            traffic = sum(map(self.reading, images)) + self.writing(node)
            return self.call + traffic + self._in_engine(steps) * _bytes(node)
        calls = [node] if node.op in MEASURES else calls_for(node)
        traffic = sum(
            sum(map(self.reading, set(each.inputs))) + self.writing(each) for each in calls
        )
        return self.call * len(calls) + traffic + self.fused(node)

    def is_slower_fused(self, node: Node, is_hopeful: bool) -> bool:
        """Return whether a stencil costs more in a kernel than as a call.

        With `is_hopeful`, its neighbours in the kernel are assumed to save all of its traffic.
        """
        saved = self.reading(node) + self.writing(node) if is_hopeful else 0
        return bool(steps_of(node)) and self.fused(node) > self.called(node) + saved

    def _passes(self, passes: list[Pass]) -> float:
        return sum(self.each_pass + self.tap * len(each.taps) for each in passes)

    def _in_engine(self, steps: Steps) -> float:
        if steps.is_limited:
            return steps.size * (2 * self.each_pass + self.tap * (len(steps.shape.points) + 2))
        if box := as_box(steps.shape, steps.size):
            return self._box_in_engine(box)
        passes = steps.passes() or []
        if len(passes) > 2 and len(set(passes)) == 1 and (0, 0) in steps.shape.points:
            rays = {(5, False): 2.5, (7, True): 3}.get((len(passes[0].taps), steps.shape.odd))
            if rays:  # it makes diamonds and hexagons from lines, on an image with a margin
                levels = math.ceil(math.log(steps.size + 1, 4))
                work = 2 * self.each_pass + rays * levels * (self.each_pass + 4 * self.tap)
                return work * (1 + steps.size / 16)
        return self.each_pass + self._passes(passes)

    def _box_in_engine(self, box: Box) -> float:
        """Cost van Herk's three passes down the columns, and passes of four taps along the rows."""
        width, height = box.left + box.right + 1, box.up + box.down + 1
        passes, taps = (3, 6) if height > 5 else (1, height)
        while width > 1:
            passes, taps = passes + 1, taps + (4 if width > 5 else width)
            width = math.ceil(width / 4) if width > 5 else 1
        return passes * self.each_pass + taps * self.tap


def calls_for(node: Node) -> list[Node]:
    """List the calls that a node takes on its own."""
    inputs = tuple(
        each if each.op == "constant" else Node("image", (), (), each.format, each.serial)
        for each in node.inputs
    )
    alone = Node(node.op, inputs, node.parameters, node.format, node.serial)
    return [each for each in ordered([to_calls()(alone)]) if each.inputs]
