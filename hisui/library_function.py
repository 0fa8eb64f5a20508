"""A function of the standard library, as Python sees it."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

from hisui.driver.definition import Settings, define
from hisui.front import library
from hisui.program import Function
from vsoc.support.diagnostics import Error, Span


class LibraryFunction(Function):
    """It has its comment as its docstring, and reports errors at its caller's line."""

    def __init__(self, name: str) -> None:
        entry = library.entries(library.read())[name]
        source = f'import "{library.NAME}";{entry.source}'
        super().__init__(define(source, entry.file, Settings())[name])
        self._name = name
        self.__doc__ = f"{entry.comment}\n\n{entry.header}"

    def __call__(self, /, *arguments: Any, **named: Any) -> Any:
        try:
            return super().__call__(*arguments, **named)
        except Error as error:
            caller = sys._getframe(1)
            site = Span(caller.f_code.co_filename, caller.f_lineno)
            moved = [replace(each, span=site) for each in error.diagnostics]
            raise type(error)(moved) from None

    def __reduce__(self) -> tuple[Any, ...]:
        return LibraryFunction, (self._name,)
