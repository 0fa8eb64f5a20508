"""This module finds the chip program in a script, and prints it with the Python lines beside it."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any, NoReturn

from vsoc.chip import VSoC
from vsoc.cli.scripts import as_script
from vsoc.config import ChipConfig
from vsoc.library import adc, build
from vsoc.library.base_skeleton import created
from vsoc.library.skeletons import SimpleImgRead
from vsoc.support.diagnostics import Error, Span, did_you_mean, traceback_spans
from vsoc.support.files import MAX_TEXT_BYTES, read_bytes
from vsoc.support.main_module import main_module
from vsoc.translate import ir
from vsoc.translate.analysis import Analysis
from vsoc.translate.back.render import comment
from vsoc.translate.context import MatrixInfo
from vsoc.translate.convert import require_assigned
from vsoc.translate.entries import Entry, entry_of

_ORIGIN = re.compile(r"""  \.loc ('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"), (\d+)(?:  ; (.*))?""")
_COLUMN = 34


class _Reached(BaseException):
    """This ends a script where it translates. It is no Exception, so the script lets it pass."""

    def __init__(self, source: build.Source, config: ChipConfig, optimize: bool) -> None:
        self.source, self.config, self.optimize = source, config, optimize


def listing(file: Path, arguments: Sequence[str], names: Sequence[str], *, optimize: bool) -> str:
    """Run a script until it translates, and return its program, or the named functions, as text."""
    with as_script(file, arguments), main_module(str(file)) as scope, redirect_stdout(sys.stderr):
        if names:  # only its definitions are wanted
            scope["__name__"] = file.stem
        earlier = created.last
        reached = _run(file, scope)
        sources: list[build.Source]
        if names:
            sources = _programs([_named(name, scope, file) for name in names])
        elif reached:
            sources = [reached.source]
        elif created.last is not earlier:
            sources = [created.last]
        else:
            sources = _programs(_uncalled(scope, file))
        config = reached.config if reached else None
        optimize &= reached is None or reached.optimize
        return "\n".join(
            beside(build.convert(a, config=config, optimize=optimize)) for a in sources
        )


def beside(text: str) -> str:
    """Turn each `.loc` into a comment on the line after it. The result is still assembler."""
    lines, note = [], ""
    for line in text.split("\n"):
        if origin := _ORIGIN.fullmatch(line):
            name = Path(ast.literal_eval(origin[1])).name
            note = comment(f"{name}:{origin[2]}  {origin[3] or ''}")
        else:
            lines.append(f"{line:{_COLUMN - 1}} {note}" if note else line)
            note = ""
    return "\n".join(lines)


def _run(file: Path, scope: dict[str, Any]) -> _Reached | None:
    """Run a script, and return what it was about to translate, or None if it ends first."""

    def stop(source: build.Source, config: ChipConfig, optimize: bool) -> NoReturn:
        raise _Reached(source, config, optimize)

    try:
        code = compile(read_bytes(file, MAX_TEXT_BYTES), str(file), "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        line, column = (getattr(error, part, None) or 0 for part in ("lineno", "offset"))
        span = Span(str(file), max(line, 1), max(column, 0))
        raise Error(f"this is not Python: {getattr(error, 'msg', error)}", span) from None
    except (RecursionError, MemoryError):
        raise Error(f"cannot parse '{file}': it is nested too deeply") from None
    token = build.observer.set(stop)
    try:
        exec(code, scope)
    except _Reached as reached:
        return reached
    except (Exception, SystemExit) as error:
        if isinstance(error, Error) and error.diagnostics[0].span:
            raise
        if not isinstance(error, SystemExit) or error.code:
            own = [each for each in traceback_spans(error.__traceback__) if each.file == str(file)]
            problem = f"the script ended with {type(error).__name__}: {error}"
            hint = "give its arguments after its name, or choose a function with -f"
            raise Error(problem, own[-1] if own else None, hint=hint) from None
    finally:
        build.observer.reset(token)
    return None


def _assigned(scope: dict[str, Any]) -> dict[str, Entry]:
    entries = {name: entry_of(value) for name, value in scope.items()}
    return {name: entry for name, entry in entries.items() if entry and not entry.is_macro}


def _named(name: str, scope: dict[str, Any], file: Path) -> Entry:
    if name not in scope:
        known = _assigned(scope)
        raise Error(
            f"'{file}' defines no '{name}' at its top level, before it first translates",
            hint=did_you_mean(name, known)
            or f"it has {', '.join(known) or 'no assigned function'}",
        )
    return require_assigned(scope[name])


def _uncalled(scope: dict[str, Any], file: Path) -> list[Entry]:
    """Return the assigned functions that no other one names."""
    entries = {n: a for n, a in _assigned(scope).items() if a.function.__globals__ is scope}
    if not entries:
        raise Error(
            f"'{file}' has nothing to translate",
            hint="it needs a skeleton, or a function under @simd.assign() or its like",
        )
    named = {n for own, a in entries.items() for n in a.function.__code__.co_names if n != own}
    return [entry for name, entry in entries.items() if name not in named] or [*entries.values()]


def _programs(entries: Sequence[Entry]) -> list[build.Source]:
    """Group entries into programs: one for all, if they can run side by side.

    Code that needs rows goes into the slot PROC of a skeleton.
    """
    plain = [entry for entry in entries if not _needs_rows(entry)]
    functions: list[Callable[..., Any]] = [entry.callable for entry in plain]
    is_one = len({entry.asip for entry in plain}) == len(plain) > 0
    programs: list[build.Source] = [functions] if is_one else [*functions]
    for entry in (each for each in entries if each not in plain):
        skeleton = SimpleImgRead(VSoC())
        skeleton.reg_slot("ADC", adc.sar)
        skeleton.reg_slot("PROC", entry.callable)
        programs.append(skeleton)
    return programs


def _needs_rows(entry: Entry) -> bool:
    """Return whether an entry refers to rows without having a loop over them."""
    analysis = Analysis(MatrixInfo(ChipConfig().rows))
    functions = [analysis.built(each) for each in analysis.reached([entry])]
    has_loop = any(
        block.exit.kind == "rows" for each in functions for block in each.blocks.values()
    )
    return not has_loop and any(any(a.operations("y", "y?", *ir.VERTICAL)) for a in functions)
