"""Which operators of a run become kernels, and where in the run those are launched.

1. An operator waits until something needs its pixels: a call, a measure, a file, or the run's end.
   Those that wait for the same thing and touch each other form a group.
2. A group joins an earlier one that it touches, if all that it needs is there by then. So two
   outputs share a pass over their input, and a loop's step shares one with its test.
3. A group that would not beat its calls falls apart. Elements that the engine is a little faster
   for are tried both in the groups and as calls.
4. A group computes again what is cheaper to compute than to keep from an earlier one.
"""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from smil2freia.fusion.closing import Closed, close, inputs_of
from smil2freia.fusion.costs import Costs, stages
from smil2freia.fusion.operators import depths_of, images_of, obstacle
from smil2freia.ir.graph import Node, Rebuilder, make, ordered
from smil2freia.ir.kernels import RESULT, VOLUME, Kernel
from smil2freia.ir.names import script_names
from smil2freia.ir.scalars import Type, Var, const, vars_in
from smil2freia.ir.statements import Assign, Define, Launch, Measure, Require, Statement
from smil2freia.passes.buffers import RunGraph

Rank = tuple[int, int]
"""The step before which something is computed, and its position among all that are."""
_MAX_RECOMPUTED = 16
_MAX_LOOKED_BACK = 8
_results = itertools.count()


@dataclass(eq=False)
class _Group:
    nodes: list[Node]
    """Each comes after its inputs."""
    rank: Rank = (0, 0)

    def touches(self, images: Collection[Node]) -> bool:
        """Return whether it makes or reads one of the images, which then have its size."""
        return any(each in images for node in self.nodes for each in (node, *images_of(node)))


class Fusion:
    """The partitioner that makes kernels, for all the runs of one program."""

    def __init__(self, costs: Costs) -> None:
        self.costs = costs
        self.calls: Counter[tuple[str, str]] = Counter()
        """How often each operator stays a call for each reason."""
        self._kernels: set[Kernel] = set()
        self._stages = 0.0

    def __call__(self, graph: RunGraph) -> RunGraph:
        run = _Run(graph, self.costs, is_hopeful=True)
        if any(self.costs.is_slower_fused(e, False) for group in run.groups for e in group.nodes):
            run = max(_Run(graph, self.costs, is_hopeful=False), run, key=_Run.gain)
        for group, (outputs, gain) in run.prospects().items():
            if reason := self._refusal(group, outputs, gain):
                run.reasons |= dict.fromkeys(group.nodes, reason)
        self.calls.update((node.op, reason) for node, reason in run.reasons.items())
        kept = [group for group in run.groups if group.nodes[0] not in run.reasons]
        return run.rewritten(kept) if kept else graph

    def _refusal(self, group: _Group, outputs: list[Node], gain: float) -> str | None:
        """Return why a group stays calls, or else charge it to the program's budget."""
        costs = self.costs
        if gain < costs.min_gain:
            is_alone = len(group.nodes) == 1
            return "it has no neighbour to fuse with" if is_alone else "the calls are as fast"
        if (kernel := close(group.nodes, outputs).kernel) not in self._kernels:
            more = max(sum(map(stages, group.nodes)), 2)
            if self._stages + more > costs.max_total_stages:
                return "more kernels would take too long to compile"
            self._kernels.add(kernel)
            self._stages += more
        return None


