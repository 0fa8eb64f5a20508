"""The explorer runs one ASIP's code on ranges of values, from one event to the next.

Where a branch can go both ways the path forks. The path that is furthest behind always runs next,
so forks meet again and are joined. A hardware loop is summarised from one iteration where that
loses nothing. Any other loop is followed step by step; if it may never end, its values are widened
until they cover every iteration, and its time has no upper bound. Paths that trap are dropped.
"""

from __future__ import annotations

import heapq
import math
from collections import Counter
from collections.abc import Mapping
from typing import Literal

from vsoc.isa.code import Decoded
from vsoc.isa.host import Machine
from vsoc.isa.table import ASIPS
from vsoc.isa.timing import model
from vsoc.isa.timing.model import COLUMNS_PER_WORD, SENDS, WAITS, Code, Event, own_cycles
from vsoc.isa.timing.paths import CALL, DARK, OPEN, TIMED, Frame, Path
from vsoc.isa.timing.ranges import ANY, BINARY, UNARY, Range, exactly, unsigned
from vsoc.support.arithmetic import ceil_div
from vsoc.support.diagnostics import Diagnostic

_VISITS_BEFORE_WIDENING = 64  # for a loop that may end in any iteration
_SHORT_LOOP = 256
Stops = Literal["at events", "at waits", "at the end"]


class CannotFollow(Exception):
    """The code cannot be followed any further."""

    def __init__(self, reason: Diagnostic) -> None:
        self.reason = reason


class _Frontier:
    """The frontier holds the paths that are still to run, and joins those that meet."""

    def __init__(self) -> None:
        self.paths: dict[tuple[int, ...], Path] = {}
        self._order: list[tuple[int, ...]] = []

    def add(self, path: Path) -> None:
        join_key = path.join_key()
        if join_key in self.paths:
            path = self.paths[join_key].joined(path)
        else:
            heapq.heappush(self._order, join_key)
        self.paths[join_key] = path

    def pop(self) -> Path:
        return self.paths.pop(heapq.heappop(self._order))


