"""Where a vector loop keeps its columns, to use them at several shifts: in registers, or arrays."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from hisui.cpp.lanes import vector_type
from hisui.cpp.vector_values import Parts, VectorValues
from hisui.cpp.writer import c_type
from hisui.ir.exprs import Buffer, Expr, postorder

_SEGMENT = 2048  # elements; their arrays stay in the first-level cache
_MOST_CARRIED = 16  # vectors

Shifts = Mapping[Expr, Collection[int]]


def columns_for(
    values: VectorValues, shifts: Shifts, step: int, unit: int, lines: Collection[Buffer]
) -> InRegisters | InArrays:
    """Loads begin at multiples of `unit`. Those from `lines` may stray by a step."""
    reads = (node for node in postorder(shifts) if node.op == "read")
    may_stray = all(node.data.buffer in lines for node in reads)
    held = InRegisters(values, shifts, step, unit, may_stray)
    return held if held.fits else InArrays(values, shifts, step, unit)


class InRegisters:
    """Each step computes a column once, ahead of itself, and keeps it for the next steps."""

    longest = 0

    def __init__(
        self, values: VectorValues, shifts: Shifts, step: int, unit: int, may_stray: bool
    ) -> None:
        self.values, self.out, self.step = values, values.out, step
        self.lanes = {each: values.chooser.of(each) for each in shifts}
        used = [shift for each in shifts.values() for shift in each] or [0]
        self.first, self.lead = min(used) // unit * unit, -(-max(used) // unit) * unit
        parts = sum(map(values.count, self.lanes.values()))
        is_near = self.lead - self.first <= step and max(-self.first, self.lead) <= step
        self.is_aligned = may_stray and self.first < 0 < self.lead and 2 * parts <= _MOST_CARRIED
        if self.is_aligned:
            self.first, self.lead = -step, step
        self.fits = is_near and parts <= _MOST_CARRIED
        self._held: dict[Expr, list[Parts]] = {}
        """The newest last."""

    def reach(self, _: Expr) -> tuple[int, int]:
        """The lowest and the highest shift at which a column is computed."""
        return self.first, self.lead

    def start(self) -> None:
        out, depth = self.out, 2 + self.is_aligned
        for column, lane in self.lanes.items():
            parts = range(self.values.count(lane))
            held = self._held[column] = [[out.name("column") for _ in parts] for _ in range(depth)]
            out.line(f"{vector_type(lane)} {', '.join(f'{n}{{}}' for each in held for n in each)};")
        if self.is_aligned:
            out.line('_Pragma("GCC unroll 1")')
            self._take(f"for (int64_t x = first - {self.step}; x <= first; x += {self.step})")
        elif self.lanes:  # only its upper end is needed, and what lies below that may not exist
            self._take("", f"first + {self.first}", self.lead - self.first)

    def advance(self) -> None:
        if self.lanes:
            self.out.line(f"const int64_t ahead = x + {self.lead};")
            self._take("", "ahead")

    def _take(self, head: str, place: str = "", only: int = 0) -> None:
        out = self.out
        with out.block(head), self.values.scope():
            if place:
                out.line(f"const int64_t x = {place};")
            for column, lane in self.lanes.items():
                new, held = self.values.get(column, lane), self._held[column]
                if only:
                    new = self._shifted(column, new, new, only)
                for names, sources in zip(held, [*held[1:], new], strict=True):
                    out.line(" ".join(f"{a} = {b};" for a, b in zip(names, sources, strict=True)))

    def get(self, column: Expr, shift: int) -> Parts:
        held = self._held[column]
        index, rest = divmod(shift - self.lead + (len(held) - 1) * self.step, self.step)
        return self._shifted(column, held[index], held[index + 1], rest) if rest else held[index]

    def _shifted(self, column: Expr, low: Parts, high: Parts, by: int) -> Parts:
        """The elements from `by` on, of `low` followed by `high`."""
        lane, parts = self.lanes[column], []
        for index in range(len(low)):
            lanes, plane = divmod(index + by, len(low))
            text = f"slide<{lanes}>({low[plane]}, {high[plane]})"
            parts += self.values.define(lane, [text]) if lanes else [low[plane]]
        return parts


class InArrays:
    """Each segment computes its columns first."""

    longest = _SEGMENT

    def __init__(self, values: VectorValues, shifts: Shifts, step: int, unit: int) -> None:
        self.values, self.out, self.shifts = values, values.out, shifts
        self.step, self.unit = step, unit
        self._names: dict[Expr, str] = {}

    def reach(self, column: Expr) -> tuple[int, int]:
        shifts, parts = self.shifts[column], self.values.count(self.values.chooser.of(column))
        first, unit = min(shifts) // self.unit * self.unit, max(parts, self.unit)
        return first, first - (first - max(shifts)) // unit * unit

    def start(self) -> None:
        for column in self.shifts:
            self._fill(column)

    def _fill(self, column: Expr) -> None:
        out, lane, (first, last) = self.out, self.values.chooser.of(column), self.reach(column)
        parts, span = self.values.count(lane), last - first
        name = self._names[column] = out.name("column")
        length = (_SEGMENT + span) // parts // 64 * 64 + 144  # planes start at different cache sets
        out.line(f"alignas(64) {c_type(lane)} {name}[{parts}][{length}];")
        with (
            out.block(f"for (int64_t i = 0; i < segment.count + {span}; i += {self.step})"),
            self.values.scope(),
        ):
            out.line(f"const int64_t done = minimum(i, segment.count + {span - self.step});")
            out.line(f"const int64_t x = first + done + {first};")
            for index, part in enumerate(self.values.get(column, lane)):
                out.line(f"store({name}[{index}] + uint64_t(done) / {parts}, {part});")

    def advance(self) -> None:
        """Nothing is left to do in a step."""

    def get(self, column: Expr, shift: int) -> Parts:
        lane, name = self.values.chooser.of(column), self._names[column]
        parts = self.values.count(lane)
        places = (divmod(shift - self.reach(column)[0] + index, parts) for index in range(parts))
        texts = (f"{name}[{plane}] + uint64_t(x - first) / {parts} + {at}" for at, plane in places)
        return self.values.define(lane, (f"load({text})" for text in texts))
