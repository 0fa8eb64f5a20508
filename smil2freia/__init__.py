"""SMIL's and FREIA's morphology on one fast engine, and a compiler from the one to the other.

After Guillou, Pin, Coelho and Irigoin, "A Dynamic to Static DSL Compiler for Image Processing
Applications". `jit` and the modules `smil` and `freia` are public; the other modules are private.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

import vsoc as _vsoc  # noqa: F401  (says what to do in a checkout without a build)

__all__ = ["jit"]

if _TYPE_CHECKING:
    from smil2freia.jitting import jit
else:

    def __getattr__(name: str) -> object:
        if name not in ("jit", "smil", "freia"):
            raise AttributeError(f"module 'smil2freia' has no attribute {name!r}")
        import importlib

        module = importlib.import_module(f"smil2freia.{'jitting' if name == 'jit' else name}")
        return getattr(module, "jit") if name == "jit" else module  # noqa: B009

    def __dir__() -> list[str]:
        return ["freia", "jit", "smil"]
