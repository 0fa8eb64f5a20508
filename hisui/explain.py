"""A function's schedule in words: its groups, its buffers and the traffic to memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from hisui import _core
from hisui.analysis.effects import effects
from hisui.analysis.facts import facts
from hisui.analysis.sizes import known_inputs, stage_sizes
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer
from hisui.ir.rename import plain_name
from hisui.options import ISAS, Options
from hisui.schedule.cpu.launches import Launch, schedule_launches
from hisui.schedule.cpu.notes import notes
from hisui.schedule.pipelines import can_stream


def describe(function: s.Function, arguments: Sequence[Any], options: Options) -> Iterator[str]:
    sizes, total, left_out = stage_sizes(function, known_inputs(function, arguments)), 0, ""
    for group, launch in schedule_launches(function, ISAS[options.isa][0]).items():
        yield from _outline(launch)
        if launch.workload is None:
            continue
        size = sizes.get(next(e for e in _stages((group,)) if e.bounds == launch.bounds))
        if size is None and not launch.bounds[3].equals(1):
            left_out = ", except those whose size is known only then"
        if size is None or launch.bounds[3].equals(1):
            yield "  split between threads when it is long enough"
            continue
        yield from (f"  {line}" for line in _schedule(launch, size, options))
        total += size[0] * size[1] * launch.workload.bytes
    if options.policy != "paper":
        yield from _whole_images(function, function.body, in_loop=False)
    if total:
        yield f"memory traffic: {_amount(total)}, with each group run once{left_out}"


def _outline(launch: Launch) -> Iterator[str]:
    yield launch.title
    for member in launch.members:
        yield from (f"  {line}" for line in _outline(member))
    yield from (f"  {note}" for note in notes(launch))


def _amount(size: float) -> str:
    return f"{size / 1e6:.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"


def _schedule(launch: Launch, size: tuple[int, ...], options: Options) -> Iterator[str]:
    (width, height), workload = size, launch.workload
    assert workload is not None
    plan = _core.plan(width, height, workload._asdict(), options.native(), _core.topology())
    why = f"for about {workload.cycles:g} cycles and {workload.bytes} bytes a unit"
    why = "by the paper's rule" if options.policy == "paper" else why
    pinned = ", pinned" if plan["pin"] else ""
    yield (
        f"over {width}x{height} units: {plan['threads']} thread(s){pinned}, "
        f"{plan['parts']} part(s), {why}"
    )
    if workload.line_bytes:
        strip, rows = plan["strip_width"] or width, plan["batch_rows"]
        held = strip * (workload.line_bytes + (rows - 1) * workload.batch_bytes)
        cut = f"blocked into strips {strip} wide" if plan["strip_width"] else "whole rows"
        yield f"{cut}, {rows} row(s) at a time: {_amount(held)} of lines for each thread"
    elif workload.panel_bytes:
        units = width * workload.panel_rows or height * min(plan["block_width"], width)
        yield f"{_amount(units * workload.panel_bytes)} of panels for each thread"
    elif plan["block_width"]:
        yield f"blocked into strips {plan['block_width']} wide, to keep its rows in the cache"
    elif launch.kind == "stencil":
        fitting = "the image" if options.policy == "paper" else "its window"
        yield f"not blocked, as {fitting} fits in the cache"
    yield f"moves {_amount(width * height * workload.bytes)} to and from memory"


def _whole_images(function: s.Function, body: s.Body, in_loop: bool) -> Iterator[str]:
    """The intermediate images that exist whole."""
    for index, each in enumerate(body):
        if isinstance(each, s.If | s.For | s.Loop):
            yield from _whole_images(function, s.inner(each), in_loop or not isinstance(each, s.If))
        if not isinstance(each, s.Allocate | s.Unshare) or not each.buffer.channels:
            continue
        image, names = each.buffer, _names_of(each.buffer, function.body)
        is_row = isinstance(each, s.Allocate) and each.height.equals(1)
        if is_row or not (in_loop or names.isdisjoint(function.outputs)):
            continue
        stages, beside = _stages(function.body), _stages(body[index:], with_inner=False)
        makers = [st for st in _stages(body[index:]) if image in effects(st).writes]
        readers = {
            st: name
            for st in stages
            for name in facts(st).reads
            if name in names and not (name == image and st in makers)
        }
        if makers and readers and image not in makers[0].arrays:
            why = _why_whole(makers, readers, beside)
            yield f"'{plain_name(image)}' is a whole image, because {why}"


def _stages(body: s.Body, with_inner: bool = True) -> list[s.Stage]:
    """`with_inner` takes in those of branches and loops."""
    outer = (each for each in body if with_inner or isinstance(each, s.Stage | s.Group))
    return [each for each in s.walk(outer) if isinstance(each, s.Stage)]


def _names_of(image: Buffer, body: s.Body) -> set[Buffer]:
    """The variables that may come to hold its pixels, but not those that copy and change them."""
    changed = {each.buffer for each in s.walk(body) if isinstance(each, s.Unshare)}
    shares = [e for e in s.walk(body) if isinstance(e, s.Share) and e.buffer not in changed]
    names = {image}
    while more := {each.buffer for each in shares if each.source in names} - names:
        names |= more
    return names


def _why_whole(makers: list[s.Stage], readers: dict[s.Stage, Buffer], beside: list[s.Stage]) -> str:
    if len(makers) > 1 or not facts(makers[0]).is_pure:
        return "its block also scans, reduces or may fail, or writes only a part of it"
    for reader, image in readers.items():
        where = f"line {reader.span.line}" if reader.span else "a later block"
        if any(node.data.border == "wrap" for node in facts(reader).reads[image]):
            return f"{where} reads it with the border 'wrap'"
        if not facts(reader).is_parallel:
            return f"{where} goes through it in an order of its own"
        if not can_stream(reader, image):
            return f"{where} reads it far from the unit's own place"
        if reader not in beside or reader in makers:
            return f"it reaches {where} through a branch or a loop"
    return "its readers cannot run beside its block, or their lines would not fit in the cache"
