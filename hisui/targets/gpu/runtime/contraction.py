"""Finds out whether a driver fuses a product into a sum, though the prelude forbids it.

The fused operation rounds once and not twice, so its bits differ from the CPU's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from hisui.ir.types import F32, F64, Type
from hisui.schedule.gpu.profile import Contraction, Profile
from hisui.targets.gpu.spelling import cl_type, prelude

# Compilers fuse within an expression or across statements, and a difference as well as a sum.
_PROBE = """
kernel void {name}(global {kind}* v) {{
  v[0] = {store}(v[0] * v[1]) + v[2];
  v[3] = -v[5] - {store}(v[3] * v[4]);
  const {kind} product = {store}(v[6] * v[7]);
  v[6] = product + v[8];
}}
"""


class Probed(Protocol):
    """What the probe needs of a device."""

    profile: Profile

    def build(self, source: str, names: Sequence[str]) -> dict[str, Any]: ...

    def allocate(self, size: int) -> Any: ...

    def write(self, buffer: Any, array: np.ndarray) -> None: ...

    def launch(self, kernel: Any, groups: int, items: int, arguments: Sequence[Any]) -> None: ...

    def read(self, array: np.ndarray, buffer: Any) -> None: ...


def contraction_of(device: Probed) -> Contraction:
    """Return when a device's driver fuses. Call it within the device's turn."""
    if not _fuses(device, is_stored=False):
        return Contraction.NEVER
    return Contraction.ALWAYS if _fuses(device, is_stored=True) else Contraction.UNLESS_STORED


def _fuses(device: Probed, is_stored: bool) -> bool:
    kinds = [F32, F64] if device.profile.has_doubles else [F32]
    values = [_operands(each) for each in kinds]
    names = list(map(cl_type, kinds))
    probes = (
        _PROBE.format(name=f"probe_{each}", kind=each, store=f"rounded_{each}" if is_stored else "")
        for each in names
    )
    kernels = device.build(prelude() + "".join(probes), [f"probe_{each}" for each in names])
    for kernel, own in zip(kernels.values(), values, strict=True):
        device.write(buffer := device.allocate(own.nbytes), own)
        device.launch(kernel, 1, 1, [buffer])
        device.read(own, buffer)
    return any(own[::3].any() for own in values)


def _operands(kind: Type) -> np.ndarray:
    """Return operands whose result is 0 unless fused, since rounding (1 + e)² drops e²."""
    e = 2.0 ** (-13 if kind is F32 else -28)
    return np.array([1 + e, 1 + e, -1 - 2 * e] * 3, kind.name)
