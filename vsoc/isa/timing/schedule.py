"""The scheduler puts the three ASIPs' events on the master clock, by the chip's rules for waiting.

No event comes earlier because another comes later. So the earliest schedule, with every count at
its lower bound, and the latest one enclose every run.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from vsoc.isa.host import Machine
from vsoc.isa.timing.model import Event, dividers
from vsoc.support.arithmetic import ceil_div

_EXPOSURE_STEP = 16
_WORDS_PER_EDGE = 2
Shares = tuple[int, ...]
"""The cycles of each ASIP, and then of PARDOUT, in the chain of events that leads to a moment."""
Moment = tuple[int, Shares]
_TIME_ZERO: Moment = 0, (0, 0, 0, 0)
PARDOUT = 3


def _edge_from(tick: int, divider: int) -> int:
    return ceil_div(tick, divider) * divider


def _later(moment: Moment, tick: int, owner: int) -> Moment:
    """Return a later moment, whose added cycles count for `owner`."""
    shares = list(moment[1])
    shares[owner] += tick - moment[0]
    return tick, tuple(shares)


class _Fifo:
    """This models how full PARDOUT's FIFO is, over time."""

    def __init__(self, machine: Machine) -> None:
        self.level = 0
        self._edges = 0  # of the port's clock, that have let words out
        self._machine = machine
        self._period = math.lcm(machine.pardout_divider, machine.readout_divider)
        self._bursts: dict[tuple[int, ...], tuple[int, int, int]] = {}

    def advance(self, tick: int) -> None:
        edges = ceil_div(tick, self._machine.pardout_divider)
        self.level = max(0, self.level - _WORDS_PER_EDGE * (edges - self._edges))
        self._edges = edges

    def drained_to(self, level: int) -> int:
        """Return the first tick at which at most `level` words are left."""
        if self.level <= level:
            return 0
        edges = ceil_div(self.level - level, _WORDS_PER_EDGE)
        return (self._edges + edges - 1) * self._machine.pardout_divider + 1

    def send(self, tick: int, words: int, *, scan: bool) -> tuple[int, int]:
        """Return the tick of a burst's last beat, and its stall.

        Rows are alike, so answers are kept.
        """
        self.advance(tick)
        key = self.level, tick % self._period, words, scan
        if key not in self._bursts:
            last, stall = self._beats(tick, words, scan)
            self._bursts[key] = last - tick, stall, self.level
        duration, stall, level = self._bursts[key]
        self.advance(tick + duration)
        self.level = level
        return tick + duration, stall

    def _beats(self, tick: int, words: int, scan: bool) -> tuple[int, int]:
        machine = self._machine
        if scan:  # the last beat needs room as well, but finds nothing
            beats = [(2, 2)] * words + [(2, 0)]
        else:
            sizes = (
                min(machine.bus_words, words - at) for at in range(0, words, machine.bus_words)
            )
            beats = [(size, size) for size in sizes] or [(0, 0)]
        last = stall = 0
        for room, size in beats:
            due = self.drained_to(machine.fifo_words - room)
            last = max(tick, _edge_from(due, machine.readout_divider))
            stall += last - tick
            self.advance(last)
            self.level += size
            tick = last + machine.readout_divider
        return last, stall


@dataclass
class Schedule:
    end: Moment = _TIME_ZERO
    """The end of the run or, if some ASIP is stuck, the latest moment that any has reached."""
    is_bounded: bool = True
    """Whether all times have upper bounds. One that has none counts with its lower bound."""
    stuck: dict[int, Event] = field(default_factory=dict)
    waited: Counter[tuple[int, int]] = field(default_factory=Counter)
    """The cycles waited, by the ASIP and the index of its event."""


def schedule(
    events: Sequence[Sequence[Event]],
    running: Collection[int],
    machine: Machine,
    *,
    latest: bool,
    shifts: Sequence[Mapping[int, int]] = ({}, {}, {}),
) -> Schedule:
    """Return the earliest or the latest schedule of the events.

    `shifts` has, by ASIP and site, the cycles of work that are moved from after it to before.
    """
    return _Scheduler(events, running, machine, latest, shifts).run()


