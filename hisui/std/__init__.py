"""Hisui's standard library. Its functions are attributes, as in `hisui.std.Gaussian(image, 1.5)`.

They are written in Hisui, in the files beside this one, and a program gets them by `import "std";`.
`dir(hisui.std)` lists them, and `help` describes each.
"""

from typing import TYPE_CHECKING as _TYPE_CHECKING

from hisui.front import library as _library

if _TYPE_CHECKING:
    from hisui.program import Function as _Function

__all__ = _library.public_names()


def __getattr__(name: str) -> "_Function":
    from hisui.errors import unknown_function

    if name not in __all__:
        raise unknown_function(name, __all__)
    from hisui.library_function import LibraryFunction

    function: _Function = globals().setdefault(name, LibraryFunction(name))
    return function


def __dir__() -> list[str]:
    return list(__all__)
