"""This is the chip's side of the library's skeletons: three ASIPs, each a row ahead of the next.

While `readout` sends one row from the latch, `simd` converts and processes the next, and `matrix`
puts the one after that on the columns. A shutter adds only `_drive`: when the rows gather light.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from vsoc.config import ChipConfig
from vsoc.library.formats import FORMATS, Dense
from vsoc.library.geometry import BIN_ROWS, HEIGHT, ROW_SHIFT, WIDTH, X, Y
from vsoc.library.slots import SkeletonError, Slots
from vsoc.translate import records
from vsoc.translate.convert import Translation, translate
from vsoc.translate.front.inline import iasm
from vsoc.translate.namespaces import matrix, readout, simd
from vsoc.translate.pe import pe
from vsoc.translate.storage import Parameter
from vsoc.translate.types import LONG

_BURSTS = ("out.bytes", "out.words", "out.flags", "out.sparse")
_READS_OF_FLAGS = ("bus.hits", "bus.next", "out.flags", "out.sparse")

# Translated code reads these as integers.
EXPOSURE: Any = Parameter()
BEGUN: Any = Parameter(0, low=0, high=1)  # the last frame has begun this one's exposure
GOES_ON: Any = Parameter(0, low=0, high=1)  # this one begins the next one's


class RowPipeline:
    """This base class has the entries of the three ASIPs."""

    slots: Slots
    """For code on the chip: `self.slots[name]()` runs a slot, which is false if it is empty."""
    _format: Dense
    _emits: bool
    _flags_hits: bool
    _trigger_pin: int | None

    # ---- matrix ----

    @matrix.assign()
    def matrix_main(self) -> None:
        """On matrix, give one frame's exposure and read pulses."""
        if self._trigger_pin is not None:
            matrix.sync(readout)
        self._drive()

    def _drive(self) -> None:
        raise NotImplementedError

    # ---- simd ----

    @simd.assign()
    def simd_main(self) -> None:
        """On simd, do one frame's conversions, with the slots around them."""
        pe.window(X, WIDTH)
        self.slots["FRAME_START"]()
        self._free_columns()
        for y in pe.rows(Y, HEIGHT):
            simd.sync(matrix)  # the columns hold a row
            self.slots["ADC"]()
            self._free_columns()
            self.slots["PROC"]()
            if not self._emits:
                simd.sync(readout)  # the latch is free
                self._latch()
                simd.sync(readout)  # it holds a row
            elif self.slots["ROW"]:
                simd.sync(readout)
                self._latch()
                simd.post(readout, records.ROW)
                simd.post(readout, y)
        self.slots["FRAME_END"]()
        if self._emits:
            simd.sync(readout)
            simd.post(readout, records.END)

    @simd.assign()
    def _free_columns(self) -> None:
        pe.clear()
        simd.sync(matrix)

    @simd.macro()
    def _latch(self) -> None:
        is_byte = self._format.pixel.bytes == 1 and not self.slots["ROW"]  # no need for its sign
        flag = pe.pixel != 0 if self._flags_hits else True
        pe.latch(pe.u8(pe.pixel) if is_byte else pe.pixel, flag=flag)

    # ---- readout ----

    @readout.assign()
    def readout_main(self) -> None:
        """On readout, send one frame's output."""
        if self._trigger_pin is not None:
            readout.wait_rise(1 << self._trigger_pin)
            readout.sync(matrix)
        if self._emits:
            self._send_emitted()
        else:
            self._send_rows()
        self.slots["RESULT"]()

    @readout.assign()
    def _send_rows(self) -> None:
        for row in range(HEIGHT):
            readout.sync(simd)  # the latch is free
            readout.sync(simd)  # it holds a row
            if self.slots["ROW"]:
                self.slots["ROW"](Y + row)
            else:
                self._format.send_row(Y + row)
        if not self.slots["ROW"]:
            self._format.end_frame()

    @readout.assign()
    def _send_emitted(self) -> None:
        """Send a record for each row that simd emits, until it posts the end of the frame."""
        while True:
            readout.sync(simd)  # the latch is free
            header = readout.fetch(simd)  # it holds a row
            if header == records.END:
                break
            y = readout.fetch(simd)
            if self.slots["ROW"] and header == records.ROW:
                self.slots["ROW"](y)
                continue
            hits = readout.hits(X, WIDTH)
            if hits < WIDTH:
                iasm("out\n out\n out", hits, y, header)  # `send` would add headers of its own
                readout.send_hits(X, WIDTH)
                continue
            iasm("out\n out", y, header | records.WHOLE_ROW)
            if header & records.WIDE:
                readout.send_words(X, WIDTH)
            else:
                readout.send_bytes(X, WIDTH)


# ---- For the shutters, on matrix ----


@matrix.assign()
def exposed(skeleton: RowPipeline) -> tuple[int, int]:
    """Return the first row that must gather light, and their count. READ may pulse any."""
    if skeleton.slots["READ"]:
        return 0, skeleton.slots.matrix.rows
    return Y, HEIGHT << ROW_SHIFT


@matrix.assign()
def read_rows(skeleton: RowPipeline) -> None:
    """Pulse each row in turn.

    Afterwards simd comes to one more barrier, once it has converted all.
    """
    for row in range(HEIGHT):
        y = Y + (row << ROW_SHIFT)  # while simd still converts
        if skeleton.slots["READ"]:
            matrix.sync(simd)  # the columns are clear
            pulse(skeleton, y)
            matrix.sync(simd)  # they hold a row
        else:  # the same, with the operands ready before simd waits
            width = -1 if skeleton.slots.matrix.negates_pulses else 1
            iasm("sync simd\n row.pulse\n sync simd", y, BIN_ROWS, width)


@matrix.assign()
def pulse(skeleton: RowPipeline, y: int) -> None:
    """Give the pulses for the bin that starts at row y."""
    if skeleton.slots["READ"]:
        for offset in range(BIN_ROWS):
            skeleton.slots["READ"](y + offset)
    else:
        matrix.pulse(y, count=BIN_ROWS)


# ---- On the host ----


def translate_pipeline(
    skeleton: RowPipeline,
    mains: list[Callable[..., Any]],
    output: str,
    trigger: int | None,
    config: ChipConfig,
    optimize: bool,
) -> Translation:
    """Fit the pipeline to what its slots send, and translate it."""
    slots = skeleton.slots
    skeleton._trigger_pin, skeleton._format = trigger, FORMATS[output](slots.pixel)
    emits = slots.intrinsics("emit")
    skeleton._emits = bool(emits)
    # It costs cycles, so only where something looks at the flags.
    skeleton._flags_hits = skeleton._format.uses_flags or any(
        map(slots.intrinsics, _READS_OF_FLAGS)
    )
    if emits and output != "dense" and not slots["ROW"]:
        raise SkeletonError(
            f"pe.emit() takes the place of the image, so there is none to send {output}",
            emits[0].span,
            hint="leave `output` out, or assign the value to pe.pixel",
        )
    translation = translate(
        mains, config, optimize=optimize, analysis=slots.analysis, has_records=True
    )
    if translation.has_headers or LONG in translation.sent:
        for burst in (each for name in _BURSTS for each in slots.intrinsics(name)):
            raise SkeletonError(
                "the host could not tell this burst from what pe.emit() or a 32-bit "
                "readout.send() sends",
                burst.span,
                hint="emit the values, or send them one by one",
            )
    return translation
