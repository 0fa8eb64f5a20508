"""The report gives a frame's timing as the user sees it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple

from vsoc.isa.disassemble import disassemble_word
from vsoc.isa.table import ASIPS
from vsoc.isa.timing.explorer import CannotFollow
from vsoc.isa.timing.model import Event, dividers, own_cycles
from vsoc.isa.timing.schedule import PARDOUT, Schedule, schedule
from vsoc.isa.timing.traces import START, Job, Traces, shortest_run, trace, wait_graphs
from vsoc.support.diagnostics import Diagnostic, Error


class Bounds(NamedTuple):
    """These are bounds in master cycles. `high` is None where there is no upper bound."""

    low: int
    """No run takes fewer."""
    high: int | None
    """No run takes more."""

    def __str__(self) -> str:
        if self.high is None:
            return f"{self.low:,} or more"
        return f"{self.low:,}" + (f" to {self.high:,}" if self.high != self.low else "")


@dataclass(frozen=True)
class Stretch:
    """A stretch is an ASIP's work from one wait up to and including the next."""

    asip: str
    """The ASIP's name."""
    start: int | None
    """The address of the wait before it, or None where the ASIP starts."""
    end: int
    """The address of the wait, or of the last instruction, that ends it."""
    cycles: Bounds
    """The master cycles of one pass, without waiting."""
    passes: int | None
    """How often it runs. None if the order of the waits is not known."""
    waited: int | None
    """The master cycles that all passes wait: at its end, and for the FIFO. None as `passes`."""


@dataclass(frozen=True, repr=False)
class Timing:
    """What a run of a program takes. Where its bounds differ, `bottleneck`, `critical`, `stalls`
    and `Stretch.waited` are those of the slowest run."""

    cycles: Bounds
    """The master cycles of the run."""
    bottleneck: str | None
    """The ASIP that holds the frame up: most of the chain of events that ends it is this one's."""
    critical: dict[str, int]
    """The master cycles of that chain, by ASIP and "pardout", which counts for `readout`."""
    stalls: dict[str, int] | None
    """Each ASIP's stalls, as in `chip.stats`. None if the order of the waits is not known."""
    stretches: tuple[Stretch, ...]
    """Each ASIP's work from one wait to the next."""
    _lines: tuple[str, ...] = ()

    def __repr__(self) -> str:
        return f"<Timing: {self.cycles} cycles, held up by {self.bottleneck}>"

    def __str__(self) -> str:
        return "\n".join(self._lines)


def analyse(job: Job) -> Timing:
    """Work out the timing of a run, or estimate it if the order of its events is not known."""
    traces = trace(job)
    if traces.uncertainty:
        timing = _estimate(job, traces)
    else:
        earliest, latest = schedules(job, traces)
        stalls = dict.fromkeys(ASIPS, 0)
        for (asip, index), cycles in latest.waited.items():
            if traces.events[asip][index].kind != "exposure":
                stalls[ASIPS[asip]] += cycles
        timing = Timing(
            Bounds(earliest.end[0], latest.end[0] if latest.is_bounded else None),
            *_bottleneck(latest.end[1]),
            stalls,
            tuple(_stretches(job, traces, latest)),
        )
    return replace(timing, _lines=tuple(_describe(timing, job, traces.uncertainty)))


def schedules(job: Job, traces: Traces) -> tuple[Schedule, Schedule]:
    """Return the earliest schedule and the latest. Raises vsoc.Error for a deadlock."""
    earliest = schedule(traces.events, job.entries, job.machine, latest=False)
    if earliest.stuck:
        notes = [
            Diagnostic(f"{ASIPS[asip]} waits here", job.codes[asip].span(event.site))
            for asip, event in earliest.stuck.items()
        ]
        raise Error("deadlock: no ASIP can go on", notes=notes)
    if is_exact(traces):
        return earliest, earliest
    return earliest, schedule(traces.events, job.entries, job.machine, latest=True)


def is_exact(traces: Traces) -> bool:
    return all(
        event.low == event.high
        and event.kind != "edge"
        and not event.may_have_sent
        and (event.amount[0] == event.amount[1] or event.kind == "post")
        for events in traces.events
        for event in events
    )


def _bottleneck(shares: tuple[int, ...]) -> tuple[str | None, dict[str, int]]:
    """Return the ASIP with the largest share of the critical path, and all the shares."""
    by_asip = [*shares[: PARDOUT - 1], shares[PARDOUT - 1] + shares[PARDOUT]]
    name = ASIPS[by_asip.index(max(by_asip))] if max(by_asip) > 0 else None
    return name, dict(zip((*ASIPS, "pardout"), shares, strict=True))


