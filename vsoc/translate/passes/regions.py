"""A region is a part of a function in which columns take different paths.

A branch on a per-column value starts a region, which lasts until all its paths have met again.
"""

from __future__ import annotations

from collections.abc import Iterable

from vsoc.support.properties import cached_property
from vsoc.translate import flow, ir


def find_regions(function: ir.Function) -> list[ir.Region]:
    """Return the regions of a function that has its types."""
    finder = RegionFinder(function)
    for number, block in function.blocks.items():
        if block.exit.condition and block.exit.condition.type.per_column:
            finder.add_branch(number)
    return finder.regions


def divergent_blocks(function: ir.Function) -> set[int]:
    """Return the blocks that start with some columns off."""
    return divergent_in(find_regions(function))


def divergent_in(regions: Iterable[ir.Region]) -> set[int]:
    return {block for region in regions for block in region.divergent}


class RegionFinder:
    """This grows regions as per-column branches are added, and merges those that overlap."""

    def __init__(self, function: ir.Function) -> None:
        self.regions: list[ir.Region] = []
        self._function = function
        self._graph = function.successors()

    @cached_property
    def preceding(self) -> dict[int, list[int]]:
        return flow.predecessors(self._graph)

    @cached_property
    def dominators(self) -> flow.Dominators:
        return flow.Dominators(self._graph, self._function.entry)

    @cached_property
    def post_dominators(self) -> flow.Dominators:
        return flow.Dominators(flow.predecessors(_to_end(self._function)), ir.END)

    def add_branch(self, branch: int) -> None:
        if any(branch in region.blocks for region in self.regions):
            return
        region = self._smallest_around({branch})
        while touched := [old for old in self.regions if old.blocks & region.blocks]:
            self.regions = [old for old in self.regions if old not in touched]
            region = self._smallest_around(set(region.blocks).union(*(r.blocks for r in touched)))
        self.regions.append(region)

    def _smallest_around(self, blocks: set[int]) -> ir.Region:
        """Return the smallest region with one entry and one exit that has these blocks."""
        while True:
            entry = self.dominators.common(blocks)
            meeting = self.post_dominators.common(blocks)
            while meeting in blocks:
                meeting = self.post_dominators.parent[meeting]
            grown = blocks | flow.reachable(self._graph, [entry, *blocks], avoiding=meeting)
            if grown == blocks:  # not earlier, or a loop would take in what leads to its header
                grown = blocks.union(*(self.preceding[block] for block in blocks - {entry}))
            if grown == blocks:
                reenters = not blocks.isdisjoint(self.preceding[entry])
                return ir.Region(entry, frozenset(blocks), meeting, reenters)
            blocks = grown


def _to_end(function: ir.Function) -> flow.Graph:
    """Return the graph with edges added until all blocks, even endless loops, lead to END."""
    graph = {
        number: targets if targets or number == ir.END else (ir.END,)
        for number, targets in function.successors().items()
    }
    headers = flow.loops(graph, function.entry)
    ends = flow.reachable(flow.predecessors(graph), [ir.END])
    for header in reversed(headers):  # a later loop first, as the earlier ones may lead to it
        outer = any(header in body for other, body in headers.items() if other != header)
        if header not in ends and not outer:
            graph[header] += (ir.END,)
            ends = flow.reachable(flow.predecessors(graph), [ir.END])
    return graph
