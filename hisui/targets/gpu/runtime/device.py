"""The process's OpenCL device, through pyopencl."""

from __future__ import annotations

import os
import threading
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy.typing as npt

from hisui.errors import RunError, out_of_memory
from hisui.schedule.gpu.notes import device_notes
from hisui.schedule.gpu.profile import Profile
from hisui.targets.gpu.runtime.contraction import contraction_of
from hisui.targets.gpu.spelling import build_options
from vsoc.support.compiler import CompilerError
from vsoc.support.diagnostics import Error
from vsoc.support.forks import ProcessLock

_MOST_IN_FLIGHT = 32  # launches; Ctrl-C waits for them
_LOCAL_BYTES_OF_A_CPU = 512 << 10  # it is ordinary memory, and tiles should stay in the cache
_SPARE_SHARE = 4  # of the device's memory, which freed images may keep for the next ones
_LARGEST_FILL = 1 << 30  # NVIDIA's driver hangs or fails from 2 GiB on
_GET_A_DRIVER = "install your GPU's OpenCL driver, or for the CPU PoCL (Debian: pocl-opencl-icd)"


class DeviceError(Error):
    """There is no OpenCL device to use."""


def _forked() -> DeviceError:
    return DeviceError(
        "OpenCL cannot be used after a fork, once the parent process has used it",
        hint="start workers with multiprocessing's 'spawn' or 'forkserver'",
    )


