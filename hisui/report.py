"""A function's schedule in words: its groups, its buffers and the traffic to memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from hisui import _core
from hisui.compiler import optimised
from hisui.cpp.module import emit
from hisui.cpp.stage import Report
from hisui.front.lower import Lowered
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, Expr, const, rewrite
from hisui.ir.rename import plain_name
from hisui.options import ISAS, Options
from hisui.passes.effects import effects
from hisui.passes.facts import facts
from hisui.passes.pipelines import can_stream

Known = dict[Any, Any]


def _common(a: Known, b: Known) -> Known:
    return {name: value for name, value in a.items() if b.get(name) == value}


def _groups(body: s.Body) -> Iterator[s.Statement]:
    """In the order of their reports."""
    for each in body:
        yield from [each] if isinstance(each, s.Stage | s.Group) else _groups(s.inner(each))


class _Sizes:
    """The numbers that follow from the arguments without looking at a pixel."""

    def __init__(self, function: s.Function, arguments: Sequence[Any]) -> None:
        self.known: Known = {}
        self.of: dict[s.Statement, dict[tuple[Expr, ...], tuple[int, int] | None]] = {}
        """For each group, the size of each of its rectangles, if that is the same on every run."""
        for name, value in zip(function.inputs, arguments, strict=False):
            if isinstance(name, Buffer):
                self.known[name] = tuple(map(const, (1, *np.shape(value))[-2:][::-1]))
                if np.ndim(value) == 3:
                    self.known[name] = tuple(map(const, np.shape(value)[1::-1]))
            elif isinstance(value, int | np.integer):
                self.known[name] = const(int(value), name.type)
        self._follow(function.body)

    def _follow(self, body: s.Body) -> None:
        for each in body:
            match each:
                case s.Assign(target, value):
                    self.known[target] = self.fold([value])[0]
                case s.Allocate(buffer):
                    self.known[buffer] = tuple(self.fold(each.exprs()))
                case s.Share(buffer, source) if source in self.known:
                    self.known[buffer] = self.known[source]
                case s.If(condition, yes, no):
                    (taken,) = self.fold([condition])
                    arms = self._after(no), self._after(yes)
                    self.known = arms[taken.data] if taken.is_const else _common(*arms)
                case s.For() | s.Loop():
                    while (kept := _common(self.known, self._after(each.body))) != self.known:
                        self.known = kept
                case _:
                    self._run(each)

    def _after(self, body: s.Body) -> Known:
        before, self.known = self.known, dict(self.known)
        self._follow(body)
        after, self.known = self.known, before
        return after

    def _run(self, statement: s.Statement) -> None:
        if isinstance(statement, s.Stage | s.Group):
            stages = statement.stages if isinstance(statement, s.Group) else [statement]
            self.of[statement] = {each.bounds: self._size(each.bounds) for each in stages}
        for each in s.walk([statement]):
            for name in () if isinstance(each, s.Store | s.Unshare) else each.writes():
                self.known.pop(name, None)

    def fold(self, roots: Iterable[Expr]) -> list[Expr]:
        def rule(node: Expr) -> Expr:
            found: Expr = node
            if node.op in ("width", "height") and node.data in self.known:
                found = self.known[node.data][node.op == "height"]
            elif node.op in ("var", "assume"):
                found = self.known.get(node, node.args[0] if node.args else node)
            return found if found.is_const else node

        return rewrite(roots, rule)

    def _size(self, bounds: Iterable[Expr]) -> tuple[int, int] | None:
        x0, x1, y0, y1 = self.fold(bounds)
        width, height = x1 - x0, y1 - y0
        return (width.data, height.data) if width.is_const and height.is_const else None


def describe(lowered: Lowered, arguments: Sequence[Any], options: Options) -> Iterator[str]:
    function = optimised(lowered, options.policy)
    sizes, total, left_out = _Sizes(function, arguments), 0, ""
    reports = emit(function, ISAS[options.isa][0]).reports
    for group, report in zip(_groups(function.body), reports, strict=True):
        yield from outline(report)
        if report.traits is None:
            continue
        size = sizes.of[group][report.bounds]
        if size is None and not report.bounds[3].equals(1):
            left_out = ", except those whose size is known only then"
        if size is None or report.bounds[3].equals(1):
            yield "  split between threads when it is long enough"
            continue
        yield from (f"  {line}" for line in _schedule(report, size, options))
        total += size[0] * size[1] * report.traits["bytes"]
    if options.policy != "paper":
        yield from _whole_images(function.body)
    if total:
        yield f"memory traffic: {_amount(total)}, with each group run once{left_out}"


def outline(report: Report) -> Iterator[str]:
    yield report.title
    for member in report.members:
        yield from (f"  {line}" for line in outline(member))
    yield from (f"  {note}" for note in report.notes)


def _amount(size: float) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def _schedule(report: Report, size: tuple[int, int], options: Options) -> Iterator[str]:
    (width, height), traits = size, report.traits
    assert traits is not None
    plan = _core.plan(width, height, traits, options.native(), _core.topology())
    why = f"for about {traits['cycles']:g} cycles and {traits['bytes']} bytes a unit"
    why = "by the paper's rule" if options.policy == "paper" else why
    pinned = ", pinned" if plan["pin"] else ""
    yield (
        f"over {width}x{height} units: {plan['threads']} thread(s){pinned}, "
        f"{plan['parts']} part(s), {why}"
    )
    if traits.get("line_bytes"):
        strip, rows = plan["strip_width"] or width, plan["batch_rows"]
        held = strip * (traits["line_bytes"] + (rows - 1) * traits["batch_bytes"])
        cut = f"blocked into strips {strip} wide" if plan["strip_width"] else "whole rows"
        yield f"{cut}, {rows} row(s) at a time: {_amount(held)} of lines for each thread"
    elif traits.get("panel_bytes"):
        units = width * traits["panel_rows"] or height * min(plan["block_width"], width)
        yield f"{_amount(units * traits['panel_bytes'])} of panels for each thread"
    elif plan["block_width"]:
        yield f"blocked into strips {plan['block_width']} wide, to keep its rows in the cache"
    elif report.pattern == "stencil":
        fitting = "the image" if options.policy == "paper" else "its window"
        yield f"not blocked, as {fitting} fits in the cache"
    yield f"moves {_amount(width * height * traits['bytes'])} to and from memory"


def _whole_images(body: s.Body) -> Iterator[str]:
    """The intermediate images that exist whole."""
    for index, each in enumerate(body):
        if isinstance(each, s.If | s.For | s.Loop):
            yield from _whole_images(s.inner(each))
        if not isinstance(each, s.Allocate) or each.output is not None or not each.buffer.channels:
            continue
        later = [st for st in s.walk(body[index:]) if isinstance(st, s.Stage)]
        makers = [st for st in later if each.buffer in effects(st).writes]
        readers = [st for st in later if each.buffer in facts(st).reads and st not in makers]
        if makers and readers and not each.height.equals(1) and each.buffer not in makers[0].arrays:
            why = _why_whole(each.buffer, makers, readers)
            yield f"'{plain_name(each.buffer)}' is a whole image, because {why}"


def _why_whole(image: Buffer, makers: list[s.Stage], readers: list[s.Stage]) -> str:
    if len(makers) > 1 or not facts(makers[0]).is_pure:
        return "its block also scans, reduces or may fail, or writes only a part of it"
    for reader in readers:
        where = f"line {reader.span.line}" if reader.span else "a later block"
        if any(node.data.border == "wrap" for node in facts(reader).reads[image]):
            return f"{where} reads it with the border 'wrap'"
        if not facts(reader).is_parallel:
            return f"{where} goes through it in an order of its own"
        if not can_stream(reader, image):
            return f"{where} reads it far from the unit's own place"
    return "its readers cannot run beside its block, or their lines would not fit in the cache"
