"""This is the host's side of the library's skeletons: options, frames and their decoding."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterator
from typing import Any, TypeVar

from vsoc.chip import VSoC, runtime_of
from vsoc.config import ChipConfig
from vsoc.debug.snapshot import LastFrame
from vsoc.library import acquisition
from vsoc.library.acquisition import Acquisition
from vsoc.library.base_skeleton import BaseSkeleton, loaded_translation, mains_of, setup_of
from vsoc.library.element import Settings
from vsoc.library.formats import FORMATS, Array
from vsoc.library.geometry import ROI, Geometry, Region
from vsoc.library.row_pipeline import BEGUN, EXPOSURE, GOES_ON, RowPipeline, translate_pipeline
from vsoc.library.slots import SkeletonError
from vsoc.sim.faults import Deadlock
from vsoc.sim.stats import Stats, stats_of
from vsoc.sim.transport import Words
from vsoc.support.diagnostics import did_you_mean
from vsoc.translate.convert import Translation
from vsoc.translate.namespaces import matrix, readout, simd
from vsoc.translate.storage import checked
from vsoc.translate.types import INT

EXPOSURE_STEP = 16  # master cycles in one unit of matrix.expose's time
_MAX_EXPOSURE = 0xFFFF
_MAX_PERIOD = 2**48
_Frame = TypeVar("_Frame")


def quantity(value: Any, low: float, high: float, what: str, unit: str) -> float:
    """Return a real option, or raise SkeletonError if it is out of range.

    The ends follow from the master clock, so they are allowed a rounding error.
    """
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
    """Return the first `count` frames, or all of them for None."""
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
        with runtime_of(self.chip).lock:
            if cause := self._instead_of_image(loaded_translation(self)):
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
        """Take and decode one frame.

        With `continues`, it may use an exposure that the last frame began; with `goes_on`, it
        begins the next one's.
        """
        runtime = runtime_of(self.chip)
        with runtime.lock:
            translation = loaded_translation(self)
            geometry, own = self._geometry, self._own_settings()
            counts = runtime.driver.counts()
            before = stats_of(counts, self.chip.config)
            has_image = not self._instead_of_image(translation)
            if geometry.bin_columns > 1 and not (has_image and self._output == "dense"):
                raise SkeletonError(
                    "columns can be binned only in a dense image",
                    hint=f'set("binning", 1, {geometry.bin_rows}) bins only the rows',
                )
            is_begun = continues and runtime.last_frame.handover == self._handover(before, own)
            flags = {BEGUN: is_begun, GOES_ON: goes_on}
            runtime.last_frame = LastFrame(self._wait_until_due(before.cycles), counts)
            words = self._run_triggered({**setup_of(self).chosen(), **own, **flags})
            # A debugger may have restored another frame meanwhile.
            last, after = runtime.last_frame, self.chip.stats
            before = stats_of(last.counts or counts, self.chip.config)
            if goes_on:
                runtime.last_frame = last._replace(handover=self._handover(after, own))
        output = FORMATS[self._output](translation.pixel) if has_image else None
        return acquisition.decode(words, translation, geometry, output, after - before)

    def _handover(self, now: Stats, settings: Settings) -> str:
        """Return a key for what a frame leaves in the pixels.

        That is good for a frame that starts at once, with the same settings.
        """
        return " ".join(map(str, (type(self).__name__, now.cycles, *settings.values())))

    def _wait_until_due(self, now: int) -> float:
        """Wait as long as the frame rate requires, and return the cycle at which it is due."""
        last = runtime_of(self.chip).last_frame.start
        start = float(now if last is None else max(now, last + (self._period or 0)))
        if pause := round(start - now):
            self.chip.wait(pause / self.chip.config.clock_hz)
        return start

    def _run_triggered(self, settings: Settings) -> Words:
        """Run a frame, and report a deadlock that waits for the trigger as a missing trigger."""
        try:
            return setup_of(self).run(settings)
        except Deadlock as error:
            if self._trigger is None or "rising" not in str(error):
                raise
            raise SkeletonError(
                f"no trigger has come: the frame waits for a rising edge on pin {self._trigger}",
                hint=f"before each frame, set chip.gpio_in to 0 and then to {1 << self._trigger}",
            ) from None

    def _instead_of_image(self, translation: Translation) -> str | None:
        """Return what the program sends in place of an image, or None if it sends one."""
        if translation.emitted:
            return "pe.emit()"
        return "the slot 'ROW'" if "ROW" in setup_of(self).fillers else None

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
        return exposure_cycles(self) / self.chip.config.clock_hz

    def _set_region(self, origin: Any, size: Any) -> None:
        self._geometry = self._geometry.with_region(origin, size, self.chip.config)

    def _set_binning(self, columns: Any, rows: Any = None) -> None:
        self._geometry = self._geometry.with_binning(columns, columns if rows is None else rows)

    def _set_exposure(self, seconds: Any) -> None:
        step = EXPOSURE_STEP / self.chip.config.clock_hz
        if seconds is not None:
            seconds = quantity(seconds, step, _MAX_EXPOSURE * step, "the exposure", "seconds")
        self._exposure_steps = seconds and round(seconds / step)

    def _set_frame_rate(self, rate: Any) -> None:
        config = self.chip.config
        slowest = config.clock_hz / _MAX_PERIOD
        if rate is not None:
            rate = quantity(rate, slowest, config.clock_hz, "the frame rate", "frames a second")
        self._period = rate and config.clock_hz / rate

    def _own_settings(self) -> Settings:
        steps = exposure_cycles(self) // EXPOSURE_STEP
        return {**self._geometry.settings(), EXPOSURE: INT.wrap(steps)}

    @property
    def _settings(self) -> Settings:
        return {**setup_of(self).chosen(), **self._own_settings(), BEGUN: 0, GOES_ON: 0}

    # ---- Translating ----

    def _translate_mains(self, config: ChipConfig, optimize: bool) -> Translation:
        return translate_pipeline(
            self, mains_of(self), self._output, self._trigger, config, optimize
        )

    def _identity(self) -> object:
        is_ours = type(self).__module__.startswith("vsoc.")  # a user's may have state of its own
        who = type(self) if is_ours else setup_of(self).token
        return who, self._output, self._trigger, dict(setup_of(self).fillers)


def exposure_cycles(imager: Imager) -> int:
    """Return the master cycles for which each row gathers light."""
    nominal = imager.chip.config.nominal_exposure // EXPOSURE_STEP
    steps = imager._exposure_steps or max(1, nominal // imager._geometry.bin_rows)
    return EXPOSURE_STEP * steps


def geometry_of(imager: Imager) -> Geometry:
    """Return the region and the binning that are set."""
    return imager._geometry
