"""An OpenCL device as a `Target`."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from hisui.driver.target import Kernel, Target
from hisui.errors import ArgumentError
from hisui.ir.lowered import Lowered
from hisui.opencl import report
from hisui.opencl.calls import DeviceKernel, keep_on_device
from hisui.opencl.plan import Plan
from hisui.options import Options
from hisui.signature import Port, Signature


class OpenClTarget(Target[list[Plan]]):
    def __init__(self, options: Options) -> None:
        self.options = options

    def schedule(self, parts: Sequence[Lowered]) -> list[Plan]:
        return report.plans_to_show(parts, self.options)

    def emit(self, schedule: list[Plan], *, as_ir: bool = False) -> str:
        return report.emitted(schedule, as_ir=as_ir)

    def explain(self, schedule: list[Plan], name: str, arguments: Sequence[Sequence[Any]]) -> str:
        return report.explanation(name, schedule)

    def build(
        self, lowered: Lowered, signature: Signature, ports: Sequence[Port], name: str
    ) -> dict[str, Callable[[], bytes]]:
        raise ArgumentError("OpenCL kernels are launched from Python, so they make no C library")

    def load(self, key: Hashable, lower: Callable[[], Lowered], ports: Sequence[Port]) -> Kernel:
        return DeviceKernel(lower(), ports, self.options)

    def upload(self, port: Port, frame: Any) -> Any:
        return keep_on_device(port, frame)