class Explorer:
    """An explorer is an abstract interpreter for the code of one ASIP."""

    def __init__(
        self,
        code: Code,
        machine: Machine,
        trip_counts: Mapping[int, Range],
        budget: int,
        stops: Stops,
    ) -> None:
        """Prepare to explore code.

        After `budget` steps, loops are summarised even where that loses precision. An event that it
        does not stop at is taken not to wait, unless it stops at all that it can.
        """
        self.code = code
        self.called: set[int] = set()
        self._machine = machine
        self._trip_counts = trip_counts
        self._budget = budget
        self._timed = stops == "at events"
        self._waits = () if stops == "at the end" else WAITS
        self.steps = 0
        self._imprecise_results = (
            0  # how often a result was vague only because a loop is summarised
        )
        self._uses = [int(model.uses(each.instruction)) if each else 0 for each in code.decoded]
        self._quiet = self._quiet_runs()

    def next_events(self, path: Path) -> list[Path]:
        """Return the paths from this one, each up to its next event or its end."""
        return self._explore(path, 0)

    def take_event(self, path: Path, fetched: Range = ANY) -> Event:
        """Move a path past the event that it stands at."""
        decoded = self.code.decoded[path.pc]
        assert decoded is not None
        mnemonic = decoded.instruction.mnemonic
        items = path.pop(decoded.stack_effect()[0])
        kind, peer, amount = WAITS.get(mnemonic, "finish"), sum(decoded.codes), (0, 0)
        if kind == "barrier":
            peer = 1 << peer | 1 << ASIPS.index(self.code.asip) if decoded.codes else 0b111
        elif kind == "fetch":
            path.stack.append(fetched)
        elif kind in ("post", "start"):
            amount = items[0]
        elif kind == "exposure" and path.light == TIMED:
            path.light = DARK
        elif mnemonic in SENDS:
            kind, amount = self._sent(mnemonic, items)
        elif mnemonic == "row.expose.for":
            kind, amount = "expose", unsigned(items[2])
            path.light = max(path.light, TIMED)
        event = Event(kind, path.pc, path.low, path.high, peer, amount, path.may_have_sent)
        path.pc += 1
        path.low = path.high = path.touched = 0
        path.may_have_sent = False
        return event

    # ---- Paths ----

    def _explore(self, start: Path, floor: int) -> list[Path]:
        """Follow a path and its forks to their next stops.

        With a `floor`, paths also end where they leave that frame, or finish its iteration.
        """
        frontier, ends = _Frontier(), _Frontier()
        visits: Counter[object] = Counter()
        covered: dict[object, Path] = {}
        path: Path | None = start
        while path or frontier.paths:
            path = path or frontier.pop()
            alone = not frontier.paths and not ends.paths
            if path.went_back:
                path.went_back = False
                if alone and self.steps < self._budget and not covered:
                    visits.clear()
                else:
                    path = self._after_iteration(path, visits, covered)
            if path:
                path = self._run(path, frontier, ends, floor, alone)
        return _with_one_finish(list(ends.paths.values()), self.code, floor)

    def _after_iteration(
        self, path: Path, visits: Counter[object], covered: dict[object, Path]
    ) -> Path | None:
        """Widen a path that keeps coming back, and return None once it covers nothing new."""
        site = path.site()
        visits[site] += 1
        if visits[site] <= _VISITS_BEFORE_WIDENING:
            return path
        path.high = math.inf
        if site in covered:
            path = covered[site].widened(path)
            if path == covered[site]:
                return None
        covered[site] = path.copy()
        return path

    def _run(
        self, path: Path, frontier: _Frontier, ends: _Frontier, floor: int, alone: bool
    ) -> Path | None:
        """Run to a place where other paths may arrive. Returns the path if none can."""
        program, leaders = self.code.decoded, self.code.leaders
        while True:
            self.steps += 1
            pc, frames = path.pc, path.frames
            if len(frames) < floor or (floor and len(frames) == floor and frames[-1].end == pc):
                ends.add(path)
                return None
            if frames and frames[-1].end == pc:
                onward = self._end_iteration(path)
            elif (decoded := program[pc] if pc < len(program) else None) is None:
                return None
            elif quiet := self._quiet[pc]:
                path.pc += quiet[0]
                path.spend(quiet[0], quiet[0])
                path.touched |= quiet[1]
                onward = None
            else:
                path.touched |= self._uses[pc]
                if self._stops_at(decoded, path, alone and not floor):
                    ends.add(path)
                    return None
                onward = self._execute(decoded, path)
            if onward is None:
                if len(path.stack) > self._machine.stack_depth:
                    return None
                if not frontier.paths or path.pc not in leaders:
                    continue
                onward = [path]
            if self.steps > 3 * self._budget:
                raise CannotFollow(Diagnostic("this takes too long to follow", self.code.span(pc)))
            if len(onward) == 1 and not frontier.paths:
                return onward[0]
            for each in onward:
                frontier.add(each)
            return None

    def _stops_at(self, decoded: Decoded, path: Path, alone: bool) -> bool:
        mnemonic = decoded.instruction.mnemonic
        if mnemonic == "halt" or (mnemonic == "ret" and all(f.end != CALL for f in path.frames)):
            return True
        if mnemonic in SENDS:
            return self._timed and alone
        return mnemonic in self._waits or (self._timed and mnemonic == "row.expose.for")

    def _quiet_runs(self) -> list[tuple[int, int] | None]:
        """Return, for each address, the length and the uses of a run that only takes its time."""
        runs: list[tuple[int, int] | None] = [None] * (len(self.code.decoded) + 1)
        for address, decoded in reversed(list(enumerate(self.code.decoded))):
            if decoded and decoded.instruction.group == "simd" and decoded.stack_effect() == (0, 0):
                following = None if address + 1 in self.code.leaders else runs[address + 1]
                length, uses = following or (0, 0)
                runs[address] = length + 1, uses | self._uses[address]
        return runs

    # ---- Instructions ----

    def _execute(self, decoded: Decoded, path: Path) -> list[Path] | None:
        """Carry out one instruction.

        Return the paths that go on, or None if this one has gone to the next instruction.
        """
        instruction = decoded.instruction
        pops, pushes = decoded.stack_effect()
        items = path.pop(pops)
        if instruction.flow != "next":
            return self._transfer(decoded, path, items)
        mnemonic, operand = instruction.mnemonic, decoded.codes[0] if decoded.codes else 0
        cycles: tuple[int, float] = 1, 1
        if instruction.group != "base":
            cycles = self._on_a_unit(mnemonic, path, items)
            path.stack += [self._result_of(mnemonic)] * pushes
        elif mnemonic in BINARY:
            right = items[1] if pops == 2 else exactly(operand)
            path.stack.append(BINARY[mnemonic](items[0], right))
        elif mnemonic == "wait":
            low, high = unsigned(items[0]) if items else (operand, operand)
            cycles = max(low, 1), max(high, 1)
        elif mnemonic == "index":
            if not path.frames or path.frames[-1].end == CALL:
                return []
            low, high = path.frames[-1].iteration
            self._imprecise_results += low != high
            path.stack.append((low, high))
        else:
            path.stack += self._moved(mnemonic, operand, items, path)
        path.spend(*cycles)
        path.pc += 1
        return None

    def _moved(self, mnemonic: str, operand: int, items: list[Range], path: Path) -> list[Range]:
        """Return what an instruction that moves values on the stack or in memory pushes."""
        match mnemonic:
            case "push":
                return [exactly(operand)]
            case "pick" | "dup":
                return [*items, items[0]]
            case "put":
                return [items[-1], *items[1:-1]]
            case "swap":
                return items[::-1]
            case "slide":
                return items[-1:]
            case "reserve":
                return [(0, 0)] * operand
            case "drop" | "nop" | "sync" | "post" | "start":
                return []
            case "fetch":
                return [ANY]
            case "neg" | "not":
                return [UNARY[mnemonic](items[0])]
            case "load" | "load.at" | "store" | "store.at":
                offset = items[-1] if mnemonic.endswith(".at") else (0, 0)
                low, high = unsigned(BINARY["add"](exactly(operand), offset))
                if mnemonic.startswith("load"):
                    return [path.memory.get(low, ANY) if low == high else ANY]
                path.store(low, high, items[0])
                return []
        raise CannotFollow(
            Diagnostic(f"the effect of {mnemonic} is unknown", self.code.span(path.pc))
        )

    def _on_a_unit(self, mnemonic: str, path: Path, items: list[Range]) -> Range:
        """Apply an instruction of the ASIP's own unit to a path, and return its range of cycles."""
        machine = self._machine
        if mnemonic in ("row.expose", "row.expose.for"):
            path.light = max(path.light, OPEN if mnemonic == "row.expose" else TIMED)
        elif mnemonic == "row.shut" and items == [(0, 0), (machine.rows, machine.rows)]:
            path.light = DARK
        elif mnemonic in SENDS:
            low, high = own_cycles(*self._sent(mnemonic, items), machine)
            if self._timed:  # at worst, each beat finds the FIFO full
                beat = machine.bus_words if mnemonic in COLUMNS_PER_WORD else 2
                drain = ceil_div(beat, 2) * machine.pardout_divider
                high *= 1 + ceil_div(drain, machine.readout_divider)
                path.may_have_sent = True
                self._imprecise_results += 1
            return low, high
        return 1, 1

    def _result_of(self, mnemonic: str) -> Range:
        columns = self._machine.columns
        results = {"pe.any": (0, 1), "bus.hits": (0, columns), "bus.next": (-1, columns - 1)}
        return results.get(mnemonic, ANY)

    def _sent(self, mnemonic: str, items: list[Range]) -> tuple[str, Range]:
        """Return the kind of event that an output instruction is, and the range of its words or
        hits."""
        if mnemonic == "out":
            return "send", (1, 1)
        low, high = (min(max(count, 0), self._machine.columns) for count in items[1])
        if mnemonic == "out.sparse":
            return "scan", (0, high)
        per_word = COLUMNS_PER_WORD[mnemonic]
        return "send", (ceil_div(low, per_word), ceil_div(high, per_word))

    def _transfer(self, decoded: Decoded, path: Path, items: list[Range]) -> list[Path]:
        """Return the paths that a jump, a call, a return or the start of a loop leads to."""
        instruction, target = decoded.instruction, decoded.target
        mnemonic, frames = instruction.mnemonic, path.frames

        def jump(path: Path, address: int) -> Path:
            path.went_back = address <= path.pc and mnemonic not in ("call", "ret")
            path.pc = address
            path.spend(instruction.taken, instruction.taken)
            return path

        def go_on(path: Path) -> Path:
            path.pc += 1
            path.spend(1, 1)
            return path

        if mnemonic == "call":
            if target is None and items[0][0] != items[0][1]:
                raise CannotFollow(
                    Diagnostic("this calls an unknown address", self.code.span(path.pc))
                )
            target = unsigned(items[0])[0] if target is None else target
            self.called.add(target)
            path.frames += (Frame(path.pc + 1),)
            return [jump(path, target)] if len(frames) < self._machine.return_depth else []
        if mnemonic == "ret":
            call = max(index for index, frame in enumerate(frames) if frame.end == CALL)
            path.frames = frames[:call]
            return [jump(path, frames[call].resume)]
        if mnemonic == "leave" and frames and frames[-1].end != CALL:
            path.frames = frames[:-1]
            return [jump(path, frames[-1].end)]
        if target is None:
            return []
        if mnemonic == "jmp":
            return [jump(path, target)]
        low, high = items[0]
        if mnemonic == "loop":
            least, most = self._trip_counts.get(path.pc, ANY)
            low, high = max(low, least), min(high, most)
            if target <= path.pc or low > high:
                return []
            skipped = [jump(path.copy(), target)] if low <= 0 else []
            return skipped + (
                self._loop(go_on(path), target, (max(low, 1), high)) if high > 0 else []
            )
        may_be_zero, may_be_other = low <= 0 <= high, (low, high) != (0, 0)
        taken, not_taken = (
            (may_be_zero, may_be_other) if mnemonic == "jz" else (may_be_other, may_be_zero)
        )
        if taken and not_taken:
            return [jump(path.copy(), target), go_on(path)]
        return [jump(path, target) if taken else go_on(path)]

    # ---- Hardware loops ----

    def _loop(self, path: Path, end: int, trip_count: Range) -> list[Path]:
        """Enter a hardware loop, or return the paths out of it if it can be summarised."""
        if end == path.pc:
            return [path]
        if len(path.frames) == self._machine.return_depth:
            return []
        summary = self._summarise(path, end, trip_count)
        if summary is not None:
            return summary
        path.frames += (Frame(path.pc, end, (0, 0), trip_count),)
        return [path]

    def _end_iteration(self, path: Path) -> list[Path]:
        """Return the paths from the end of a hardware loop's body: out of it, and round again."""
        *outer, loop = path.frames
        (first, last), (least, most) = loop.iteration, loop.trip_count
        onward = []
        if last + 1 >= least:
            onward.append(path.copy() if first + 1 < most else path)
            onward[0].frames = tuple(outer)
        if first + 1 < most:
            path.pc, path.frames = loop.resume, tuple(outer)
            is_exact, is_over_budget = (first, least) == (last, most), self.steps >= self._budget
            if is_exact and is_over_budget:
                left = most - first - 1
                if (
                    summary := self._summarise(path, loop.end, (left, left), first + 1)
                ) is not None:
                    return summary
            path.frames += (loop._replace(iteration=(first + 1, min(last + 1, most - 1))),)
            path.went_back = is_over_budget or not is_exact
            onward.append(path)
        return onward

    def _summarise(
        self, entry: Path, end: int, trip_count: Range, first: int = 0
    ) -> list[Path] | None:
        """Return the paths out of a loop, from one iteration that stands for all.

        Return None if the loop has to be followed instead.
        """
        can_follow = trip_count[0] == trip_count[1] and self.steps < self._budget
        frames = (*entry.frames, Frame(entry.pc, end, (first, first + trip_count[1] - 1)))
        state = Path(entry.pc, entry.stack[:], frames, entry.memory, entry.light)
        imprecise_results = self._imprecise_results
        while True:
            ends = self._explore(state.copy(), len(frames))
            exits = [each for each in ends if len(each.frames) < len(frames)]
            rest = [each for each in ends if len(each.frames) >= len(frames)]
            if not rest:
                break
            iteration = rest[0]
            if len(rest) > 1 or iteration.site() != (*state.site()[:-2], end, len(state.stack)):
                return None  # it has events, or the stack grows
            wider = state.widened(iteration)
            if wider.values() == state.values():
                break
            if can_follow and trip_count[1] <= _SHORT_LOOP:
                return None
            state = Path(entry.pc, wider.stack, frames, wider.memory, wider.light)
        if not rest:
            iteration = Path(end)
        if (
            can_follow
            and self._imprecise_results != imprecise_results
            and (exits or not rest or iteration.low != iteration.high)
        ):
            return None
        for each in exits:
            each.spend(0, iteration.high * (trip_count[1] - 1) if trip_count[1] > 1 else 0)
        if rest:
            exits.append(iteration.copy())
            exits[-1].frames = entry.frames
            exits[-1].low, exits[-1].high = (
                iteration.low * trip_count[0],
                iteration.high * trip_count[1],
            )
        for each in exits:
            each.spend(entry.low, entry.high)
            each.touched |= entry.touched | iteration.touched
            each.may_have_sent |= entry.may_have_sent or iteration.may_have_sent
        return exits


def _with_one_finish(ends: list[Path], code: Code, floor: int) -> list[Path]:
    """Join the paths that end the run.

    It makes no difference to the others at which instruction an ASIP becomes idle.
    """
    if floor:
        return ends
    finish, others = None, []
    for path in ends:
        decoded = code.decoded[path.pc]
        if decoded and decoded.instruction.flow == "stop":
            path.frames = ()
            finish = finish.joined(path) if finish else path
        else:
            others.append(path)
    return [*others, finish] if finish else others
