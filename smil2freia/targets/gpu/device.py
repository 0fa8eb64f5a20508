"""Runs a program of the target `opencl`. Its C calls back here, as smil-device.h describes."""

from __future__ import annotations

import ctypes
from collections.abc import Callable, Generator
from ctypes import CFUNCTYPE, POINTER, c_int, c_longlong
from typing import Any

from hisui.options import checked
from hisui.targets.gpu.runtime.device import the_device
from hisui.targets.gpu.runtime.memory import Memory
from hisui.targets.gpu.runtime.runner import Runner
from smil2freia.driver import native
from smil2freia.driver.loading import CImage, load_function, load_library, print_error, run_main
from smil2freia.fusion.lowering import lower
from smil2freia.ir.statements import Program
from smil2freia.targets.gpu.kernels import host_source, kernel_prefix

_TO_READ, _TO_CHANGE, _TO_FORGET, _TO_COPY, _TO_LAUNCH = range(1, 6)
_DONE, _LEFT_TO_HOST = 1, 2


class _Request(ctypes.Structure):
    _fields_ = (
        *((name, c_int) for name in ("answer", "action", "kernel")),
        ("images", POINTER(POINTER(CImage))),
        ("depth", c_longlong),
        ("parameters", POINTER(c_longlong)),
        ("measures", POINTER(POINTER(c_longlong))),
    )


_Callback = CFUNCTYPE(None, POINTER(_Request))


class DeviceProgram:
    """A loaded program with its kernels. Making one raises vsoc.Error if there is no device."""

    def __init__(self, program: Program) -> None:
        self.device = the_device()
        self.kernels = list(program.kernel_names().items())
        self._runners: dict[tuple[int, int], Runner] = {}
        self._path = native.cached_library(native.Code(host_source(program)))
        self._library = load_library(self._path)

    def runner(self, number: int, depth: int) -> Runner:
        if (number, depth) not in self._runners:
            kernel, name = self.kernels[number]
            function, options = lower(kernel, depth, name), checked(None, None, None, "auto")
            runner = Runner(function, self.device, options, kernel_prefix(name, depth))
            self._runners[number, depth] = runner
        return self._runners[number, depth]

    def run(self, arguments: list[str]) -> int:
        """Run a script's `main`, and return its status."""
        session = _Session(self, print_error)
        self._library.smil_use_device(session.callback)
        return run_main(self._library.smil_main, arguments)


class DeviceFunction(DeviceProgram):
    """A jitted function whose kernels run on the device."""

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._compiled = load_function(self._path, program)

    def call(self, arguments: list[Any]) -> Any:
        """Run the function. Its images are on the host when it returns."""
        errors: list[BaseException] = []
        session = _Session(self, errors.append)
        self._library.smil_use_device(session.callback)
        outcome = self._compiled.call(arguments)
        if errors:
            raise errors[0]
        session.fetch_all()
        return outcome


class _Session:
    """Serves the requests of one run, and keeps track of the images that are on the device."""

    def __init__(self, program: DeviceProgram, report: Callable[[BaseException], None]) -> None:
        self._program, self._device, self._report = program, program.device, report
        self._images: dict[int, Memory] = {}
        """The images that the device has, by the address of their pixels on the host."""
        # Ctrl-C is raised in the first Python code that runs, which must be within a `try`.
        server = self._serve()
        next(server)
        self.callback = _Callback(server.send)

    def _serve(self) -> Generator[None, Any, None]:
        while True:
            try:
                request = (yield).contents
                with self._device.turn():
                    answer = self._answer(request)
                request.answer = answer
            except GeneratorExit:
                return
            except BaseException as error:
                self._report(error)

    def _answer(self, request: _Request) -> int:
        if request.action == _TO_COPY:
            return self._copy(request.images[0].contents, request.images[1].contents)
        if request.action == _TO_LAUNCH:
            self._launch(request)
        else:
            self._settle(request.images[0].contents, request.action)
        return _DONE

    def _keep(self, image: CImage, memory: Memory) -> Memory:
        memory.is_shared = True
        if memory.size:
            self._images[image.raw] = memory
        return memory

    def _memory(self, image: CImage) -> Memory:
        if image.raw in self._images:
            return self._images[image.raw]
        return self._keep(image, Memory.of(self._device, image.pixels(1), is_shared=True))

    def _launch(self, request: _Request) -> None:
        kernel, _ = self._program.kernels[request.kernel]
        count = len(kernel.outputs)
        images = [request.images[k].contents for k in range(count + len(kernel.inputs))]
        numbers = [request.parameters[k] for k in range(kernel.parameters)]
        places, taken = [e.pixels(1) for e in images[:count]], {e.raw for e in images[count:]}
        results, _ = self._program.runner(request.kernel, request.depth).run(
            [*map(self._memory, images[count:]), *numbers],
            [None if e.raw in taken else place for e, place in zip(images, places, strict=False)],
        )
        for image, place, result in zip(images, places, results, strict=False):
            assert isinstance(result, Memory)
            is_direct = result.destination is place
            self._keep(image, result if is_direct else result.copy("an image", place))
        for index, result in enumerate(results[count:]):
            request.measures[index][0] = result

    def _settle(self, image: CImage, need: int) -> None:
        """Bring an image's pixels to the host, forget the device's copy, or both, as is needed."""
        if image.raw in self._images:
            if need != _TO_FORGET:
                self._images[image.raw].on_host()
            if need != _TO_READ:
                del self._images[image.raw]

    def _copy(self, to: CImage, source: CImage) -> int:
        memory, place = self._images.get(source.raw), to.pixels(1)
        if memory is None or (memory.shape, memory.dtype) != (place.shape, place.dtype):
            self._settle(source, _TO_READ)
            self._settle(to, _TO_FORGET)
            return _LEFT_TO_HOST
        if to.raw != source.raw:
            self._keep(to, memory.copy("an image", place))
        return _DONE

    def fetch_all(self) -> None:
        """Bring all images to the host. The program has forgotten those that it has freed."""
        with self._device.turn():
            for each in self._images.values():
                each.on_host()
        self._images.clear()
