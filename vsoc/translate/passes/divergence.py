"""Type inference finds each variable's type, and whether it differs from column to column.

That and the regions decide each other. An ASIP integer stays one under a condition on PE values for
as long as all columns that can read it agree on it. It becomes per-column where paths that columns
took apart meet with different definitions of it, or where they leave its loop at different times.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from vsoc.support.properties import cached_property
from vsoc.translate import flow, ir
from vsoc.translate.entries import Entry
from vsoc.translate.errors import TranslationError
from vsoc.translate.passes import edit
from vsoc.translate.passes.regions import RegionFinder, divergent_in
from vsoc.translate.passes.variables import definition_counts
from vsoc.translate.storage import Table, spec_of
from vsoc.translate.types import (
    COLUMN_INT,
    I16,
    INT,
    LONG,
    U8,
    U16,
    Bounds,
    Type,
    join,
    long_in_columns,
    promote,
)

_KEEP_BOUNDS = ("+", "-", "*", "neg", "min", "max")


def result_type(node: ir.Apply, kinds: Sequence[Type]) -> Type:
    """Return the type of an operation, from the types of its operands."""
    name = node.operator
    weak = COLUMN_INT if any(each.per_column for each in kinds) else INT
    if isinstance(name, Type):
        if name == LONG and weak.per_column:
            raise long_in_columns(node.span)
        if not name.weak:
            return name
        # int(v) is written to get room, so it must not give way to the next pe.u8 that it meets.
        return I16 if kinds[0].per_column and not kinds[0].weak else weak
    if name in ir.COMPARISONS:
        if LONG in kinds and weak.per_column:
            raise long_in_columns(node.span)
        return replace(weak, bounds=(0, 1))
    if name in ir.NEIGHBOURS:
        return kinds[0]
    match name:
        case "x":
            return I16
        case "y" | "y?" | "n" | "index":
            return weak
        case "load":
            return _loaded_type(node, weak)
    common = promote(kinds[0], kinds[-1], node.span)
    if name in ("add_sat", "sub_sat", "absdiff"):
        common = promote(common, COLUMN_INT, node.span)
        return (U8 if common.bytes == 1 else U16) if name == "absdiff" else common
    return replace(common, bounds=_literal_bounds(name, kinds))


def _loaded_type(node: ir.Apply, weak: Type) -> Type:
    """Return the type of a load. Only a constant table takes an index that differs by column."""
    storage = node.subject
    if weak.per_column and not isinstance(storage, Table):
        raise TranslationError(
            "this index differs from column to column, so it needs a constant table",
            node.span,
            hint="use a tuple or a NumPy array; or latch the values, and index on readout",
        )
    if spec_of(storage).type == INT:
        return replace(weak, bounds=spec_of(storage).bounds if isinstance(storage, Table) else None)
    if weak.per_column and not U16.holds_all(spec_of(storage).bounds):
        raise long_in_columns(node.span)
    return U16 if weak.per_column else LONG


def _literal_bounds(operator: str, operands: Sequence[Type]) -> Bounds | None:
    known = [each.bounds for each in operands if each.bounds]
    if operator not in _KEEP_BOUNDS or len(known) < len(operands):
        return None
    corners = [ir.OPERATORS[operator](*corner) for corner in itertools.product(*known)]
    return (min(corners), max(corners)) if all(map(INT.holds, corners)) else None


@dataclass(frozen=True)
class _Merge:
    """Paths merge here. If columns diverge at a branch, they disagree on what the blocks assign."""

    branches: set[int]
    blocks: set[int]
    live: set[str]


class Inference:
    """This infers a function's types and regions. It assumes split_variables and thread_jumps.

    It goes on after an error, which may be only that a helper has yet to be inlined.
    """

    def __init__(
        self,
        function: ir.Function,
        pixel: Type,
        arguments: Sequence[Type],
        result_types: Callable[[Entry, tuple[Type, ...]], Sequence[Type]],
    ) -> None:
        """Infer to a fixed point. `result_types` says what a callee gives for such arguments."""
        self.function = function
        self.types: dict[str, Type] = dict(zip(function.parameters, arguments, strict=True))
        self._result_types = result_types
        self.errors: list[TranslationError] = []
        self._pixel = pixel
        self._finder = RegionFinder(function)
        self._branches: set[int] = set()
        counts, order = definition_counts(function), edit.order(function)
        for iteration in itertools.count():
            self.errors.clear()
            branches, varying = len(self._branches), self._varying()
            changed = [
                self._visit(number, counts, varying, widen=iteration > 0) for number in order
            ]
            if not any(changed) and branches == len(self._branches):
                break

    @property
    def regions(self) -> list[ir.Region]:
        return self._finder.regions

    def type_of(self, expr: ir.Expr) -> Type:
        if isinstance(expr, ir.Const):
            return replace(INT, bounds=expr.bounds)
        if isinstance(expr, ir.Var):
            if ir.is_shared(expr.name):
                return self._pixel if expr.name == ir.PIXEL else expr.type
            return self.types.get(expr.name, INT)
        return self._leniently(partial(result_type, expr, list(map(self.type_of, expr.operands))))

    def _leniently(self, compute: Callable[[], Type]) -> Type:
        try:
            return compute()
        except TranslationError as error:
            self.errors.append(error)
            return I16

    def _visit(
        self, number: int, counts: Mapping[str, int], varying: set[str], widen: bool
    ) -> bool:
        """Update the types of what a block assigns, and return whether any has changed."""
        block, changed = self.function.blocks[number], False
        for statement in block.statements:
            for index, name in enumerate(each.name for each in statement.results):
                if ir.is_shared(name):
                    continue
                kind, old = self._defined_type(statement, index), self.types.get(name)
                if name in varying and not kind.per_column:
                    column_int = replace(COLUMN_INT, bounds=kind.bounds)
                    kind = self._leniently(partial(join, kind, column_int, statement.span))
                if old and counts[name] > 1:
                    kind = self._leniently(partial(join, old, kind, statement.span))
                    if widen and kind.bounds != old.bounds:  # it grows in a loop
                        kind = replace(kind, bounds=None)
                changed |= old is None or (old, old.bounds) != (kind, kind.bounds)
                self.types[name] = kind
        if block.exit.condition and self.type_of(block.exit.condition).per_column:
            self._branches.add(number)
            self._finder.add_branch(number)
        return changed

    def _defined_type(self, statement: ir.Statement, index: int) -> Type:
        if isinstance(statement, ir.Assign):
            return self.type_of(statement.operands[0])
        if isinstance(statement, ir.Call):
            arguments = tuple(map(self.type_of, statement.operands))
            kinds = self._result_types(statement.callee, arguments)
            return kinds[index] if index < len(kinds) else INT
        name = statement.name if isinstance(statement, ir.Intrinsic) else ""
        if name in ("compare", "any"):
            return replace(COLUMN_INT if name == "compare" else INT, bounds=(0, 1))
        return INT

    def _varying(self) -> set[str]:
        """Return the variables that differ by column because of the divergent branches found so
        far."""
        if not self._branches:
            return set()
        divergent = divergent_in(self.regions)
        return {
            name
            for meeting in self._merges
            if not meeting.branches.isdisjoint(self._branches)
            for name in edit.written(self.function, meeting.blocks & divergent) & meeting.live
        }

    @cached_property
    def _merges(self) -> list[_Merge]:
        return list(self._find_merges())

    def _find_merges(self) -> Iterator[_Merge]:
        """Yield a merge for each block where paths join, and for the exits of each loop."""
        function, finder = self.function, self._finder
        live, bodies = edit.liveness(function), edit.loops(function)
        rejoins = finder.post_dominators.parent
        for number, preceding in finder.preceding.items():
            repeats = [each for each in preceding if each in bodies.get(number, ())]
            for sources in (repeats, [each for each in preceding if each not in repeats]):
                if len(sources) > 1:
                    fork = finder.dominators.common(sources)
                    upward = {**finder.preceding, number: []}
                    between = flow.reachable(upward, sources, avoiding=fork)
                    branches = {each for each in {fork, *between} if rejoins[each] not in between}
                    yield _Merge(branches, between, live[number])
        for body in bodies.values():
            targets = {each for n in body for each in function.blocks[n].exit.targets} - body
            branches = {each for each in body if rejoins[each] not in body}
            yield _Merge(branches, body, set().union(*(live[target] for target in targets)))
