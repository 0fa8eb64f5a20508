"""The steps from a lowered function to a library. Loaded only when the cache has no answer."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hisui import _core
from hisui.driver.passes import optimise
from hisui.ir.lowered import Lowered
from hisui.ir.statements import Function
from hisui.options import ISAS, Options
from hisui.schedule.costs import Caches
from hisui.signature import Port, stored
from hisui.targets.cpu.emit import emit
from hisui.targets.cpu.native import build_library
from hisui.targets.cpu.printer import Emitted
from vsoc.support import cache


def optimised(lowered: Lowered, policy: str = "auto") -> Function:
    """The paper runs each block on its own."""
    machine = _core.topology()
    caches = Caches(machine["l1_bytes"], machine["l2_bytes"])
    return optimise(lowered.function, caches, fuse=policy != "paper")


def generate(
    lowered: Lowered, isa: str, symbol: str = "hisui_kernel", policy: str = "auto"
) -> Emitted:
    return emit(optimised(lowered, policy), ISAS[isa][0], symbol)


def compile_function(lowered: Lowered, options: Options) -> tuple[Path, dict[str, Any]]:
    """The library, and all that a later process needs to call it, as JSON can hold it."""
    emitted = generate(lowered, options.isa, policy=options.policy)
    return compile_emitted(emitted, options.isa, lowered.outputs, lowered.streams)


def compile_emitted(
    emitted: Emitted, isa: str, outputs: Sequence[Port | None], streams: Sequence[tuple[int, Port]]
) -> tuple[Path, dict[str, Any]]:
    library = build_library(emitted.source, isa)
    checks = [(message, stored(span)) for message, span in emitted.checks]
    return library, {
        "library": cache.name_of(library),
        "outputs": outputs,
        "streams": streams,
        "checks": checks,
    }