class _Scheduler:
    def __init__(
        self,
        events: Sequence[Sequence[Event]],
        running: Collection[int],
        machine: Machine,
        latest: bool,
        shifts: Sequence[Mapping[int, int]],
    ) -> None:
        self.events, self.machine, self.latest, self.shifts = events, machine, latest, shifts
        self.dividers = dividers(machine)
        self.result = Schedule()
        self.fifo = _Fifo(machine)
        self.done = [0] * len(events)
        self.arrivals: list[Moment | None] = [None] * len(events)
        """When each ASIP first tries its next event; None while it is idle."""
        self.idle_since: list[Moment | None] = [None] * len(events)
        self.passed: dict[tuple[str, int, int], list[Moment]] = defaultdict(list)
        self.exposure_ends = 0
        self.last_send = _TIME_ZERO
        for asip in running:
            self.resume(asip, _TIME_ZERO, 0, owed=0)

    def run(self) -> Schedule:
        progress = True
        while progress:
            progress = False
            for asip in range(len(self.events)):
                while (arrival := self.arrivals[asip]) and self.attempt(asip, arrival):
                    progress = True
        result = self.result
        for asip, arrival in enumerate(self.arrivals):
            if arrival:
                result.stuck[asip] = self.events[asip][self.done[asip]]
                result.end = max(result.end, arrival)
        if (empty := self.fifo.drained_to(0)) > result.end[0]:
            result.end = _later(self.last_send, empty, PARDOUT)
        return result

    def resume(self, asip: int, cause: Moment, tick: int, owed: int) -> None:
        """Let an ASIP run from `tick` up to its next event."""
        self.arrivals[asip] = None
        if self.done[asip] == len(self.events[asip]):  # its trace breaks off
            self.result.end = max(self.result.end, cause)
        else:
            event = self.events[asip][self.done[asip]]
            cycles = event.low
            if self.latest and event.high == math.inf:
                self.result.is_bounded = False
            elif self.latest:
                cycles = int(event.high)
            cycles += self.shifts[asip].get(event.site, 0) - owed
            self.arrivals[asip] = _later(cause, tick + cycles * self.dividers[asip], asip)
            if event.may_have_sent and self.latest:
                self.last_send = self.arrivals[asip] or _TIME_ZERO
                self.fifo.advance(self.last_send[0])
                self.fifo.level = self.machine.fifo_words

    def complete(self, asip: int, moment: Moment, waited: int = 0) -> None:
        if waited:
            self.result.waited[asip, self.done[asip]] = waited
        owed = self.shifts[asip].get(self.events[asip][self.done[asip]].site, 0)
        self.done[asip] += 1
        self.resume(asip, moment, _edge_from(moment[0] + 1, self.dividers[asip]), owed)

    def attempt(self, asip: int, arrival: Moment) -> bool:
        """Carry out an ASIP's next event, unless one that it waits for is still to come."""
        event, tick = self.events[asip][self.done[asip]], arrival[0]
        least, most = event.amount
        amount = most if self.latest else least
        match event.kind:
            case "barrier":
                return self.meet(event.peer)
            case "post" | "fetch" | "start":
                return self.hand_over(asip, event, arrival)
            case "send" | "scan":
                last, stall = self.fifo.send(tick, amount, scan=event.kind == "scan")
                self.last_send = _later(_later(arrival, last - stall, asip), last, PARDOUT)
                self.complete(asip, self.last_send, stall)
            case "exposure":
                wake = _edge_from(max(self.exposure_ends, tick + 1), self.dividers[asip])
                last = wake - self.dividers[asip]
                self.complete(asip, _later(arrival, last, asip), last - tick)
            case "finish":
                self.done[asip] += 1
                self.arrivals[asip], self.idle_since[asip] = None, arrival
                self.result.end = max(self.result.end, _later(arrival, tick + 1, asip))
            case "expose":
                self.exposure_ends = max(self.exposure_ends, tick + _EXPOSURE_STEP * amount)
                self.complete(asip, arrival)
            case _:  # an edge comes when the host gives it
                self.result.is_bounded &= not self.latest
                self.complete(asip, arrival)
        return True

    def meet(self, members: int) -> bool:
        """Complete a barrier if all its members have arrived, and return whether they have."""
        arrivals = {}
        for asip, arrival in enumerate(self.arrivals):
            if members >> asip & 1:
                if arrival is None:
                    return False
                event = self.events[asip][self.done[asip]]
                if event.kind != "barrier" or event.peer != members:
                    return False
                arrivals[asip] = arrival
        last = max(arrivals.values())
        for asip, arrival in arrivals.items():
            self.complete(asip, last, last[0] - arrival[0])
        return True

    def hand_over(self, asip: int, event: Event, arrival: Moment) -> bool:
        """Complete a post, a fetch or a start if its peer allows it, and return whether it does."""
        peer, mine = event.peer, self.passed[event.kind, asip, event.peer]
        if event.kind == "start":
            if self.arrivals[peer] or (self.done[peer] and not self.has_finished(peer)):
                return False
            needed = self.idle_since[peer]
        else:
            theirs = self.passed["fetch" if event.kind == "post" else "post", peer, asip]
            index = len(mine) - (self.machine.mailbox_depth if event.kind == "post" else 0)
            if index >= len(theirs):
                return False
            needed = theirs[index] if index >= 0 else None
        moment = arrival
        # Within a tick, an ASIP sees only what those before it have done.
        if needed and (ready := needed[0] + (asip <= peer)) > arrival[0]:
            moment = _later(needed, _edge_from(ready, self.dividers[asip]), asip)
        mine.append(moment)
        if event.kind == "start":
            self.resume(peer, moment, _edge_from(moment[0] + 1, self.dividers[peer]), owed=0)
        self.complete(asip, moment, moment[0] - arrival[0])
        return True

    def has_finished(self, asip: int) -> bool:
        return self.events[asip][self.done[asip] - 1].kind == "finish"
