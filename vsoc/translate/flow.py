"""These functions work on control-flow graphs, given as each block's successors in source order."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")
Graph = Mapping[int, Sequence[int]]


def predecessors(graph: Graph) -> dict[int, list[int]]:
    result: dict[int, list[int]] = {block: [] for block in graph}
    for block, successors in graph.items():
        for successor in successors:
            result[successor].append(block)
    return result


def reachable(graph: Graph, starts: Iterable[int], *, avoiding: int | None = None) -> set[int]:
    todo = [start for start in starts if start != avoiding]
    seen = set(todo)
    for block in todo:
        new = [each for each in graph[block] if each not in seen and each != avoiding]
        seen.update(new)
        todo += new
    return seen


def closure(starts: Iterable[T], following: Callable[[T], Iterable[T]]) -> list[T]:
    """Return the starts and all that they lead to, the nearest first. Each is followed once."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for each in found:
        new = [other for other in dict.fromkeys(following(each)) if other not in seen]
        seen.update(new)
        found += new
    return found


def subgraph(graph: Graph, blocks: Collection[int]) -> Graph:
    return {
        block: [each for each in successors if each in blocks]
        for block, successors in graph.items()
        if block in blocks
    }


def _reverse_postorder(graph: Graph, root: int) -> list[int]:
    finished: list[int] = []
    seen, path = {root}, [(root, iter(graph[root]))]
    while path:
        child = next((each for each in path[-1][1] if each not in seen), None)
        if child is None:
            finished.append(path.pop()[0])
        else:
            seen.add(child)
            path.append((child, iter(graph[child])))
    return finished[::-1]


class Dominators:
    """This is the dominator tree, by Cooper, Harvey and Kennedy. The root is its own parent."""

    def __init__(self, graph: Graph, root: int) -> None:
        order = _reverse_postorder(graph, root)
        self._rank = {block: rank for rank, block in enumerate(order)}
        self.parent = {root: root}
        preceding = predecessors(graph)
        changed = True
        while changed:
            changed = False
            for block in order[1:]:
                parent = self.common(each for each in preceding[block] if each in self.parent)
                changed |= self.parent.get(block) != parent
                self.parent[block] = parent

    def dominates(self, block: int, other: int) -> bool:
        return self.common([block, other]) == block

    def common(self, blocks: Iterable[int]) -> int:
        """Return the nearest block that dominates all of these."""
        found, *others = blocks
        for other in others:
            while found != other:
                if self._rank[found] > self._rank[other]:
                    found = self.parent[found]
                else:
                    other = self.parent[other]
        return found


def loops(graph: Graph, entry: int) -> dict[int, set[int]]:
    """Return the blocks of each loop, by its header.

    Python's control flow gives a loop only one.
    """
    rank = {block: rank for rank, block in enumerate(_reverse_postorder(graph, entry))}
    preceding = predecessors(subgraph(graph, rank))
    result = {}
    for header in rank:
        if latches := [block for block in preceding[header] if rank[block] >= rank[header]]:
            result[header] = reachable(preceding, latches, avoiding=header) | {header}
    return result


def linear_order(graph: Graph, entry: int) -> list[int]:
    """Return the reachable blocks with each loop in one piece, and only a loop's repeat going
    backward.

    Among such orders, it is the nearest to that of the source.
    """
    graph = subgraph(graph, reachable(graph, [entry]))
    bodies = loops(graph, entry)
    position = {block: index for index, block in enumerate(graph)}
    waiting = {
        block: {each for each in preceding if each not in bodies.get(block, ())}
        for block, preceding in predecessors(graph).items()
    }
    order: list[int] = []
    ready = {entry}
    open_loops = [set(graph)]
    while ready:
        while ready.isdisjoint(open_loops[-1]):
            open_loops.pop()
        block = min(ready & open_loops[-1], key=position.__getitem__)
        ready.remove(block)
        order.append(block)
        if block in bodies:
            open_loops.append(bodies[block])
        for successor in set(graph[block]):
            if block in waiting[successor]:
                waiting[successor].remove(block)
                if not waiting[successor]:
                    ready.add(successor)
    assert len(order) == len(graph), "the control flow is irreducible"
    return order
