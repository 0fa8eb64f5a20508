"""The `%%hisui` cell magic of IPython and Jupyter, which `%load_ext hisui` adds."""

from __future__ import annotations

import shlex
from typing import Any

from hisui.driver.definition import Settings, define
from hisui.errors import CELL, ArgumentError
from hisui.program import Function
from vsoc.support.diagnostics import Span, did_you_mean

_WORDS = {"True": True, "False": False, "None": None}


def register(shell: Any) -> None:
    """Add the magic to an IPython shell."""

    def hisui(line: str, cell: str) -> None:
        """Define the Hisui functions of this cell, as Python functions of the same names.

        The first line takes the options of `hisui.compile`, as in `%%hisui order=bgr threads=2`.
        """
        span = Span(CELL, 1, text=f"%%hisui {line}")
        try:
            # The magic is the cell's first line.
            definitions = define(f"\n{cell}", CELL, _settings(line))
        except ArgumentError as error:
            (found,) = error.diagnostics
            raise ArgumentError(found.message, found.span or span, hint=found.hint) from None
        shell.push({name: Function(each) for name, each in definitions.items()})

    shell.register_magic_function(hisui, "cell")


def _settings(line: str) -> Settings:
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        raise ArgumentError("a quotation mark is never closed") from None
    options: dict[str, Any] = {}
    for word in words:
        name, is_given, value = word.removesuffix(",").partition("=")
        if name not in Settings._fields or not is_given:
            hint = None if name in Settings._fields else did_you_mean(name, Settings._fields)
            hint = hint or f"write NAME=VALUE, for any of {', '.join(Settings._fields)}"
            raise ArgumentError(f"'{word}' is no option", hint=hint)
        options[name] = int(value) if value.isdecimal() else _WORDS.get(value, value)
    return Settings(**options)
