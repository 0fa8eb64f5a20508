"""How long a function will be once its helpers are inlined, found without inlining them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from vsoc.translate import ir
from vsoc.translate.entries import Entry
from vsoc.translate.errors import MAX_STATEMENTS, too_long
from vsoc.translate.passes.divergence import Inference
from vsoc.translate.passes.variables import split_variables
from vsoc.translate.types import INT, Type


class _Outline(NamedTuple):
    statements: int
    results: tuple[Type, ...]
    uses_rows: bool
    """Or neighbours."""
    is_helper: bool


class Growth:
    """Helpers that each call the next several times would take hours to reach the limit."""

    def __init__(
        self,
        built: Callable[[Entry], ir.Function],
        is_recursive: Callable[[Entry], bool],
        pixel: Type,
    ) -> None:
        self._built, self._is_recursive, self._pixel = built, cache(is_recursive), pixel
        self._at_most, self._outline = cache(self._with_all_calls), cache(self._outlined)

    def check(self, entry: Entry) -> None:
        """Refuses the innermost function that is too long."""
        if self._at_most(entry) > MAX_STATEMENTS:
            self._outline(entry, ())

    def _own_length(self, entry: Entry) -> int:
        return sum(len(block.statements) for block in self._built(entry).blocks.values())

    def _with_all_calls(self, entry: Entry) -> int:
        callees = (call.callee for call in self._built(entry).calls())
        lengths = (self._at_most(each) for each in callees if not self._is_recursive(each))
        return self._own_length(entry) + sum(lengths)

    def _helper(self, call: ir.Call, arguments: tuple[Type, ...]) -> _Outline | None:
        if self._is_recursive(call.callee):
            return None
        callee = self._outline(call.callee, arguments)
        return callee if callee.is_helper else None

    def _results(self, call: ir.Call, arguments: tuple[Type, ...]) -> tuple[Type, ...]:
        return helper.results if (helper := self._helper(call, arguments)) else ()

    def _outlined(self, entry: Entry, arguments: tuple[Type, ...]) -> _Outline:
        function = split_variables(self._built(entry))
        type_of = Inference(function, self._pixel, arguments, self._results).type_of
        found = (self._helper(a, tuple(map(type_of, a.operands))) for a in function.calls())
        helpers = [each for each in found if each]
        length = self._own_length(entry) + sum(each.statements for each in helpers)
        if length > MAX_STATEMENTS:
            raise too_long("its helpers inlined", entry.span)
        ends = (block.exit for block in function.blocks.values() if not block.exit.targets)
        results = tuple(map(type_of, next((end.operands for end in ends if end.operands), ())))
        uses_rows = any(function.operations("y", "y?", *ir.NEIGHBOURS))
        uses_rows |= any(each.uses_rows for each in helpers)
        return _Outline(
            length,
            results,
            uses_rows,
            uses_rows or len(results) > 1 or any(kind != INT for kind in (*arguments, *results)),
        )
