"""The targets, by name. No other module tests a target's name."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from smil2freia.driver.target import Target


class Entry(NamedTuple):
    """What is known of a target without importing it, so that `--help` is quick."""

    folder: str
    class_name: str
    """The name of its class, in the folder's `target.py`."""
    summary: str
    options: tuple[str, ...] = ()
    """The options of the commands and of `jit` that only some targets take."""


TARGETS = {
    "fused": Entry("fused", "FusedTarget", "native kernels"),
    "freia": Entry("c", "FreiaTarget", "FREIA calls"),
    "cython": Entry("cython", "CythonTarget", "Python for Cython"),
    "opencl": Entry("gpu", "OpenClTarget", "OpenCL kernels"),
    "vsoc": Entry("chip", "ChipTarget", "the vision chip", ("config", "stats", "scene", "chip")),
}
DEFAULT_TARGET = "fused"
DEFAULT_EMIT_TARGET = "freia"


def target_class(name: str) -> type[Target[Any]]:
    entry = TARGETS[name]
    module = import_module(f"smil2freia.targets.{entry.folder}.target")
    found: type[Target[Any]] = getattr(module, entry.class_name)
    return found


def targets_taking(option: str) -> list[str]:
    return [name for name, entry in TARGETS.items() if option in entry.options]
