"""A frame's events are found in order, as far as that is certain, or as a graph of all orders."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from vsoc.isa.host import Machine
from vsoc.isa.table import ASIPS
from vsoc.isa.timing.explorer import CannotFollow, Explorer
from vsoc.isa.timing.model import Code, Event
from vsoc.isa.timing.paths import Path
from vsoc.isa.timing.ranges import Range, unsigned
from vsoc.support.diagnostics import Diagnostic, Error

_TRACE_STEPS = 1_000_000
_SURVEY_STEPS = 100_000
_MAX_EVENTS = 400_000
_GUESSED_EVENTS = 1200
_GUESSED_STEPS = 30_000
START = -1
"""The site before an ASIP's first instruction."""


@dataclass(frozen=True)
class Job:
    """A job is a program on a chip. ASIPs go by their index."""

    codes: Mapping[int, Code]
    entries: Mapping[int, int]
    memories: Mapping[int, dict[int, Range]]
    machine: Machine


@dataclass
class Traces:
    events: list[list[Event]] = field(default_factory=lambda: [[] for _ in ASIPS])
    certain: dict[int, int] = field(default_factory=dict)
    """For an ASIP whose later events are a guess, how many are not."""
    uncertainty: Diagnostic | None = None
    """Why there are guesses."""


def trace(job: Job) -> Traces:
    """Return each ASIP's events in order."""
    return _Tracer(job).run()


class _Tracer:
    """The tracer follows the ASIPs in turn, each until it needs a word from another.

    Mailboxes are queues with one writer and one reader, so the values that pass do not depend on
    timing, and the ASIPs can be followed in any order.
    """

    def __init__(self, job: Job) -> None:
        self.job = job
        self.traces = Traces()
        self.explorers = {
            asip: Explorer(
                code, job.machine, code.declared_trip_counts(), _TRACE_STEPS, "at events"
            )
            for asip, code in job.codes.items()
        }
        self.paths = {asip: Path(0, memory=job.memories[asip]) for asip in job.codes}
        self.to_run = {asip: deque[int]() for asip in job.codes}
        for asip, entry in job.entries.items():
            self.to_run[asip].append(entry)
        self.states = dict.fromkeys(job.codes, "idle")
        self.mail: dict[tuple[int, int], deque[Range]] = defaultdict(deque)
        self.starters: dict[int, int] = {}
        self.uncertain_from: dict[int, int] = {}  # the explorer's step
        self.visits: Counter[tuple[int, int]] = Counter()

    def run(self) -> Traces:
        while True:
            before = sum(map(len, self.traces.events))
            for asip in self.job.codes:
                try:
                    while self.step(asip):
                        pass
                except CannotFollow as failure:
                    self.note_uncertainty(asip, failure.reason)
                    self.states[asip] = "lost"
            if sum(map(len, self.traces.events)) == before:
                break
        for asip, state in self.states.items():
            if state == "at an event":  # a fetch for which there is no post
                self.traces.events[asip].append(self.explorers[asip].take_event(self.paths[asip]))
        return self.traces

    def note_uncertainty(self, asip: int, reason: Diagnostic) -> None:
        self.traces.certain.setdefault(asip, len(self.traces.events[asip]))
        self.uncertain_from.setdefault(asip, self.explorers[asip].steps)
        self.traces.uncertainty = self.traces.uncertainty or reason

    def step(self, asip: int) -> bool:
        """Add one event, if there is one yet."""
        events, code = self.traces.events[asip], self.job.codes[asip]
        if self.states[asip] == "idle" and self.to_run[asip]:
            self.paths[asip].pc = self.to_run[asip].popleft()
            self.states[asip] = "running"
        if self.states[asip] == "running":
            steps = self.explorers[asip].steps
            if (
                len(events) >= self.traces.certain.get(asip, _MAX_EVENTS) + _GUESSED_EVENTS
                or steps > self.uncertain_from.get(asip, steps) + _GUESSED_STEPS
            ):
                span = code.span(events[-1].site)
                raise CannotFollow(
                    Diagnostic(f"{code.asip} still runs after {len(events):,} events", span)
                )
            self.paths[asip] = self.next_event(asip)
            self.states[asip] = "at an event"
        if self.states[asip] != "at an event":
            return False
        path, explorer = self.paths[asip], self.explorers[asip]
        decoded = code.decoded[path.pc]
        if decoded and decoded.instruction.mnemonic == "fetch":
            box = self.mail[decoded.codes[0], asip]
            if not box:
                return False
            event = explorer.take_event(path, box.popleft())
        else:
            event = explorer.take_event(path)
        if event.kind == "post":
            self.mail[asip, event.peer].append(event.amount)
        elif event.kind == "start":
            self.start(asip, event)
        events.append(event)
        self.states[asip] = "idle" if event.kind == "finish" else "running"
        return True

    def next_event(self, asip: int) -> Path:
        """Return the path to an ASIP's next event. If there are several, guess one."""
        code, span = self.job.codes[asip], self.job.codes[asip].span(self.paths[asip].pc)
        paths = self.explorers[asip].next_events(self.paths[asip])
        if not paths:
            reason = Diagnostic(f"from here, {code.asip} faults or loops for ever", span)
            if self.traces.uncertainty is None:
                raise Error([reason])
            raise CannotFollow(reason)
        if len(paths) > 1:
            problem = f"what {code.asip} waits for after this depends on data or on a setting"
            self.note_uncertainty(asip, Diagnostic(problem, span))
        # The guess is that loops go on.
        path = max(paths, key=lambda each: (self.visits[asip, each.pc], -paths.index(each)))
        self.visits[asip, path.pc] += 1
        return path

    def start(self, asip: int, event: Event) -> None:
        span = self.job.codes[asip].span(event.site)
        low, high = unsigned(event.amount)
        if event.peer not in self.job.codes:
            raise Error(f"this starts {ASIPS[event.peer]}, which has no program", span)
        if low != high:
            raise CannotFollow(Diagnostic("this starts a routine at an unknown address", span))
        if self.starters.setdefault(event.peer, asip) != asip:
            raise CannotFollow(
                Diagnostic(f"two ASIPs start {ASIPS[event.peer]}, in any order", span)
            )
        self.to_run[event.peer].append(low)


