"""Code motion moves instructions across waits, so that an ASIP works while it would have stalled.

An instruction moves only within a run that control enters at the top, only if nothing outside its
ASIP can see it, and only past instructions with which it shares nothing. So each ASIP does the same
to the chip, in the same order, and no address changes. `safety` proves that this is enough. A move
is kept if it shortens the frame with the given settings.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from vsoc.asm.link.image import Image
from vsoc.isa.disassemble import disassemble_word
from vsoc.isa.table import ASIPS, Instruction
from vsoc.isa.timing.explorer import CannotFollow
from vsoc.isa.timing.model import SHARED, WAITS, Code, Uses, is_event, uses
from vsoc.isa.timing.report import Bounds, is_exact, schedules
from vsoc.isa.timing.safety import timing_dependence
from vsoc.isa.timing.schedule import schedule
from vsoc.isa.timing.traces import Job, Traces, trace, wait_graphs
from vsoc.support.diagnostics import Diagnostic

_UP, _DOWN = 1, -1


class Moved(NamedTuple):
    images: dict[str, Image]
    """The images that have changed."""
    notes: tuple[Diagnostic, ...]
    """What was done, or why nothing was."""


@dataclass
class _Order:
    """This is an ASIP's code while it is rearranged. Instructions go by their first addresses."""

    code: Code
    fixed: set[int]
    """The positions at which control may enter."""
    addresses: list[int]
    shifts: Counter[int]

    def instruction(self, position: int) -> Instruction | None:
        decoded = self.code.decoded[self.addresses[position]]
        return decoded.instruction if decoded and self.code.stands_alone(position) else None

    def movable(self, wait: int, direction: int) -> list[int]:
        """Return the positions, nearest first, of what can go up or down past the wait at a
        position."""
        crossed = self.instruction(wait)
        if crossed is None:
            return []
        passed, found = uses(crossed), []
        position = wait + direction
        while 0 <= position < len(self.addresses):
            instruction = self.instruction(position)
            if (
                position + (direction == _DOWN) in self.fixed
                or instruction is None
                or instruction.flow != "next"
                or instruction.mnemonic == "wait"
                or is_event(instruction)
                or uses(instruction) & Uses.PIXELS  # the time between these is an exposure
            ):
                break
            if uses(instruction) & (passed | SHARED):
                passed |= uses(instruction)
            else:
                found.append(position)
            position += direction
        return found

    def move(self, wait: int, direction: int, positions: list[int]) -> None:
        """Move the instructions at these positions past the wait, keeping their order."""
        self.shifts[self.addresses[wait]] += direction * len(positions)
        run = range(wait, positions[-1] + direction, direction)
        rest = (position for position in run if position not in positions)
        rearranged = [self.addresses[position] for position in (*positions, *rest)]
        for position, address in zip(run, rearranged, strict=True):
            self.addresses[position] = address

    def image(self) -> Image:
        image = self.code.image
        positions = {address: position for position, address in enumerate(self.addresses)}
        placed = (each._replace(address=positions[each.address]) for each in image.placed)
        return replace(image, placed=tuple(sorted(placed, key=lambda each: each.address)))


def move_code(job: Job) -> Moved:
    """Return the images with code moved, if that is safe and shortens the frame."""
    try:
        graphs = wait_graphs(job, trust=False)
    except CannotFollow as failure:
        return _nothing(failure.reason)
    if reason := timing_dependence(job, graphs):
        return _nothing(reason)
    traces = trace(job)
    if traces.uncertainty:
        return _nothing(
            replace(traces.uncertainty, hint="give the settings, so that moves can be timed")
        )
    before = _length(job, traces)
    orders = {
        asip: _Order(
            code, code.leaders | graphs[asip].called, [*range(len(code.decoded))], Counter()
        )
        for asip, code in job.codes.items()
    }
    _Search(job, traces, orders).run()
    images = {asip: order.image() for asip, order in orders.items() if any(order.shifts.values())}
    # The search only adjusted the old cycle counts, so count the new code afresh.
    moved = replace(
        job, codes={**job.codes} | {i: Code(ASIPS[i], each) for i, each in images.items()}
    )
    after = _length(moved, trace(moved)) if images else before
    if not _is_shorter(after, before):
        return _nothing(Diagnostic("no move shortens the frame"))
    summary = Diagnostic(f"with code motion, a frame takes {after} cycles in place of {before}")
    notes = (note for order in orders.values() for note in _explain(order))
    return Moved({ASIPS[asip]: image for asip, image in images.items()}, (summary, *notes))


def _nothing(reason: Diagnostic) -> Moved:
    return Moved({}, (replace(reason, message=f"no code is moved: {reason.message}"),))


def _length(job: Job, traces: Traces) -> Bounds:
    earliest, latest = schedules(job, traces)
    return Bounds(earliest.end[0], latest.end[0] if latest.is_bounded else None)


def _is_shorter(new: Bounds, old: Bounds) -> bool:
    return new != old and new.low <= old.low and (new.high or 0) <= (old.high or 0)


class _Search:
    """The search takes each move that helps, until none does."""

    def __init__(self, job: Job, traces: Traces, orders: dict[int, _Order]) -> None:
        self.job, self.traces, self.orders = job, traces, orders
        self.cases = (False,) if is_exact(traces) else (False, True)
        self.best = self.length()

    def length(self) -> Bounds:
        """Return the bounds of the frame's length with the present moves."""
        job = self.job
        shifts = [self.orders[asip].shifts if asip in self.orders else {} for asip in range(3)]
        ends = [
            schedule(self.traces.events, job.entries, job.machine, latest=case, shifts=shifts).end[
                0
            ]
            for case in self.cases
        ]
        return Bounds(ends[0], ends[-1])

    def run(self) -> None:
        kinds = set(WAITS.values())
        candidates = [
            (order, site, direction)
            for asip, order in self.orders.items()
            for site in sorted(
                {each.site for each in self.traces.events[asip] if each.kind in kinds}
            )
            for direction in (_UP, _DOWN)
        ]
        fruitless = iteration = 0
        while fruitless < len(candidates):
            fruitless = (
                0 if self.improve(*candidates[iteration % len(candidates)]) else fruitless + 1
            )
            iteration += 1

    def improve(self, order: _Order, site: int, direction: int) -> bool:
        """Make the best move across one wait, and return whether there was one.

        Moving all that can move may make a peer wait instead, so fewer are tried as well.
        """
        wait = order.addresses.index(site)
        positions = order.movable(wait, direction)
        best_count, count = 0, len(positions)
        while count:
            order.shifts[site] += direction * count
            length = self.length()
            order.shifts[site] -= direction * count
            if _is_shorter(length, self.best) or (best_count and length == self.best):
                self.best, best_count = length, count
            elif best_count:
                break
            count //= 2
        if best_count:
            order.move(wait, direction, positions[:best_count])
        return bool(best_count)


def _explain(order: _Order) -> Iterator[Diagnostic]:
    code = order.code
    for site, shift in sorted(order.shifts.items()):
        if shift:
            wait = disassemble_word(code.image.words[site], code.asip)
            side = "before" if shift > 0 else "after"
            message = f"{abs(shift)} instruction(s) of {code.asip} now run {side} this {wait}"
            yield Diagnostic(message, code.span(site))
