"""A trace is written as a value change dump (IEEE 1364), for GTKWave and its like."""

from __future__ import annotations

import io
from fractions import Fraction
from typing import BinaryIO

import numpy as np
from vcd import VCDWriter

from vsoc.debug.signals import Recording
from vsoc.isa.table import table

_UNITS = ("ns", "ps", "fs")
_CHUNK = 1 << 16


def write(file: BinaryIO, recording: Recording) -> None:
    unit, period = _timescale(recording.clock_hz)
    states = ", ".join(f"{number} {name}" for number, name in enumerate(table().states))
    comment = f"A master cycle is {period} {unit}. States: {states}."
    signals = {n: a.between(recording.start, recording.end) for n, a in recording.signals.items()}
    text = io.TextIOWrapper(file, "ascii", newline="\n")
    writer = VCDWriter(
        text,
        f"1 {unit}",
        date="",
        comment=comment,
        version="vsoc",
        check_values=False,
        init_timestamp=recording.start * period,
    )
    variables = [
        writer.register_var(
            f"chip.{name.split('.')[0]}",
            name.split(".")[1],
            "wire" if signal.bits else "event",
            signal.bits or 1,
        )
        for name, signal in signals.items()
    ]
    cycles = np.concatenate([each.cycles for each in signals.values()])
    values = np.concatenate([a.values % (1 << a.bits) | (not a.bits) for a in signals.values()])
    owners = np.repeat(np.arange(len(signals)), [len(each.cycles) for each in signals.values()])
    order = np.argsort(cycles, kind="stable")
    for first in range(0, len(order), _CHUNK):
        chunk = (each[order[first : first + _CHUNK]].tolist() for each in (owners, cycles, values))
        for owner, cycle, value in zip(*chunk, strict=True):
            writer.change(variables[owner], cycle * period, value)
    writer.close(recording.end * period)
    text.detach()


def _timescale(clock_hz: float) -> tuple[str, int]:
    """Return the coarsest unit in which a cycle is whole, or else the finest, and that cycle."""
    periods = [10**power / Fraction(clock_hz) for power in (9, 12, 15)]
    whole = (each for each in zip(_UNITS, periods, strict=True) if each[1].denominator == 1)
    unit, period = next(whole, (_UNITS[-1], periods[-1]))
    return unit, max(1, round(period))