class Device:
    """An OpenCL device with its context and its queue. Use it only within `turn`."""

    def __init__(self, found: Any) -> None:
        import pyopencl.tools

        self._cl: Any = pyopencl
        self._found, self._context = found, self._cl.Context([found])
        self._queue = self._cl.CommandQueue(self._context)
        self._pool = self._cl.tools.MemoryPool(self._cl.tools.ImmediateAllocator(self._queue))
        self._in_flight: deque[tuple[Any, list[Any]]] = deque()
        self._lock, self._process = threading.RLock(), os.getpid()
        self.profile = _profile_of(found, self._cl)
        self.compute_units: int = found.max_compute_units
        self.largest_buffer: int = found.max_mem_alloc_size
        self.memory: int = found.global_mem_size
        self.local_memory: int = found.local_mem_size
        self.shares_memory = bool(found.type & self._cl.device_type.CPU)
        """Whether kernels work on the host's arrays where they lie."""
        self.uploaded = self.downloaded = 0
        """The bytes that have changed sides so far, also where nothing had to be copied."""
        with self.turn():
            self.profile = replace(self.profile, contraction=contraction_of(self))

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Give the device to this thread, and translate its errors. No kernel outlasts a turn."""
        if self._process != os.getpid():
            raise _forked()
        with self._lock:
            try:
                try:
                    yield
                finally:
                    self.finish()
            except MemoryError:
                raise out_of_memory() from None
            except self._cl.MemoryError:
                raise RunError(
                    f"there is not enough memory for the images on {self.profile.name}, "
                    f"which has {self.memory / 1e6:,.0f} MB",
                    hint="work on parts of the image, or use the CPU's target",
                ) from None
            except self._cl.Error as error:
                raise RunError(f"OpenCL has failed on {self.profile.name}: {error}") from None

    def finish(self) -> None:
        """Wait for all that is queued, and free spare memory if there is much of it."""
        self._queue.finish()
        self._in_flight.clear()
        if self._pool.managed_bytes - self._pool.active_bytes > self.memory // _SPARE_SHARE:
            self._pool.free_held()

    # ---- Kernels ----

    def build(self, source: str, names: Sequence[str]) -> dict[str, Any]:
        """Compile a program, and return these of its kernels. Raises CompilerError."""
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", self._cl.CompilerWarning)  # some drivers chatter
            try:
                program = self._cl.Program(self._context, source).build(build_options(self.profile))
            except self._cl.RuntimeError as error:
                problem = f"the OpenCL compiler of {self.profile.name} has failed"
                raise CompilerError(f"{problem}:\n{str(error)[:3000]}") from None
        return {name: self._cl.Kernel(program, name) for name in names}

    def limits_of(self, kernel: Any) -> tuple[int, int]:
        """Return the most items in a kernel's work-group, and its bytes of local memory."""
        info = self._cl.kernel_work_group_info
        return (
            kernel.get_work_group_info(info.WORK_GROUP_SIZE, self._found),
            kernel.get_work_group_info(info.LOCAL_MEM_SIZE, self._found),
        )

    def launch(self, kernel: Any, groups: int, items: int, arguments: Sequence[Any]) -> None:
        for index, each in enumerate(arguments):
            kernel.set_arg(index, each)
        done = self._cl.enqueue_nd_range_kernel(self._queue, kernel, (groups * items,), (items,))
        self._keep_until(done, arguments)
        if len(self._in_flight) > _MOST_IN_FLIGHT:
            self._in_flight[0][0].wait()
            self._in_flight.popleft()

    def _keep_until(self, done: Any, arguments: Sequence[Any]) -> None:
        """Hold buffers until an event. The queue holds them too, but not the arrays they lie in."""
        buffers = [each for each in arguments if type(each) is self._cl.Buffer]
        self._in_flight.append((done, buffers))

    # ---- Memory ----

    def check_size(self, size: int, what: str) -> None:
        """Raise RunError if one buffer cannot have so many bytes."""
        if size > self.largest_buffer:
            raise RunError(
                f"{what} is too large for {self.profile.name}: it needs {size / 1e6:,.1f} MB, and "
                f"the device takes at most {self.largest_buffer / 1e6:,.1f} MB in one piece",
                hint="work on parts of the image, or use the CPU's target",
            )

    def allocate(self, size: int) -> Any:
        """Return a buffer, from the pool unless its rounding up would exceed the largest one."""
        if self._pool.alloc_size(self._pool.bin_number(size)) > self.largest_buffer:
            return self._cl.Buffer(self._context, self._cl.mem_flags.READ_WRITE, size)
        return self._pool.allocate(size)

    def wrap(self, array: npt.NDArray[Any]) -> Any:
        """Return a buffer that lies in an array of the host's."""
        flags = self._cl.mem_flags
        access = flags.READ_WRITE if array.flags.writeable else flags.READ_ONLY
        return self._cl.Buffer(self._context, access | flags.USE_HOST_PTR, hostbuf=array)

    def unwrap(self, buffer: Any) -> None:
        """Make what kernels wrote to a wrapped buffer appear in its array."""
        mapped, _ = self._cl.enqueue_map_buffer(
            self._queue, buffer, self._cl.map_flags.READ, 0, (buffer.size,), "uint8"
        )
        mapped.base.release(self._queue).wait()

    def zero(self, buffer: Any, size: int) -> None:
        for start in range(0, size, _LARGEST_FILL):
            length = min(size - start, _LARGEST_FILL)
            done = self._cl.enqueue_fill_buffer(self._queue, buffer, b"\0", start, length)
            self._keep_until(done, [buffer])

    def copy(self, to: Any, source: Any, size: int) -> None:
        """Copy the first bytes of one buffer to another."""
        done = self._cl.enqueue_copy(self._queue, to, source, byte_count=size)
        self._keep_until(done, [to, source])

    def write(self, buffer: Any, array: npt.NDArray[Any]) -> None:
        self._cl.enqueue_copy(self._queue, buffer, array)

    def read(self, array: npt.NDArray[Any], buffer: Any, offset: int = 0) -> None:
        self._cl.enqueue_copy(self._queue, array, buffer, src_offset=offset)


