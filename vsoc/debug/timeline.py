"""A timeline shows what each ASIP does when, and where they meet.

Where changes are too dense to draw, a lane's height is shared among the states of that stretch.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from vsoc.debug.signals import Integers, Recording, Signal
from vsoc.isa.table import ASIPS, table
from vsoc.support.arithmetic import ceil_div

# Okabe and Ito's colours, which most colour-blind readers can tell apart.
_KINDS = {
    "running": ("#0072b2", ["running"]),
    "waits at a barrier": ("#d5d8dc", ["barrier"]),
    "waits for a mailbox or an ASIP": ("#cc79a7", ["mailbox_full", "mailbox_empty", "peer_busy"]),
    "waits for the FIFO": ("#e69f00", ["fifo_full"]),
    "waits for GPIO": ("#009e73", ["rising_edge", "falling_edge"]),
    "faulted": ("#d55e00", ["faulted"]),
}
_MARKS = {
    "matrix.pulse": ("read pulse", "v"),
    "matrix.reset": ("RESET", "x"),
    "matrix.expose": ("EXPOSURE", "+"),
    "matrix.mem": ("MEM", "1"),
    "simd.latch": ("latch", "s"),
}
_LINKS: dict[str, tuple[str, Any]] = {
    "sync": ("barrier", "-"),
    "post": ("message", ":"),
    "start": ("remote call", "--"),
}
_HALF_LANE = 0.3
_MAX_BINS, _MAX_MARKS, _CLOSE_ROWS = 500, 100, 3


def draw(recording: Recording, *, with_close_up: bool) -> Figure:
    """Draw the recording, and under it a close-up of a few rows if that is wanted and helps."""
    close_up = _close_up(recording) if with_close_up else None
    views = [recording, close_up] if close_up else [recording]
    figure = Figure(figsize=(11, 0.8 + 2.3 * len(views)), layout="constrained")
    panels = figure.subplots(len(views), squeeze=False)[:, 0]
    legend: dict[str, Any] = {}
    for axes, view in zip(panels, views, strict=True):
        _draw_states(axes, view)
        _draw_events(axes, view)
        _label(axes, view)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    if close_up:
        panels[0].axvline(close_up.start, color="black", linewidth=1)
        panels[1].set_title(f"{_CLOSE_ROWS} rows, from the line above", loc="right", fontsize=10)
    panels[-1].set_xlabel("master cycle")
    if legend:
        figure.legend(legend.values(), legend, loc="outside lower center", ncols=6, frameon=False)
    return figure


def _close_up(recording: Recording) -> Recording | None:
    """Return a few typical rows from the middle, or None if all can be made out."""
    starts = max((recording.signals[a].cycles for a in ("simd.clear", "simd.latch")), key=len)
    if len(starts) <= 4 * _CLOSE_ROWS:
        return None
    spans = starts[_CLOSE_ROWS:] - starts[:-_CLOSE_ROWS]
    gaps = np.lib.stride_tricks.sliding_window_view(np.diff(starts), _CLOSE_ROWS)
    unevenness = gaps.max(axis=1) / gaps.min(axis=1)
    even = np.flatnonzero(unevenness <= np.median(unevenness))
    first = even[abs(starts[even] - (recording.start + recording.end) / 2).argmin()]
    margin = int(spans[first]) // 20 + 1
    start = max(int(starts[first]) - margin, recording.start)
    return recording._replace(start=start, end=start + int(spans[first]) + 2 * margin)


def _edges(state: Signal, view: Recording) -> Integers:
    """Return the edges of the bins in which a lane is drawn.

    Bins of equal width would beat against the rows, so they end where a state recurs.
    """
    edges = np.unique(np.append(state.cycles, view.end))
    if len(edges) <= _MAX_BINS:
        return edges
    counts = np.bincount(state.values)
    recurring = min(np.flatnonzero(counts > _MAX_BINS // 10), key=lambda each: counts[each])
    ends = state.cycles[state.values == recurring]
    is_long = np.diff(edges) * _MAX_BINS > view.end - view.start
    kept = ends[:: 2 * ceil_div(len(ends), _MAX_BINS)], edges[:-1][is_long], edges[1:][is_long]
    return np.unique(np.concatenate([edges[[0, -1]], *kept]))


def _shares(state: Signal, states: list[str], edges: Integers) -> Any:
    """Return the part of each bin that is spent in these states."""
    numbers = [list(table().states).index(each) for each in states]
    cycles = np.append(state.cycles, edges[-1])
    spent = np.cumsum(np.diff(cycles) * np.isin(state.values, numbers))
    return np.diff(np.interp(edges, cycles, np.append(0, spent))) / np.diff(edges)


def _draw_states(axes: Axes, view: Recording) -> None:
    for lane, asip in enumerate(ASIPS):
        state = view.signals[f"{asip}.state"].between(view.start, view.end)
        if len(edges := _edges(state, view)) < 2:
            continue
        floor = np.full(len(edges) - 1, lane + _HALF_LANE)
        for label, (colour, states) in _KINDS.items():
            if (shares := _shares(state, states, edges)).any():
                top = floor - 2 * _HALF_LANE * shares
                axes.stairs(top, edges, baseline=floor, fill=True, color=colour, label=label, lw=0)
                floor = top


def _draw_events(axes: Axes, view: Recording) -> None:
    def events(name: str) -> Signal:
        return view.signals[name].between(view.start, view.end)

    for name, (label, marker) in _MARKS.items():
        if 0 < len(cycles := events(name).cycles) <= _MAX_MARKS:
            height = ASIPS.index(name.split(".")[0]) - _HALF_LANE - 0.1
            axes.plot(cycles, [height] * len(cycles), marker, color="black", ms=5, label=label)
    for event, (label, style) in _LINKS.items():
        each = [events(f"{asip}.{event}") for asip in ASIPS]
        links = {(int(a), int(b)) for _, *both in each for a, b in zip(*both, strict=True)}
        if 0 < len(links) <= _MAX_MARKS:
            lanes = [[n for n in range(len(ASIPS)) if members >> n & 1] for _, members in links]
            cycles_at = [cycle for cycle, _ in links]
            tops, bottoms = list(map(min, lanes)), list(map(max, lanes))
            axes.vlines(cycles_at, tops, bottoms, "black", style, label=label, lw=0.8)
            dots = [(cycle, n) for cycle, own in zip(cycles_at, lanes, strict=True) for n in own]
            axes.plot(*zip(*dots, strict=True), ".", color="black", ms=4)


def _label(axes: Axes, view: Recording) -> None:
    length = view.end - view.start
    axes.set_title(
        f"{length:,} cycles, {length / view.clock_hz * 1e6:,.1f} µs", loc="left", fontsize=10
    )
    axes.set_xlim(view.start, view.start + max(length, 1))
    axes.set_ylim(len(ASIPS) - 0.5, -0.6)
    axes.set_yticks(range(len(ASIPS)), ASIPS)
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.tick_params(left=False)
    axes.spines[["top", "right", "left"]].set_visible(False)
