"""With a rolling shutter, `matrix` goes through a frame in steps of one line time.

In each step it begins the exposure of one row, and reads the row that it began `lead` steps before.
Exposures end by themselves, so they are exact. In continuous acquisition the steps wrap around, and
a frame's last ones begin the next frame's first rows.

No ASIP has a clock, so the host must tell `matrix` how long to wait in a step. It finds out what
the slots cost by trying a few rows on a model of the chip.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from vsoc.chip import Model, VSoC, runtime_of
from vsoc.library.base_skeleton import loaded_translation, setup_of
from vsoc.library.element import Element, Settings, traits_of
from vsoc.library.geometry import BIN_ROWS, HEIGHT, ROW_SHIFT, Y
from vsoc.library.imager import Imager, exposure_cycles, geometry_of, quantity
from vsoc.library.row_pipeline import BEGUN, EXPOSURE, GOES_ON, pulse
from vsoc.sim.faults import ChipFault
from vsoc.support.arithmetic import ceil_div
from vsoc.translate.namespaces import matrix, simd
from vsoc.translate.pe import pe
from vsoc.translate.storage import Parameter, checked
from vsoc.translate.types import INT

_DEFAULT_REACH, _MAX_REACH = 8, 255
_MAX_WAIT = 0xFFFF
_MAX_LEAD = 8000  # so that all counts of steps fit an ASIP integer
_TRIED_ROWS = (8, 24)
_TRIAL = 2 * _TRIED_ROWS[1] * _MAX_WAIT

# Translated code reads these as integers. Rows count in bins.
_MARGIN: Any = Parameter(0, low=0)  # rows above and below the region that READ may pulse
_LEAD: Any = Parameter(1, low=1)
_PERIOD: Any = Parameter(1, low=1)  # the steps from a frame to the next
_READING_WAIT: Any = Parameter(1)
_IDLE_WAIT: Any = Parameter(1)


class _StepTimes(NamedTuple):
    """These are the times of a step, in cycles of matrix."""

    reading: int
    """What a step that reads takes besides its wait."""
    idle: int
    """What a step that does not read takes besides its wait."""
    shortest: int
    """The line time that simd and readout can keep up with."""


class RollingShutter(Imager):
    """Each row is exposed one line time after the row above it, and read when its exposure ends.

    It has one more option, "line_time". `reach` is how many rows above and below its own a function
    in the slot READ may pulse.
    """

    _overlaps = True

    def __init__(
        self,
        chip: VSoC,
        *,
        output: str = "dense",
        trigger: int | None = None,
        reach: int = _DEFAULT_REACH,
    ) -> None:
        self._reach = checked(reach, (0, _MAX_REACH), "the reach")
        super().__init__(chip, output=output, trigger=trigger)
        self._line_seconds = 0.0
        self._tried: tuple[object, _StepTimes] | None = None
        self.add_option("line_time", self._set_line_time)

    # ---- On the chip ----

    @matrix.assign()
    def _drive(self) -> None:
        top = Y - (_MARGIN << ROW_SHIFT)
        rows = HEIGHT + 2 * _MARGIN
        first_step = 0 if BEGUN else -_LEAD - _MARGIN
        row = first_step + _LEAD + _MARGIN  # the next to be exposed, from the top
        for step in range(first_step, _PERIOD if GOES_ON else HEIGHT):
            row &= -((row != _PERIOD) | (not GOES_ON))  # on to the next frame
            self._begin(top + (min(row, rows) << ROW_SHIFT), -(row < rows) & BIN_ROWS)
            row += 1
            if (step >= 0) & (step < HEIGHT):
                matrix.fetch(simd)  # the columns are clear
                pulse(self, Y + (step << ROW_SHIFT))
                matrix.sync(simd)  # they hold a row
                matrix.wait(_READING_WAIT)
            else:
                matrix.wait(_IDLE_WAIT)

    @matrix.assign()
    def _begin(self, first: int, count: int) -> None:
        """Expose those of these rows that exist. Without branches, steps take equally long."""
        end = min(max(first + count, 0), self.slots.matrix.rows)
        first = min(max(first, 0), end)
        matrix.shut(first, end - first)
        matrix.reset(first, end - first)
        matrix.mem(first, end - first)
        matrix.expose(first, end - first, time=EXPOSURE)

    @simd.assign()
    def _free_columns(self) -> None:
        """Clear the columns, and tell matrix by mail.

        At a barrier simd would wait for the end of matrix's step, with its own work undone.
        """
        pe.clear()
        simd.post(matrix, 0)

    # ---- On the host ----

    @property
    def line_time(self) -> float:
        """The seconds from one row's exposure to the next row's. The chip must be programmed."""
        config = self.chip.config
        with runtime_of(self.chip).lock:
            settings, times = self._own_settings(), self._step_times()
        cycles = times.reading + settings[_READING_WAIT] % (1 << 16)
        return max(cycles, times.shortest) * config.matrix_divider / config.clock_hz

    def _set_line_time(self, seconds: Any) -> None:
        config = self.chip.config
        longest = _MAX_WAIT * config.matrix_divider / config.clock_hz
        self._line_seconds = quantity(seconds or 0, 0, longest, "the line time", "seconds")

    def _own_settings(self) -> Settings:
        """Add the lead, the period and the waits that give the exposure and the line time."""
        config, times = self.chip.config, self._step_times()
        exposure = ceil_div(exposure_cycles(self), config.matrix_divider)
        wanted = round(self._line_seconds * config.clock_hz / config.matrix_divider)
        line = max(wanted, times.shortest, times.idle + 1, ceil_div(exposure, _MAX_LEAD))
        reading, idle = (min(max(line - own, 1), _MAX_WAIT) for own in times[:2])
        margin = self._margin
        # A spare step, in case READ is quicker for some rows than for those that were tried.
        spare = "READ" in setup_of(self).fillers
        lead = ceil_div(exposure, min(times.reading + reading, times.idle + idle)) + margin + spare
        return {
            **super()._own_settings(),
            _MARGIN: margin,
            _LEAD: lead,
            _PERIOD: max(geometry_of(self).shape[0] + max(2 * margin, 1), lead + margin + 1),
            _READING_WAIT: INT.wrap(reading),
            _IDLE_WAIT: INT.wrap(idle),
        }

    @property
    def _margin(self) -> int:
        fillers = setup_of(self).fillers.get("READ", ())
        known = (traits_of(each).reach if isinstance(each, Element) else None for each in fillers)
        reach = max((self._reach if each is None else each for each in known), default=0)
        return ceil_div(reach, geometry_of(self).bin_rows)

    def _step_times(self) -> _StepTimes:
        """Return the times of a step, measured again if the program or its data changes."""
        parameters = {**setup_of(self).chosen(), **geometry_of(self).settings()}
        memory = loaded_translation(self).memory
        written = {
            each: self.chip.read(each)
            for each in memory["matrix"]
            if isinstance(each, Parameter)
            and each not in _TRIAL_SETTINGS
            and each not in parameters
        }
        key = runtime_of(self.chip).driver.program, parameters, written
        if self._tried is None or self._tried[0] != key:
            self._tried = key, self._try_rows(parameters)
        return self._tried[1]

    def _try_rows(self, parameters: Settings) -> _StepTimes:
        """Measure the times of a step, by running frames of a few rows on a model of the chip."""
        config = replace(self.chip.config, noise=None)
        darkness = np.zeros((config.rows, config.columns), np.uint8)
        model = Model(
            darkness,
            config=config,
            max_cycles=self.chip.max_cycles + _TRIAL * config.matrix_divider,
        )
        runtime_of(model).driver.load(runtime_of(self.chip).driver.program)
        contents = runtime_of(self.chip).contents

        def cycles(height: int, *, lead: int = 1, wait: int = _MAX_WAIT) -> int:
            runtime_of(model).contents = contents.copy()
            changes = {HEIGHT: height, _LEAD: lead, _READING_WAIT: INT.wrap(wait)}
            for parameter, value in {**parameters, **_TRIAL_SETTINGS, **changes}.items():
                model.write(parameter, value)
            model.gpio_in, model.gpio_in = 0, 0xFFFF
            before = model.stats.cycles
            with suppress(ChipFault):  # RESULT may not be made for so few rows
                model.run()
            return model.stats.cycles - before

        def each(more: int, fewer: int, steps: int = 1) -> int:
            return round((more - fewer) / (steps * config.matrix_divider))

        one = cycles(1)
        idle = each(cycles(1, lead=17), one, 16) - 1
        many = min(parameters[HEIGHT], _TRIED_ROWS[1])
        if many == 1:
            return _StepTimes(idle, idle, idle + 1)
        few = max(1, many - _TRIED_ROWS[1] + _TRIED_ROWS[0])
        reading = each(cycles(many), cycles(few), many - few) - _MAX_WAIT
        shortest = each(cycles(many, wait=1), cycles(few, wait=1), many - few)
        return _StepTimes(reading, idle, max(shortest, reading + 1))


_TRIAL_SETTINGS: Settings = {
    **dict.fromkeys((BEGUN, GOES_ON, _MARGIN), 0),
    **dict.fromkeys((EXPOSURE, _LEAD, _PERIOD, _READING_WAIT, _IDLE_WAIT), 1),
}
