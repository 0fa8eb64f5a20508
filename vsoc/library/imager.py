"""The host's side of what the library's skeletons share: options, frames and their decoding."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterator
from typing import Any, TypeVar

from vsoc.chip import VSoC
from vsoc.config import ChipConfig
from vsoc.debug.snapshot import LastFrame
from vsoc.library import acquisition
from vsoc.library.acquisition import Acquisition
from vsoc.library.base_skeleton import BaseSkeleton
from vsoc.library.element import Settings
from vsoc.library.formats import FORMATS, Array
from vsoc.library.geometry import ROI, Geometry, Region
from vsoc.library.row_pipeline import BEGUN, EXPOSURE, GOES_ON, RowPipeline
from vsoc.library.slots import SkeletonError
from vsoc.sim.faults import Deadlock
from vsoc.sim.stats import Stats, stats_of
from vsoc.sim.transport import Words
from vsoc.support.diagnostics import did_you_mean
from vsoc.translate.convert import Translation, translate
from vsoc.translate.namespaces import matrix, readout, simd
from vsoc.translate.storage import checked
from vsoc.translate.types import INT, LONG

EXPOSURE_STEP = 16  # master cycles in one unit of matrix.expose's time
_LONGEST_EXPOSURE = 0xFFFF
_LONGEST_PERIOD = 2**48
_BURSTS = ("out.bytes", "out.words", "out.flags", "out.sparse")
_READS_OF_FLAGS = ("bus.hits", "bus.next", "out.flags", "out.sparse")
_Frame = TypeVar("_Frame")


def quantity(value: Any, low: float, high: float, what: str, unit: str) -> float:
    """The ends follow from the master clock, so they are rounded, and it can move them."""
    if not isinstance(value, numbers.Real):
        raise SkeletonError(f"{what} must be a number, in {unit}, not {value!r}")
    if not low * (1 - 1e-9) <= value <= high * (1 + 1e-9):  # type: ignore[operator]
        is_too_long = unit == "seconds" and high < value  # type: ignore[operator]
        raise SkeletonError(
            f"{what} must be from {low:g} to {high:g} {unit}, not {value!r}",
            hint="the chip counts it in 16 bits; a lower ChipConfig.clock_hz allows more"
            if is_too_long
            else None,
        )
    return float(value)


def limited(frames: Iterator[_Frame], count: int | None) -> Iterator[_Frame]:
    if count is None:
        return frames
    return itertools.islice(frames, checked(count, (0, 2**62), "a count of frames"))


class Imager(RowPipeline, BaseSkeleton):
    """A skeleton with all the standard slots and options. Its subclasses are the shutters."""

    roi: Region = ROI
    """For code on the chip: the region's `x`, `y`, `width` and `height`."""

    _overlaps = False
    """Whether a frame can begin the next one's exposure."""

    def __init__(self, chip: VSoC, *, output: str = "dense", trigger: int | None = None) -> None:
        if not isinstance(output, str) or output not in FORMATS:
            raise SkeletonError(
                f"there is no output format {output!r}; there are {', '.join(FORMATS)}",
                hint=did_you_mean(str(output), FORMATS),
            )
        self._output = output
        self._trigger = None if trigger is None else checked(trigger, (0, 15), "a trigger's pin")
        super().__init__(chip)
        self.add_slot("ADC", simd, mandatory=True)
        for name in ("PROC", "FRAME_START", "FRAME_END"):
            self.add_slot(name, simd)
        self.add_slot("READ", matrix, row=True)
        self.add_slot("ROW", readout, row=True)
        self.add_slot("RESULT", readout)
        self._geometry = Geometry.whole(chip.config)
        self._exposure_steps: int | None = None
        self._period: float | None = None  # in master cycles
        self.add_option("roi", self._set_region)
        self.add_option("exposure", self._set_exposure)
        self.add_option("binning", self._set_binning)
        self.add_option("frame_rate", self._set_frame_rate)

    # ---- Frames ----

    def acquire_img(self) -> Array:
        """Take one frame: a new array, indexed [y, x], of the region's size and the ADC's type."""
        with self._chip._lock:
            if cause := self._instead_of_image(self._translation()):
                raise SkeletonError(
                    f"this program sends no image, because {cause} takes its place",
                    hint="acquire() returns what it does send",
                )
            image = self.acquire().image
        assert image is not None
        return image

    def acquire(self) -> Acquisition:
        """Take one frame, and return all that the chip sent, with positions."""
        return self._frame(continues=False, goes_on=False)

    def frames(self, count: int | None = None) -> Iterator[Acquisition]:
        """Take frames continuously, overlapping where the shutter allows; by default for ever."""
        return limited(self._stream(), count)

    def _stream(self) -> Iterator[Acquisition]:
        for number in itertools.count():
            is_free_running = self._trigger is None and self._period is None
            yield self._frame(continues=number > 0, goes_on=self._overlaps and is_free_running)

    def _frame(self, *, continues: bool, goes_on: bool) -> Acquisition:
        with self._chip._lock:
            translation = self._translation()
            geometry, own = self._geometry, self._own_settings()
            counts = self._chip._driver.counts()
            before = stats_of(counts, self._chip.config)
            has_image = not self._instead_of_image(translation)
            if geometry.bin_columns > 1 and not (has_image and self._output == "dense"):
                raise SkeletonError(
                    "columns can be binned only in a dense image",
                    hint=f'set("binning", 1, {geometry.bin_rows}) bins only the rows',
                )
            is_begun = continues and self._chip._last_frame.handover == self._handover(before, own)
            flags = {BEGUN: is_begun, GOES_ON: goes_on}
            self._chip._last_frame = LastFrame(self._wait_until_due(before.cycles), counts)
            words = self._run_triggered({**self._chosen, **own, **flags})
            # A debugger may have restored another frame meanwhile.
            last, after = self._chip._last_frame, self._chip.stats
            before = stats_of(last.counts or counts, self._chip.config)
            if goes_on:
                self._chip._last_frame = last._replace(handover=self._handover(after, own))
        output = FORMATS[self._output](translation.pixel) if has_image else None
        return acquisition.decode(words, translation, geometry, output, after - before)

    def _handover(self, now: Stats, settings: Settings) -> str:
        """What a frame leaves in the pixels is good for one that starts at once, and is like it."""
        return " ".join(map(str, (type(self).__name__, now.cycles, *settings.values())))

    def _wait_until_due(self, now: int) -> float:
        last = self._chip._last_frame.start
        start = float(now if last is None else max(now, last + (self._period or 0)))
        if pause := round(start - now):
            self._chip.wait(pause / self._chip.config.clock_hz)
        return start

    def _run_triggered(self, settings: Settings) -> Words:
        try:
            return self._run(settings)
        except Deadlock as error:
            if self._trigger is None or "rising" not in str(error):
                raise
            raise SkeletonError(
                f"no trigger has come: the frame waits for a rising edge on pin {self._trigger}",
                hint=f"before each frame, set chip.gpio_in to 0 and then to {1 << self._trigger}",
            ) from None

    def _instead_of_image(self, translation: Translation) -> str | None:
        if translation.emitted:
            return "pe.emit()"
        return "the slot 'ROW'" if "ROW" in self._registered else None

    # ---- Options ----

    @property
    def region(self) -> Region:
        """For the host: the region's `x`, `y`, `width` and `height`."""
        return self._geometry.region

    @property
    def binning(self) -> tuple[int, int]:
        """The columns and the rows of a bin."""
        return self._geometry.bin_columns, self._geometry.bin_rows

    @property
    def exposure(self) -> float:
        """The seconds for which each row gathers light."""
        return self._exposure_cycles / self._chip.config.clock_hz

    @property
    def _exposure_cycles(self) -> int:
        nominal = self._chip.config.nominal_exposure // EXPOSURE_STEP
        return EXPOSURE_STEP * (self._exposure_steps or max(1, nominal // self._geometry.bin_rows))

    def _set_region(self, origin: Any, size: Any) -> None:
        self._geometry = self._geometry.with_region(origin, size, self._chip.config)

    def _set_binning(self, columns: Any, rows: Any = None) -> None:
        self._geometry = self._geometry.with_binning(columns, columns if rows is None else rows)

    def _set_exposure(self, seconds: Any) -> None:
        step = EXPOSURE_STEP / self._chip.config.clock_hz
        if seconds is not None:
            seconds = quantity(seconds, step, _LONGEST_EXPOSURE * step, "the exposure", "seconds")
        self._exposure_steps = seconds and round(seconds / step)

    def _set_frame_rate(self, rate: Any) -> None:
        config = self._chip.config
        slowest = config.clock_hz / _LONGEST_PERIOD
        if rate is not None:
            rate = quantity(rate, slowest, config.clock_hz, "the frame rate", "frames a second")
        self._period = rate and config.clock_hz / rate

    def _own_settings(self) -> Settings:
        steps = self._exposure_cycles // EXPOSURE_STEP
        return {**self._geometry.settings(), EXPOSURE: INT.wrap(steps)}

    @property
    def _settings(self) -> Settings:
        return {**self._chosen, **self._own_settings(), BEGUN: 0, GOES_ON: 0}

    # ---- Translating ----

    def _translate_mains(self, config: ChipConfig, optimize: bool) -> Translation:
        slots = self.slots
        self._rows, self._format = config.rows, FORMATS[self._output](slots._pixel)
        emits = slots._acts("emit")
        self._emits = bool(emits)
        # It costs cycles, so only where something looks at the flags.
        self._flags_hits = self._format.uses_flags or any(map(slots._acts, _READS_OF_FLAGS))
        if emits and self._output != "dense" and not slots["ROW"]:
            raise SkeletonError(
                f"pe.emit() takes the place of the image, so there is none to send {self._output}",
                emits[0].span,
                hint="leave `output` out, or assign the value to pe.pixel",
            )
        translation = translate(
            self._mains(), config, optimize=optimize, analysis=slots._analysis, has_records=True
        )
        if translation.has_headers or LONG in translation.sent:
            for burst in (each for name in _BURSTS for each in slots._acts(name)):
                raise SkeletonError(
                    "the host could not tell this burst from what pe.emit() or a 32-bit "
                    "readout.send() sends",
                    burst.span,
                    hint="emit the values, or send them one by one",
                )
        return translation

    def _identity(self) -> object:
        is_ours = type(self).__module__.startswith("vsoc.")  # a user's may have state of its own
        who = type(self) if is_ours else self._token
        return who, self._output, self._trigger, dict(self._registered)
