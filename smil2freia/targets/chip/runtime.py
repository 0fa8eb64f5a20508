"""Answers a compiled program when it asks for a frame. smil-chip.h is the other side."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from smil2freia import _core
from smil2freia.driver import native
from smil2freia.driver.loading import CImage, load_library
from smil2freia.driver.target import Outcome
from smil2freia.ir.graph import known
from smil2freia.ir.kernels import LEAST, Kernel
from smil2freia.targets.chip.columns import DoesNotFit
from smil2freia.targets.chip.cut import RAW
from smil2freia.targets.chip.skeleton import Array, Skeleton
from smil2freia.targets.fused.kernels import Version, definitions
from vsoc import ChipConfig, Error, VSoC
from vsoc.chip import runtime_of

_DONE = 0x600D


_NUMBERS = ctypes.POINTER(ctypes.c_longlong)
_LAUNCH = (
    ctypes.c_longlong,
    ctypes.POINTER(ctypes.POINTER(CImage)),
    _NUMBERS,
    ctypes.POINTER(_NUMBERS),
)
_Hook = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, *_LAUNCH)
_serving: ContextVar[Callable[..., bool]] = ContextVar("serving")
# One for the process, because equal programs are one library even if they have different chips.
_HOOK = _Hook(lambda *arguments: _DONE if _serving.get()(*arguments) else 0)


def show(chip: VSoC, pixels: Array) -> None:
    """Make the pixels the chip's scene, in the matrix's top left corner."""
    config, (height, width) = chip.config, pixels.shape
    if height > config.rows or width > config.columns:
        raise Error(
            f"the image of {width}x{height} pixels is too large for the chip, whose matrix has "
            f"{config.columns}x{config.rows}",
            hint="choose the target `fused`, or describe a larger chip: with --config FILE, or "
            "for jit with chip=VSoC(config=ChipConfig(...))",
        )
    chip.set_scene(np.pad(pixels, ((0, config.rows - height), (0, config.columns - width))))


def raw_skeleton(depth: int, config: ChipConfig) -> Skeleton:
    """Return the skeleton that sends the frame as it is. Raises Error if even that is too much."""
    skeleton = Skeleton(RAW, depth, config)
    try:
        _ = skeleton.program
    except DoesNotFit as error:
        raise Error(f"this chip cannot even send the raw image: {error}") from None
    return skeleton


class Sensor:
    """The chip of one loaded program, whose launches name these kernels by their index."""

    def __init__(self, library: Path, kernels: Sequence[Kernel], chip: VSoC) -> None:
        self.library, self._kernels, self._chip = load_library(library), kernels, chip
        hook = ctypes.c_void_p.in_dll(self.library, "smil_chip")
        hook.value = ctypes.cast(_HOOK, ctypes.c_void_p).value
        self._skeletons: dict[tuple[int, int], Skeleton | None] = {}
        self.on_frame: Callable[[str], object] = lambda what: None

    @contextmanager
    def serving(self, on_failure: Callable[[BaseException], object]) -> Iterator[None]:
        """Answer the program's requests within the block.

        No exception can pass through its C, so `on_failure` gets it, and the program stops.
        """

        def serve(*arguments: Any) -> bool:
            try:
                with runtime_of(self._chip).lock:
                    self._launch(*arguments)
            except BaseException as error:
                on_failure(error)
                return False
            return True

        token = _serving.set(serve)
        try:
            yield
        finally:
            _serving.reset(token)

    def _skeleton(self, index: int, depth: int) -> Skeleton | None:
        """Return a kernel's skeleton, or None if a cut for 8 bits does not fit at 16."""
        if (index, depth) not in self._skeletons:
            skeleton: Skeleton | None
            try:
                skeleton = Skeleton(self._kernels[index], depth, self._chip.config)
                _ = skeleton.program
            except DoesNotFit:
                skeleton = None
            self._skeletons[index, depth] = skeleton
        return self._skeletons[index, depth]

    def _launch(self, index: int, depth: int, images: Any, numbers: Any, measures: Any) -> None:
        kernel, chip = self._kernels[index], self._chip
        *outputs, scene = (images[n].contents.pixels() for n in range(len(kernel.outputs) + 1))
        if 8 * scene.itemsize != (known(kernel.inputs[0].format.bpp) or depth) or not all(
            each.shape == scene.shape for each in outputs
        ):
            raise Error("the images have different types or sizes")
        if not scene.size:
            for n, node in enumerate(kernel.measures):
                greatest_pixel = 2 ** (known(node.format.bpp) or depth) - 1
                measures[n][0] = greatest_pixel if node.op == LEAST else 0
            return
        show(chip, scene)
        before, shape = chip.stats, (len(scene), len(scene[0]))
        if skeleton := self._skeleton(index, depth):
            pictures, totals = skeleton.take(chip, shape, numbers[: kernel.parameters])
            for output, picture in zip(outputs, pictures, strict=True):
                output[...] = picture
            for n, total in enumerate(totals):
                measures[n][0] = total
        else:
            skeleton = raw_skeleton(8 * scene.itemsize, chip.config)
            (frame,), _ = skeleton.take(chip, shape)
            _on_host(kernel, frame, depth, images, numbers, measures)
        self.on_frame(f"{skeleton.kernel.summary() or 'no operator'}\n{chip.stats - before}")


class ChipFunction(NamedTuple):
    """A jitted function with its chip."""

    function: _core.Compiled
    sensor: Sensor

    def call(self, arguments: list[Any]) -> Outcome:
        failures: list[BaseException] = []
        with self.sensor.serving(failures.append):
            outcome = self.function.call(arguments)
        if failures:
            raise failures[0]
        return outcome


def _on_host(
    kernel: Kernel, frame: Array, depth: int, images: Any, numbers: Any, measures: Any
) -> None:
    """Compute a kernel that does not fit the chip from the raw frame."""
    version = Version(kernel, "front", depth, native.this_isa())
    lines = [
        '#include "smil-kernel.h"',
        *definitions([version]),
        "FREIA_API int smil_front(long long depth, freia_data2d* const* images,",
        "                         const long long* parameters, long long* const* measures) {",
        "  return freia_kernel_launch(&front, depth, images, parameters, measures);",
        "}",
    ]
    code = native.Code("\n".join(lines), [(version.isa, version.source())])
    library, count = load_library(native.cached_library(code)), len(kernel.outputs)
    frame = np.ascontiguousarray(frame)
    rows = frame.ctypes.data + np.arange(len(frame), dtype=np.uintp) * frame.strides[0]
    seen = CImage.from_buffer_copy(images[count].contents)
    seen.raw, seen.row = frame.ctypes.data, rows.ctypes.data
    given = (ctypes.POINTER(CImage) * (count + 1))(*images[:count], ctypes.pointer(seen))
    library.smil_front.argtypes = _LAUNCH
    if library.smil_front(depth, given, numbers, measures):
        raise Error("the host could not compute what did not fit the chip")
