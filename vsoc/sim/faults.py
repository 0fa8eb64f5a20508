"""The reason why a chip stopped is read from its registers, and told in the program's lines."""

from __future__ import annotations

from dataclasses import dataclass

from vsoc.isa.executable import Executable
from vsoc.isa.table import ASIPS, table
from vsoc.sim.egi import Egi, signed
from vsoc.sim.transport import Stop
from vsoc.support.diagnostics import Diagnostic, Error, Span

_MAX_CALLERS = 4
_TRAPS = {0: "division by zero", 1: "index out of range"}
_HINTS = {
    "stack_overflow": "look for recursion that never ends, or raise ChipConfig.stack_depth",
    "return_overflow": "look for recursion that never ends, or raise ChipConfig.return_depth",
    "activity_overflow": "flatten the conditions, or raise ChipConfig.activity_depth",
}


class ChipError(Error):
    """The chip could not do what it was asked to."""


class ChipFault(ChipError):
    """An ASIP trapped."""


class Deadlock(ChipError):
    """ASIPs wait for something that cannot happen."""


class CycleLimit(ChipError):
    """The program did not end in the cycles that it was given."""


@dataclass(frozen=True)
class _Status:
    asip: str
    state: str
    fault: str
    detail: int
    pc: int
    spans: list[Span]
    """The line that it is at, then those of the calls and loops around it."""

    @property
    def title(self) -> str:
        return f"{self.asip} (ASIP {ASIPS.index(self.asip) + 1})"

    def fill(self, template: str) -> str:
        """Fill a message of machine.toml with the meanings of the register `detail`."""
        others = [name for name in ASIPS if name != self.asip]
        return template.format(
            detail=self.detail,
            signed=signed(self.detail),
            first=signed(self.detail >> 16),
            count=signed(self.detail),
            asip=ASIPS[self.detail % len(ASIPS)],
            peers=" and ".join(name for name in others if self.detail >> ASIPS.index(name) & 1),
        )

    def activity(self) -> Diagnostic:
        span = self.spans[0] if self.spans and self.state != "idle" else None
        return Diagnostic(f"{self.title} {self.fill(table().states[self.state])}", span)


def explain(stop: Stop, egi: Egi, program: Executable, max_cycles: int) -> ChipError:
    """Return the error for a chip that has stopped on a fault, a deadlock or its cycle limit."""
    statuses = [_read_status(egi, asip, program) for asip in ASIPS]
    if stop == "fault":
        return ChipFault(_fault(each, program) for each in statuses if each.state == "faulted")
    notes = [status.activity() for status in statuses]
    if stop == "deadlock":
        return Deadlock("deadlock: no ASIP can go on", notes=notes)
    return CycleLimit(
        f"the program has not ended within the cycle limit of {max_cycles:,}",
        notes=notes,
        hint="look for a loop that never ends, or raise the chip's max_cycles",
    )


def _read_status(egi: Egi, asip: str, program: Executable) -> _Status:
    pc = egi.read(asip, "pc")
    returns = egi.read_words(asip, "returns", egi.read(asip, "return_depth"))
    known = program.spans(asip)
    addresses = [pc, *(address - 1 for address in reversed(returns))]
    spans = [known[address] for address in addresses if address < len(known)]
    return _Status(
        asip,
        state=list(table().states)[egi.read(asip, "state")],
        fault=list(table().faults)[egi.read(asip, "fault")],
        detail=egi.read(asip, "detail"),
        pc=pc,
        spans=list(dict.fromkeys(filter(None, spans))),
    )


def _fault(status: _Status, program: Executable) -> Diagnostic:
    cause, hint = status.fill(table().faults[status.fault]), _HINTS.get(status.fault)
    if status.fault == "trap" and status.detail in _TRAPS:
        cause = _TRAPS[status.detail]
    elif status.pc >= len(program.words(status.asip)):
        hint = "that is past the end of its program; does a routine lack its `ret`?"
    callers = status.spans[1 : 1 + _MAX_CALLERS]
    return Diagnostic(
        f"{cause} on {status.title}, at address {status.pc}",
        status.spans[0] if status.spans else None,
        hint,
        tuple(Diagnostic("reached from here", span) for span in callers),
    )