Node = tuple[object, ...]
"""A wait, with the calls and loops that it is in."""
ROOT: Node = ()


class Edge(NamedTuple):
    """An edge is a way from one wait to the next."""

    origin: int
    event: Event
    to: Node
    touched: int
    light: int


@dataclass
class WaitGraph:
    """A wait graph has every way from wait to wait of one ASIP, whatever the data."""

    edges: dict[Node, list[Edge]] = field(default_factory=lambda: defaultdict(list))
    called: set[int] = field(default_factory=set)


def shortest_run(job: Job, asip: int) -> int:
    """Return the fewest cycles before an ASIP's last instruction, if it never had to wait."""
    code = job.codes[asip]
    explorer = Explorer(code, job.machine, code.declared_trip_counts(), _SURVEY_STEPS, "at the end")
    try:
        ends = explorer.next_events(Path(job.entries[asip], memory=job.memories[asip]))
    except CannotFollow:
        return 0
    return min((path.low for path in ends), default=0)


def wait_graphs(job: Job, *, trust: bool) -> dict[int, WaitGraph]:
    """Return the wait graph of each ASIP, or raise CannotFollow.

    Without `trust`, it holds for all settings and whatever the attribute `turns` says.
    """
    graphs = {asip: WaitGraph() for asip in job.codes}
    explorers = {
        asip: Explorer(
            code,
            job.machine,
            code.declared_trip_counts() if trust else {},
            _SURVEY_STEPS,
            "at waits",
        )
        for asip, code in job.codes.items()
    }
    todo = [
        (asip, ROOT, START, Path(entry, memory=job.memories[asip] if trust else {}))
        for asip, entry in job.entries.items()
    ]
    states: dict[tuple[int, Node], Path] = {}
    started = set()
    while todo:
        asip, node, origin, start = todo.pop()
        for path in explorers[asip].next_events(start):
            to, touched, light = path.site(), path.touched, path.light
            event = explorers[asip].take_event(path)
            graphs[asip].edges[node].append(Edge(origin, event, to, touched, light))
            if event.kind == "start" and event.peer in job.codes:
                low, high = unsigned(event.amount)
                if low == high and (event.peer, low) not in started:
                    started.add((event.peer, low))
                    todo.append((event.peer, ROOT, START, Path(low)))
            old = states.get((asip, to))
            new = old.widened(path) if old else path
            if event.kind != "finish" and new != old:
                states[asip, to] = new
                todo.append((asip, to, event.site, new.copy()))
        graphs[asip].called = explorers[asip].called
    return graphs
