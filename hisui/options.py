"""The options say how a program is compiled and run."""

from __future__ import annotations

import numbers
import os
from typing import NamedTuple

from hisui import _core
from hisui.errors import ArgumentError

ISAS = {
    "scalar": (8, ()),
    "sse2": (16, ()),
    "avx2": (32, ("-mavx2",)),
    "avx512": (64, ("-mavx512f", "-mavx512bw")),
    "neon": (16, ()),
    "_avx512bw": (64, ("-mavx512f", "-mavx512bw")),  # for tests: never with VBMI
    # For tests: the wider code through the compiler's generic lowering, on any CPU.
    "_generic32": (32, ("-Wno-psabi",)),
    "_generic64": (64, ("-Wno-psabi",)),
}
"""The bytes of a vector, and the compiler's flags."""


class Options(NamedTuple):
    """Checked options, which every target takes."""

    threads: int | None
    isa: str
    pin: bool | None
    policy: str

    def native(self) -> tuple[int, int, bool]:
        """Return what the extension takes: threads or 0, pin or -1, and the paper's policy."""
        return self.threads or 0, -1 if self.pin is None else self.pin, self.policy == "paper"


def check_choice(name: str, value: object, allowed: tuple[object, ...]) -> None:
    if value not in allowed:
        raise ArgumentError(f"{name} must be one of {', '.join(map(repr, allowed))}, not {value!r}")


def checked(threads: object, isa: object, pin: object, policy: object) -> Options:
    """Check a user's options, and choose the instruction set if none is given."""
    if threads is not None and not (isinstance(threads, numbers.Integral) and int(threads) > 0):
        raise ArgumentError(f"threads must be a positive integer, not {threads!r}")
    check_choice("pin", pin, (None, False, True))
    check_choice("policy", policy, ("auto", "paper"))
    chosen, available = isa or _core.selected_isa(), _core.available_isas()
    for_tests = ["_generic32", "_generic64"]
    if "avx512" in available:
        for_tests.append("_avx512bw")
    if chosen not in (*available, *for_tests):
        given = f"isa={isa!r}" if isa else f"VSOC_ISA={os.environ['VSOC_ISA']}"
        hint = f"use one of {', '.join(available)}"
        raise ArgumentError(f"{given} is not an instruction set of this CPU", hint=hint)
    count = min(int(threads), 1 << 20) if isinstance(threads, numbers.Integral) else None
    pinned = None if pin is None else bool(pin)
    return Options(count, str(chosen), pinned, str(policy))
