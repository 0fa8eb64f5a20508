"""Hisui: an image and video language whose compiler vectorises and threads by itself.

After Okuda, Takaoka and Tsumura, "Hisui: an Image and Video Processing Framework with
Auto-optimizer". The names in `__all__` are the public interface; the modules are private.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

import vsoc as _vsoc  # noqa: F401  (says what to do in a checkout without a build)

# isort: split
# The runtime loads now, and NumPy and the compiler when they are needed.
from hisui import _core  # noqa: F401

__all__ = ["compile", "load", "std"]

if _TYPE_CHECKING:
    from hisui import std
    from hisui.program import compile, load
else:

    def __getattr__(name: str) -> object:
        if name == "load_ipython_extension":  # for %load_ext hisui
            from hisui.editors.notebook import register

            return register
        if name not in __all__:
            raise AttributeError(f"module 'hisui' has no attribute {name!r}")
        if name == "std":
            import importlib

            return importlib.import_module("hisui.std")
        from hisui import program

        return getattr(program, name)

    def __dir__() -> list[str]:
        return list(__all__)