def _bounds(low: int, high: float, divider: int) -> Bounds:
    return Bounds(low * divider, None if high == math.inf else int(high) * divider)


def _stretches(job: Job, traces: Traces, latest: Schedule) -> Iterator[Stretch]:
    """Yield each ASIP's stretches, with all passes over the same one added together."""
    for asip, events in enumerate(traces.events):
        rows: dict[tuple[int, int], tuple[int, float, int, int]] = {}
        origin, low, high, waited = START, 0, 0.0, 0
        for index, event in enumerate(events):
            own = own_cycles(event.kind, event.amount, job.machine)
            low, high = low + event.low + own[0], high + event.high + own[1]
            waited += latest.waited.get((asip, index), 0)
            if event.kind not in ("send", "scan", "expose"):
                old = rows.get((origin, event.site), (low, high, 0, 0))
                row = min(old[0], low), max(old[1], high), old[2] + 1, old[3] + waited
                rows[origin, event.site] = row
                origin = START if event.kind == "finish" else event.site
                low, high, waited = 0, 0, 0
        for (origin, end), (low, high, passes, waited) in sorted(rows.items()):
            cycles = _bounds(low, high, dividers(job.machine)[asip])
            yield Stretch(
                ASIPS[asip], None if origin == START else origin, end, cycles, passes, waited
            )


def _estimate(job: Job, traces: Traces) -> Timing:
    """Return a lower bound, and the bottleneck while the loops go on, for uncertain events."""

    def up_to(counts: list[int], *, latest: bool) -> tuple[int, tuple[int, ...]]:
        events = [each[:count] for each, count in zip(traces.events, counts, strict=True)]
        return schedule(events, job.entries, job.machine, latest=latest).end

    lengths = [len(each) for each in traces.events]
    certain = [traces.certain.get(asip, length) for asip, length in enumerate(lengths)]
    midway = [(sure + length) // 2 for sure, length in zip(certain, lengths, strict=True)]
    earlier, later = (up_to(counts, latest=True)[1] for counts in (midway, lengths))
    pace = tuple(max(b - a, 0) for a, b in zip(earlier, later, strict=True))
    stretches = []
    try:
        graphs = wait_graphs(job, trust=True)
    except CannotFollow:
        graphs = {}
    for asip, found in graphs.items():
        rows: dict[tuple[int, int], list[Event]] = {}
        for edge in (edge for edges in found.edges.values() for edge in edges):
            rows.setdefault((edge.origin, edge.event.site), []).append(edge.event)
        for (origin, end), events in sorted(rows.items()):
            low, high = min(each.low for each in events), max(each.high for each in events)
            cycles = _bounds(low + 1, high + 1, dividers(job.machine)[asip])
            start = None if origin == START else origin
            stretches.append(Stretch(ASIPS[asip], start, end, cycles, None, None))
    least = up_to(certain, latest=False)[0]
    for asip in job.entries:
        least = max(least, shortest_run(job, asip) * dividers(job.machine)[asip] + 1)
    return Timing(
        Bounds(least, None), *_bottleneck(pace if any(pace) else later), None, tuple(stretches)
    )


def _describe(timing: Timing, job: Job, uncertainty: Diagnostic | None) -> Iterator[str]:
    """Yield the lines of the printed report."""

    def wait(asip: str, address: int | None) -> str:
        if address is None:
            return "start"
        code = job.codes[ASIPS.index(asip)]
        span = code.span(address)
        line = f" ({PurePath(span.file).name}:{span.line})" if span else ""
        return f"{address}: {disassemble_word(code.image.words[address], asip)}{line}"

    yield f"A frame takes {timing.cycles} cycles."
    if uncertainty:
        yield uncertainty.render("note")
    if timing.bottleneck:
        total = sum(timing.critical.values())
        shares = (f"{name} {part / total:.0%}" for name, part in timing.critical.items() if part)
        case = "" if timing.cycles.low == timing.cycles.high else " at worst"
        case = " while its loops go on" if uncertainty else case
        yield f"It is held up by {timing.bottleneck}{case}. Critical path: {', '.join(shares)}."
    rows = [("ASIP", "From", "To", "Cycles", "Passes", "Waited")]
    for each in timing.stretches:
        counts = ("?" if count is None else f"{count:,}" for count in (each.passes, each.waited))
        ends = wait(each.asip, each.start), wait(each.asip, each.end)
        rows.append((each.asip, *ends, str(each.cycles), next(counts), next(counts)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    yield ""
    for row in rows:
        yield "  ".join(
            f"{cell:{side}{n}}" for cell, side, n in zip(row, "<<<>>>", widths, strict=True)
        )
