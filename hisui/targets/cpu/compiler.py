"""The steps from a lowered function to a library. Loaded only when the cache has no answer."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hisui import _core
from hisui.driver.passes import lower_for_cpu, schedule_for_cpu
from hisui.ir.lowered import Lowered
from hisui.options import ISAS, Options
from hisui.schedule.costs import Caches
from hisui.schedule.cpu.launches import CpuSchedule
from hisui.signature import Port, span_fields
from hisui.targets.cpu.native import build_library
from hisui.targets.cpu.printer import Emitted, print_kernel
from vsoc.support import cache


def make_schedule(lowered: Lowered, isa: str, policy: str = "auto") -> CpuSchedule:
    """Schedule a function for this machine's caches. The paper runs each block on its own."""
    machine = _core.topology()
    caches = Caches(machine["l1_bytes"], machine["l2_bytes"])
    return schedule_for_cpu(lowered.function, ISAS[isa][0], caches, fuse=policy != "paper")


def emit(schedule: CpuSchedule, symbol: str = "hisui_kernel") -> Emitted:
    """Return the C++ that carries out a schedule."""
    return print_kernel(lower_for_cpu(schedule), schedule.vector_bytes, symbol)


def generate(
    lowered: Lowered, isa: str, symbol: str = "hisui_kernel", policy: str = "auto"
) -> Emitted:
    return emit(make_schedule(lowered, isa, policy), symbol)


def compile_function(lowered: Lowered, options: Options) -> tuple[Path, dict[str, Any]]:
    """Return the library's path, and the facts that a later process needs to call it, for JSON."""
    emitted = generate(lowered, options.isa, policy=options.policy)
    return compile_emitted(emitted, options.isa, lowered.outputs, lowered.streams)


def compile_emitted(
    emitted: Emitted, isa: str, outputs: Sequence[Port | None], streams: Sequence[tuple[int, Port]]
) -> tuple[Path, dict[str, Any]]:
    library = build_library(emitted.source, isa)
    checks = [(message, span_fields(span)) for message, span in emitted.checks]
    return library, {
        "library": cache.name_of(library),
        "outputs": outputs,
        "streams": streams,
        "checks": checks,
    }
