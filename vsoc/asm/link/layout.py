"""Branch relaxation settles the addresses, and with them the choices between short and long forms.

Every choice starts at its first form. One that does not fit moves on to the next and never back,
so the process ends, whatever the forms are. Each pass is linear, and a few suffice for real
programs. A chain of branches in which each pushes the next out of range would take a pass for each
link, so later passes apply each growth at once, and alternate in direction.
"""

from __future__ import annotations

import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vsoc.asm.ir.graph import Graph, Node
from vsoc.asm.ir.pools import Namespace
from vsoc.asm.ir.values import Position
from vsoc.asm.parse.syntax import AssemblyError

_PLAIN_PASSES = 2


@dataclass(eq=False, slots=True)
class _Choice:
    bounds: list[int]
    form: int = 0

    def nodes(self) -> range:
        return range(self.bounds[self.form], self.bounds[self.form + 1])

    def has_more(self) -> bool:
        return self.form + 2 < len(self.bounds)


class _FenwickTree:
    """A Fenwick tree keeps prefix sums that take updates."""

    def __init__(self, size: int) -> None:
        self._tree = [0] * (size + 1)

    def add_from(self, index: int, amount: int) -> None:
        index += 1
        while index < len(self._tree):
            self._tree[index] += amount
            index += index & -index

    def at(self, index: int) -> int:
        total = 0
        index += 1
        while index:
            total += self._tree[index]
            index &= index - 1
        return total


class Layout:
    """A layout puts all nodes in one list, with a slot for the end of each namespace."""

    def __init__(self, graphs: Mapping[Namespace, Sequence[Graph]]) -> None:
        self.first: dict[Graph | None, int] = {}
        self.addresses: list[int] = []
        self.hidden: list[int] = []
        """For each node, in how many choices it belongs to a form that is not taken."""
        self._nodes: list[Node | None] = []
        self._sizes: list[int] = []
        self._heads: dict[Position, int] = {}
        self._growth: _FenwickTree | None = None
        for namespace, in_order in graphs.items():
            for graph in in_order:
                self._append(graph, namespace.word_bits)
            self._nodes.append(None)
            self._sizes.append(0)
        self._resets = [i for i, node in enumerate(self._nodes) if _moves_address(node)]
        self._choices_of = self._hide_later_forms()

    def settle(self) -> None:
        """Assign addresses and lengthen the forms that do not fit, until nothing changes."""
        watched = sorted(self._choices_of)
        passes = 0
        while True:
            self._assign_addresses()
            passes += 1
            self._growth = _FenwickTree(len(self._nodes)) if passes > _PLAIN_PASSES else None
            backwards = self._growth is not None and passes % 2
            changed = self._relax(watched[::-1] if backwards else watched)
            self._growth = None
            if not changed:
                return

    def address_of(self, position: Position) -> int:
        index = self._heads.get(position)
        if index is None:
            index = self.first[position.graph] + position.index
        return self.addresses[index] + (self._growth.at(index) if self._growth else 0)

    def _append(self, graph: Graph, word_bits: int) -> None:
        index = self.first[graph] = len(self._nodes)
        self._nodes += graph.nodes
        self._sizes += [
            node.placement.amount
            if node.placement and node.placement.kind == "reserve"
            else node.sem.bits // word_bits + len(node.table)
            for node in graph.nodes
        ]
        if graph.head:  # a section starts after the .org or .align that it opens with
            while index < len(self._nodes) and _moves_address(self._nodes[index]):
                index += 1
            self._heads[graph.head] = index

    def _hide_later_forms(self) -> dict[int, list[_Choice]]:
        """Hide all but the first form of each choice.

        Return, for each node that may fail in a choice, its choices from the innermost out.
        """
        self.hidden = [0] * len(self._nodes)
        watched: dict[int, list[_Choice]] = {}
        for graph, first in self.first.items():
            for bounds in graph.choices if graph else ():
                choice = _Choice([first + bound for bound in bounds])
                for index in range(choice.bounds[0], choice.bounds[-1]):
                    self.hidden[index] += index >= choice.bounds[1]
                    node = self._nodes[index]
                    if node and node.sem.late:
                        watched.setdefault(index, []).append(choice)
        return watched

    def _assign_addresses(self) -> None:
        self.addresses = addresses = []
        address = 0
        for node, size, hidden in zip(self._nodes, self._sizes, self.hidden, strict=True):
            addresses.append(address)
            if node is None:
                address = 0
            elif hidden:
                continue
            elif node.placement is None or node.placement.kind == "reserve":
                address += size
            elif node.placement.kind == "org":
                address = node.placement.amount
            else:
                address += -address % node.placement.amount

    def _relax(self, watched: list[int]) -> bool:
        """Take the next form of each choice that does not fit, and return whether any did not."""
        changed: set[_Choice] = set()
        for index in watched:
            choices = self._choices_of[index]
            # A form that has just been chosen has no addresses yet.
            if self.hidden[index] or not changed.isdisjoint(choices):
                continue
            choice = next((each for each in choices if each.has_more()), None)
            if choice and not self._fits(index):
                changed.add(choice)
                self._take_next_form(choice)
        return bool(changed)

    def _fits(self, index: int) -> bool:
        node = self._nodes[index]
        assert node is not None
        try:
            checked = (field for field in node.sem.late if field.low is not None)
            return not any(field.problem(field.value.value(self.address_of)) for field in checked)
        except AssemblyError:
            return True  # if it still fails at the end, it is reported then

    def _take_next_form(self, choice: _Choice) -> None:
        """Show a choice's next form in place of its present one, and record the growth."""
        growth = 0
        for index in choice.nodes():
            growth -= 0 if self.hidden[index] else self._sizes[index]
            self.hidden[index] += 1
        choice.form += 1
        for index in choice.nodes():
            self.hidden[index] -= 1
            growth += 0 if self.hidden[index] else self._sizes[index]
        if self._growth:
            end = choice.bounds[-1]
            reset = self._resets[bisect.bisect_left(self._resets, end)]
            self._growth.add_from(end, growth)
            self._growth.add_from(reset + 1, -growth)


def _moves_address(node: Node | None) -> bool:
    return node is None or (node.placement is not None and node.placement.kind != "reserve")
