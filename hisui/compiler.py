"""The steps from a parsed function to a library. Loaded only when the cache has no answer."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import astuple
from typing import Any

from hisui.cpp.module import Emitted, emit
from hisui.front import syntax
from hisui.front.lower import Lowered, lower
from hisui.native import build_library
from hisui.options import ISAS
from hisui.passes import optimise
from hisui.signature import Port


def generate(lowered: Lowered, isa: str, symbol: str = "hisui_kernel") -> Emitted:
    return emit(optimise(lowered.function), ISAS[isa][0], symbol)


def compile_function(
    module: syntax.Module, function: syntax.Function, ports: Sequence[Port], isa: str
) -> dict[str, Any]:
    """All that a later process needs to call it, as JSON can hold it."""
    lowered = lower(module, function, ports)
    emitted = generate(lowered, isa)
    return {
        "library": build_library(emitted.source, isa),
        "outputs": lowered.outputs,
        "streams": lowered.streams,
        "checks": [(check.message, astuple(check.span)) for check in emitted.checks],
    }
