"""A trace holds the chip's signals over time."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import numpy.typing as npt

from vsoc.arguments import is_integer
from vsoc.debug.errors import DebugError
from vsoc.debug.signals import Recording, Signal, signals_of
from vsoc.isa.executable import Executable
from vsoc.support.diagnostics import did_you_mean
from vsoc.support.files import PathLike, format_of, replacing

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_CHANGES = 1 << 23
_PICTURES = (".png", ".svg", ".pdf")


class TraceBuffer:
    """The watch adds the native tracer's changes to this buffer, and a `Trace` reads them."""

    def __init__(self, now: int, detail: bool, collect: Callable[[], None]) -> None:
        self.start = self.end = now
        self.detail = detail
        self.is_full = False
        self._collect: Callable[[], None] | None = collect
        self._parts: list[tuple[Executable, bytes]] = []
        self._signals: dict[str, Signal] = {}

    def update(self) -> None:
        """Have the watch add what the chip has recorded since the last time."""
        if self._collect:
            self._collect()

    def close(self) -> None:
        """Take the last changes and let go of the chip, so that the trace can be pickled."""
        self.update()
        self._collect = None

    def signals(self) -> dict[str, Signal]:
        self._signals = self._signals or signals_of(self._parts, self.detail)
        return self._signals

    def add(self, program: Executable, changes: bytes, now: int, full_at: int) -> None:
        self.end, self.is_full = min(now, full_at), full_at < now
        if changes:
            self._parts.append((Executable(program.images), changes))
            self._signals = {}


class Trace:
    """From `VSoC.trace`. Times are master cycles since power-on."""

    def __init__(self, buffer: TraceBuffer, clock_hz: float) -> None:
        self._buffer, self._clock_hz = buffer, clock_hz

    @property
    def start(self) -> int:
        """Its first cycle."""
        return self._buffer.start

    @property
    def end(self) -> int:
        """The first cycle after it."""
        self._buffer.update()
        return self._buffer.end

    @property
    def signals(self) -> list[str]:
        """The names that `changes` takes."""
        return list(self._recording(end=self.end).signals)

    def changes(
        self, signal: str, *, end: int | None = None
    ) -> tuple[npt.NDArray[np.int64], npt.NDArray[np.int64]]:
        """Return the cycles in which a signal changed or an event came, and the values."""
        signals = self._recording(end=end).signals
        if not isinstance(signal, str) or signal not in signals:
            raise DebugError(
                f"the trace has no signal {signal!r}; it has {', '.join(signals)}",
                hint=did_you_mean(str(signal), signals)
                if self._buffer.detail
                else "or set detail=True",
            )
        cycles, values = signals[signal].cycles, signals[signal].values
        count = None if end is None else np.searchsorted(cycles, end)
        return cycles[:count].copy(), values[:count].copy()

    def plot(self, *, start: int | None = None, end: int | None = None) -> Figure:
        """Draw the timeline of the ASIPs: these cycles, or else the whole and a few rows of it."""
        check_output("timeline.png")
        from vsoc.debug.timeline import draw

        return draw(self._recording(start, end), with_close_up=start is None and end is None)

    def save(self, path: PathLike, *, start: int | None = None, end: int | None = None) -> None:
        """Write the signals to a .vcd file, or the timeline to a .png, .svg or .pdf file."""
        suffix = check_output(path)
        with replacing(path) as file:
            if suffix in _PICTURES:
                self.plot(start=start, end=end).savefig(file, format=suffix[1:])
            else:
                from vsoc.debug.vcd_file import write

                write(file, self._recording(start, end))

    def _recording(self, start: Any = None, end: Any = None) -> Recording:
        """Return the signals between two cycles. Raises DebugError if the trace lacks them."""
        buffer = self._buffer
        buffer.update()
        if buffer.is_full and (end is None or (is_integer(end) and end > buffer.end)):
            raise DebugError(
                f"the trace is full: it has nothing from cycle {buffer.end:,} on",
                hint=f"trace less, or take what there is with end={buffer.end} "
                f"(--end {buffer.end})",
            )
        start, end = buffer.start if start is None else start, buffer.end if end is None else end
        is_whole = (start, end) == (buffer.start, buffer.end)
        if not (is_integer(start) and is_integer(end)) or not (
            is_whole or max(start, buffer.start) < min(end, buffer.end)
        ):
            raise DebugError(
                f"the trace has the cycles from {buffer.start:,} to {buffer.end:,}, and none from "
                f"{start!r} to {end!r}"
            )
        return Recording(
            buffer.signals(), max(start, buffer.start), min(end, buffer.end), self._clock_hz
        )


def check_output(path: PathLike) -> str:
    """Check that a trace can be saved to a file of this name, and return its suffix."""
    suffix = format_of(path, ".vcd")
    if suffix != ".vcd" and suffix not in _PICTURES:
        raise DebugError(f"a trace is saved as .vcd, .png, .svg or .pdf, and '{path}' is none")
    if suffix in _PICTURES:
        try:
            import matplotlib  # noqa: F401
        except ImportError:
            hint = "install it, or vsoc with its extra 'plot'"
            raise DebugError("a timeline needs matplotlib", hint=hint) from None
    return suffix