def _profile_of(device: Any, cl: Any) -> Profile:
    extensions, floats = device.extensions.split(), device.single_fp_config
    is_cpu = device.type & cl.device_type.CPU
    most_items = min(device.max_work_group_size, device.max_work_item_sizes[0], Profile.items)
    return Profile(
        name=device.name.strip(),
        items=1 if is_cpu else 1 << most_items.bit_length() - 1,
        local_bytes=min(device.local_mem_size, _LOCAL_BYTES_OF_A_CPU),
        constant_bytes=device.max_constant_buffer_size,
        constant_count=device.max_constant_args,
        parameter_bytes=device.max_parameter_size,
        has_doubles="cl_khr_fp64" in extensions,
        divides_exactly=bool(floats & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT),
        keeps_subnormals=bool(floats & cl.device_fp_config.DENORM),
        has_long_atomics=all(
            f"cl_khr_int64_{each}_atomics" in extensions for each in ("base", "extended")
        ),
    )


def _is_usable(device: Any) -> bool:
    return bool(
        device.available
        and device.compiler_available
        and device.endian_little
        and device.profile == "FULL_PROFILE"
        and not device.version.startswith(("OpenCL 1.0", "OpenCL 1.1"))
    )


def _can_cache() -> bool:
    """Return whether pyopencl's cache folder is writable. It fails if that is not so."""
    import platformdirs

    folder = platformdirs.user_cache_path("pytools")
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.access(folder, os.W_OK)


def _find() -> Any:
    """Return the device that PYOPENCL_CTX names, or else the first GPU, or else the first."""
    if not _can_cache():
        os.environ.setdefault("PYOPENCL_NO_CACHE", "1")
    try:
        import pyopencl
    except ImportError as error:
        problem = "the target 'opencl' needs pyopencl"
        problem += "" if error.name == "pyopencl" else f", which does not load: {error}"
        raise DeviceError(problem, hint="pip install 'vsoc[opencl]'") from None
    cl: Any = pyopencl
    platforms, devices = [], []
    with suppress(cl.Error):
        platforms = cl.get_platforms()
    for each in platforms:
        with suppress(cl.Error):
            devices += each.get_devices()
    if not devices:
        idle = ", ".join(each.name for each in platforms)
        hint = f"the driver of {idle} offers none; PoCL needs a writable ~/.cache or POCL_CACHE_DIR"
        raise DeviceError("no OpenCL device was found", hint=hint if idle else _GET_A_DRIVER)
    names = ", ".join(f"{each.name.strip()} ({each.platform.name})" for each in devices)
    if wish := os.environ.get("PYOPENCL_CTX"):
        try:
            devices = cl.choose_devices(interactive=False, answers=wish.split(":"))
        except (cl.Error, RuntimeError):
            problem = f"PYOPENCL_CTX={wish} names no OpenCL device"
            raise DeviceError(problem, hint=f"it is PLATFORM:DEVICE; there are {names}") from None
    if not (usable := list(filter(_is_usable, devices))):
        problem = f"the target needs the full profile of OpenCL 1.2, which {names} cannot give"
        raise DeviceError(problem, hint=_GET_A_DRIVER)
    return max(usable, key=lambda each: bool(each.type & cl.device_type.GPU))


_device: Device | None = None
_opening = ProcessLock()
_opener: int | None = None
"""The process in which the device is being opened just now."""


def the_device() -> Device:
    """Return the process's device. Raises DeviceError, or another vsoc.Error if it is faulty."""
    global _device, _opener
    with _opening.own:
        if _opener not in (None, os.getpid()):
            raise _forked()  # the driver was starting, and its threads have stayed in the parent
        _opener = os.getpid()
        try:
            _device = _device or Device(_find())
        finally:
            _opener = None
    return _device


def profile_to_show() -> tuple[Profile, list[str]]:
    """Return the profile for `explain` and `emit`, which need no device, and remarks on it."""
    try:
        profile = the_device().profile
    except Error as error:
        return Profile(), [f"{error.diagnostics[0].message}, so nothing of this can run here"]
    return profile, list(device_notes(profile))
