"""The CPU as a `Target`. Loading a kernel that is cached imports nothing of the compiler."""

from __future__ import annotations

import json
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hisui import _core
from hisui.driver.target import Kernel, Target
from hisui.options import Options
from hisui.signature import Port, Signature
from hisui.targets.cpu.native import NativeKernel, flags_for_this_cpu, interface_in
from hisui.targets.folded import Streams, load_with_volumes
from vsoc.support import cache
from vsoc.support.compiler import compiler_identity

if TYPE_CHECKING:
    from hisui.ir.lowered import Lowered
    from hisui.schedule.cpu.launches import CpuSchedule


class CpuTarget(Target["list[CpuSchedule]"]):
    def __init__(self, options: Options) -> None:
        self.options = options

    def schedule(self, parts: Sequence[Lowered]) -> list[CpuSchedule]:
        from hisui.targets.cpu.compiler import make_schedule

        return [make_schedule(each, self.options.isa, self.options.policy) for each in parts]

    def emit(self, schedule: list[CpuSchedule], *, as_ir: bool = False) -> str:
        from hisui.analysis.recurrences import classify
        from hisui.ir.printer import show
        from hisui.targets.cpu.compiler import emit

        if as_ir:
            return "\n".join(
                show(each.function, lambda stage: classify(stage).name) for each in schedule
            )
        return "\n".join(emit(each).source for each in schedule)

    def explain(
        self, schedule: list[CpuSchedule], name: str, arguments: Sequence[Sequence[Any]]
    ) -> str:
        from hisui.targets.cpu.explain import describe

        options = self.options
        pairs = zip(schedule, arguments, strict=True)
        lines = [line for part, given in pairs for line in describe(part, given, options)]
        head = f"{name}, for {options.isa}, by the policy '{options.policy}'"
        return "\n".join([head, *(lines or ["no block has any effect"])])

    def build(
        self, lowered: Lowered, signature: Signature, ports: Sequence[Port], name: str
    ) -> dict[str, Callable[[], bytes]]:
        from hisui.targets.cpu.build import Library

        return Library(lowered, signature, ports, name, self.options.policy).files()

    def load(self, key: Hashable, lower: Callable[[], Lowered], ports: Sequence[Port]) -> Kernel:
        options, machine = self.options, _core.topology()
        caches = machine["l1_bytes"], machine["l2_bytes"]
        choices = options.isa, flags_for_this_cpu(options.isa), options.policy, caches
        name = cache.key_of(key, choices, compiler_identity()) + ".json"
        entry = cache.find(name)
        if entry and (library := cache.find((facts := json.loads(entry[1]))["library"])):
            return self._kernel(facts, library[0], ports)
        from hisui.targets.cpu.compiler import compile_function

        path, facts = compile_function(lower(), options)
        cache.store(name, json.dumps(facts).encode())
        return self._kernel(facts, path, ports)

    def _kernel(self, facts: dict[str, Any], library: Path, ports: Sequence[Port]) -> Kernel:
        def load(inputs: list[Port], outputs: list[Port | None], streams: Streams) -> Kernel:
            interface = {"outputs": outputs, "streams": streams}
            return NativeKernel(facts | interface, library, inputs, self.options)

        return load_with_volumes(load, ports, *interface_in(facts))

    def upload(self, port: Port, frame: Any) -> Any:
        return frame