class _Run:
    """The groups of one run, under one assumption about stencils that are near break-even."""

    def __init__(self, graph: RunGraph, costs: Costs, *, is_hopeful: bool) -> None:
        self._graph, self._costs, self._is_hopeful = graph, costs, is_hopeful
        self.groups: list[_Group] = []
        self.reasons: dict[Node, str] = {}
        """Why each operator that is a call stays one."""
        self._positions = itertools.count()
        self._in_script: dict[Node, Rank] = {}
        self._ranks: dict[Node, Rank] = {}
        self._earliest: dict[Node, int] = {}
        """The first step before which its checks are made and its numbers known."""
        self._measures: dict[Statement, Node] = {}
        self._demanded: set[Node] = set()
        self._read_steps()

    # ---- Groups ----

    def _read_steps(self) -> None:
        """Go through the steps in order, and group the operators as their pixels are needed."""
        steps, needed = self._graph.steps, set(ordered(self._graph.needs()))
        after_check, after_write = 0, dict[Var, int]()
        for index, step in enumerate([*steps, None]):
            operands = step.operands() if step else self._graph.roots.values()
            images = [each for each in operands if isinstance(each, Node)]
            if isinstance(step, Measure):
                measure = make(step.function, (step.image,), step.parameters, step.image.format)
                needed.add(self._measures.setdefault(step, measure))
                images = [measure]
            for node in ordered([each for each in images if each in needed], self._in_script):
                self._in_script[node] = (index, next(self._positions))
                constants = (each for each in node.inputs if each.op == "constant")
                numbers = vars_in(e for n in (node, *constants) for e in (*n.parameters, *n.format))
                self._earliest[node] = max([after_check, *(after_write.get(e, 0) for e in numbers)])
                if not node.inputs:
                    self._ranks[node] = (0, -1)
                elif reason := self._why_called(node):
                    self._demand(node.inputs, index)
                    self.reasons[node], self._ranks[node] = reason, (index, next(self._positions))
            if not isinstance(step, Define):
                self._demand(images, index)
                written = step.writes() if step else ()
                after_write |= dict.fromkeys(written, index + 1)
            after_check = index + 1 if isinstance(step, Require) else after_check

    def _why_called(self, node: Node) -> str | None:
        if reason := obstacle(node):
            return reason
        if stages(node) > self._costs.max_stages:
            return "its element is large"
        is_slower = self._costs.is_slower_fused(node, self._is_hopeful)
        return "the engine is faster for its element" if is_slower else None

    def _fits(self, nodes: list[Node]) -> bool:
        return (
            sum(map(stages, nodes)) <= self._costs.max_stages
            and len(inputs_of(nodes)) <= self._costs.max_images
            and depths_of(nodes) is not None
        )

    def _sorted(self, nodes: Iterable[Node]) -> list[Node]:
        return sorted(nodes, key=self._in_script.__getitem__)

    def _demand(self, images: Collection[Node], step: int) -> None:
        """Group the waiting operators that these images need, to be computed by this step."""
        self._demanded.update(images)
        growing: list[_Group] = []
        for node in self._sorted(ordered(images, self._ranks)):
            touched = [group for group in growing if group.touches(images_of(node))]
            growing = [group for group in growing if group not in touched]
            nodes = self._sorted([node, *(each for group in touched for each in group.nodes)])
            if not self._fits(nodes):  # those run at once, so that their inputs do not pile up
                for group in touched:
                    self._place(group, self._in_script[node][0])
                nodes = [node]
            growing.append(_Group(nodes))
        for group in growing:
            self._place(group, step)

    def _place(self, group: _Group, step: int) -> None:
        """Join a group to an earlier one, or else give it a launch of its own before this step."""
        inputs = inputs_of(group.nodes)
        earliest = max(self._earliest[node] for node in group.nodes)
        last_input = max(self._ranks[each] for each in inputs)
        for earlier in reversed(self.groups[-_MAX_LOOKED_BACK:]):
            nodes = self._sorted([*earlier.nodes, *group.nodes])
            is_ready = earliest <= earlier.rank[0] and last_input <= earlier.rank
            if is_ready and earlier.touches(inputs) and self._fits(nodes):
                earlier.nodes, group = nodes, earlier
                break
        else:
            group.rank = (max(step, last_input[0]), next(self._positions))
            self.groups.append(group)
        self._ranks |= dict.fromkeys(group.nodes, group.rank)

    def wanted(self, groups: Iterable[_Group]) -> set[Node]:
        """Return the images that the steps, the calls and these groups take."""
        inputs = (each for group in groups for each in inputs_of(group.nodes))
        return self._demanded.union(inputs, *(node.inputs for node in self.reasons))

    def prospects(self) -> dict[_Group, tuple[list[Node], float]]:
        """Return each group's outputs, and what it saves on its calls."""
        costs, wanted, found = self._costs, self.wanted(self.groups), {}
        for group in self.groups:
            outputs = [each for each in group.nodes if each in wanted]
            saved = sum(costs.called(node) - costs.fused(node) for node in group.nodes)
            saved -= sum(map(costs.reading, inputs_of(group.nodes)))
            found[group] = outputs, saved - sum(map(costs.writing, outputs))
        return found

    def gain(self) -> float:
        return sum(max(saved, 0) for _, saved in self.prospects().values())

    # ---- Kernels ----

    def _closed(self, kept: list[_Group]) -> dict[_Group, Closed]:
        fused = {node for group in kept for node in group.nodes}
        wanted, closed = self.wanted([]), {}
        for group in reversed(kept):
            outputs = [each for each in group.nodes if each in wanted]
            if outputs:
                nodes = self._sorted(ordered(outputs, set(inputs_of(group.nodes))))
                nodes = self._with_recomputed([e for e in nodes if e.inputs], fused, wanted)
                closed[group] = close(nodes, outputs)
                wanted.update(closed[group].inputs)
        return closed

    def _with_recomputed(self, nodes: list[Node], fused: set[Node], kept: set[Node]) -> list[Node]:
        """Add operators of earlier kernels to these nodes, for as long as that lowers the cost."""
        costs = self._costs

        def cost(trial: list[Node]) -> float:
            inputs = inputs_of(trial)
            only_ours = (each for each in inputs if each in fused and each not in kept)
            traffic = sum(map(costs.reading, inputs)) + sum(map(costs.writing, only_ours))
            return traffic + sum(map(costs.fused, trial))

        def trials(start: list[Node]) -> Iterator[list[Node]]:
            """Yield larger groups, by following back each input alone, and then all together."""
            inputs = self._sorted(fused.intersection(inputs_of(start)))
            for ends in [*([each] for each in inputs), inputs]:
                trial, front = start, set(ends)
                for _ in range(_MAX_RECOMPUTED):
                    if front:
                        last = self._sorted(front)[-1]
                        trial = self._sorted([last, *trial])
                        front = fused.intersection([*front, *last.inputs]).difference(trial)
                        yield trial

        while (best := min([nodes, *filter(self._fits, trials(nodes))], key=cost)) is not nodes:
            nodes = best
        return nodes

    def rewritten(self, kept: list[_Group]) -> RunGraph:
        """Return the run with a launch in place of each of these groups."""
        steps, closed = self._graph.steps, self._closed(kept)
        stored = {
            node: make(RESULT, (), (const(next(_results)),), node.format)
            for each in closed.values()
            for node in each.outputs
        }
        totals = {
            node: Var("total" if node.op == VOLUME else "extreme", Type.INT)
            for each in closed.values()
            for node in each.measures
        }
        defines = {each.value: each for each in reversed(steps) if isinstance(each, Define)}
        names = script_names(steps)
        staying = set(self._in_script).difference(*(group.nodes for group in self.groups))
        before: dict[int, list[Statement]] = defaultdict(list)
        for group in sorted(self.groups, key=lambda group: group.rank):
            code, launch = before[group.rank[0]], closed.get(group)
            shown = (each for each in group.nodes if each in stored or each in self.reasons)
            code += (defines[node] for node in shown if node in defines)
            if launch:
                results = tuple(totals[node] for node in launch.measures)
                code.append(
                    Launch(
                        launch.kernel,
                        launch.depth,
                        launch.inputs,
                        launch.parameters,
                        launch.outputs,
                        results,
                        launch.named(names),
                    )
                )
        code = []
        for index, step in enumerate(steps):
            code += before[index]
            if isinstance(step, Measure) and self._measures[step] in totals:
                code.append(Assign(step.target, totals[self._measures[step]]))
            elif not isinstance(step, Define) or step.value in staying:
                code.append(step)
        result = replace(self._graph, steps=code + before[len(steps)])
        return result.mapped(Rebuilder(lambda e, inputs: stored.get(e) or e.with_inputs(inputs)))
