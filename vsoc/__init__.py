"""Program a vision chip in Python, and run it on a cycle-level simulator.

The names in `__all__` are the public interface; the modules behind them are private. They load at
first use, so that `vsoc.support` can be imported without the simulator.
"""

from importlib import import_module as _import_module
from importlib.util import find_spec as _find_spec
from typing import TYPE_CHECKING as _TYPE_CHECKING

if _find_spec("vsoc._core") is None:
    raise ImportError(
        f"vsoc was imported from {__path__[0]}, where its C++ core is not built.\n"
        "In a checkout, run `make` and then use .venv/bin/python, or run `pip install .` and then "
        "start Python from another folder."
    )

_import_module("vsoc.support.forks")  # its hooks must be there before anything else is imported

_HOMES = {
    "ChipConfig": "config",
    "ChipWarning": "debug.hazards",
    "Energy": "noise_and_energy",
    "Error": "support.diagnostics",
    "Noise": "noise_and_energy",
    "Parameter": "translate.storage",
    "Scene": "sim.playback",
    "Snapshot": "debug.snapshot",
    "VSoC": "chip",
    "adc": "library.adc",
    "apps": "apps",
    "assemble": "isa.program",
    "convert": "library.build",
    "convert_and_asm": "library.build",
    "filters": "library.filters",
    "iasm": "translate.front.inline",
    "matrix": "translate.namespaces",
    "pe": "translate.pe",
    "readout": "translate.namespaces",
    "simd": "translate.namespaces",
    "skeletons": "library.skeletons",
    "sweep": "sweeping",
}

__all__ = [
    "ChipConfig",
    "ChipWarning",
    "Energy",
    "Error",
    "Noise",
    "Parameter",
    "Scene",
    "Snapshot",
    "VSoC",
    "adc",
    "apps",
    "assemble",
    "convert",
    "convert_and_asm",
    "filters",
    "iasm",
    "matrix",
    "pe",
    "readout",
    "simd",
    "skeletons",
    "sweep",
]

if _TYPE_CHECKING:
    from vsoc import apps
    from vsoc.chip import VSoC
    from vsoc.config import ChipConfig
    from vsoc.debug.hazards import ChipWarning
    from vsoc.debug.snapshot import Snapshot
    from vsoc.isa.program import assemble
    from vsoc.library import adc, filters, skeletons
    from vsoc.library.build import convert, convert_and_asm
    from vsoc.noise_and_energy import Energy, Noise
    from vsoc.sim.playback import Scene
    from vsoc.support.diagnostics import Error
    from vsoc.sweeping import sweep
    from vsoc.translate.front.inline import iasm
    from vsoc.translate.namespaces import matrix, readout, simd
    from vsoc.translate.pe import pe
    from vsoc.translate.storage import Parameter
else:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'vsoc' has no attribute {name!r}")
        home = _import_module(f"vsoc.{_HOMES[name]}")
        globals()[name] = (
            home if name in ("adc", "apps", "filters", "skeletons") else getattr(home, name)
        )
        return globals()[name]

    def __dir__() -> list[str]:
        return list(__all__)
