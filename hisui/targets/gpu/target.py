"""An OpenCL device as a `Target`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from hisui.analysis.facts import facts
from hisui.driver.target import Kernel, Target
from hisui.errors import ArgumentError
from hisui.ir.lowered import Lowered
from hisui.ir.printer import show
from hisui.options import Options
from hisui.schedule.gpu.launches import GpuSchedule
from hisui.schedule.gpu.notes import outline
from hisui.schedule.notes import fusion_notes, width_notes
from hisui.signature import Port, Signature
from hisui.targets.folded import Streams, load_with_volumes
from hisui.targets.gpu.compiler import emit, schedule_program
from hisui.targets.gpu.runtime.calls import DeviceKernel, keep_on_device
from hisui.targets.gpu.runtime.device import profile_to_show


class OpenClTarget(Target[list[GpuSchedule]]):
    def __init__(self, options: Options) -> None:
        self.options = options

    def schedule(self, parts: Sequence[Lowered]) -> list[GpuSchedule]:
        functions = {
            f"step{number}kernel" if len(parts) > 1 else "kernel": each.function
            for number, each in enumerate(parts, 1)
        }
        return schedule_program(functions, profile_to_show()[0])

    def emit(self, schedule: list[GpuSchedule], *, as_ir: bool = False) -> str:
        if as_ir:
            return "\n".join(
                show(each.function, lambda stage: facts(stage).pattern.name) for each in schedule
            )
        return emit(schedule, profile_to_show()[0])

    def explain(
        self, schedule: list[GpuSchedule], name: str, arguments: Sequence[Sequence[Any]]
    ) -> str:
        profile, remarks = profile_to_show()
        lines = [
            line
            for each in schedule
            for line in (*outline(each), *width_notes(each.function), *fusion_notes(each))
        ]
        head = f"{name}, for OpenCL on {profile.name}"
        return "\n".join([head, *remarks, *(lines or ["no block has any effect"])])

    def build(
        self, lowered: Lowered, signature: Signature, ports: Sequence[Port], name: str
    ) -> dict[str, Callable[[], bytes]]:
        raise ArgumentError(
            "the opencl target cannot be built, since Python launches its kernels",
            hint="leave out --target to build for the CPU, or use `hisui emit` to get the kernels",
        )

    def load(self, key: Hashable, lower: Callable[[], Lowered], ports: Sequence[Port]) -> Kernel:
        lowered = lower()

        def load(inputs: list[Port], outputs: list[Port | None], streams: Streams) -> Kernel:
            interface = Lowered(lowered.function, tuple(outputs), tuple(streams))
            return DeviceKernel(interface, inputs, self.options)

        return load_with_volumes(load, ports, lowered.outputs, lowered.streams)

    def upload(self, port: Port, frame: Any) -> Any:
        return frame if port.kind == "volume" else keep_on_device(port, frame)
