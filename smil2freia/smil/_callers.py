"""Finds out whether a script looks at the status of the call that it is making.

SMIL returns a code where Python would raise, and most scripts ignore it. The compiler finds those
calls in the source. Here there may be no source, so the caller's bytecode tells.
"""

from __future__ import annotations

import dis
import sys
from pathlib import Path
from types import CodeType, FrameType

_PACKAGE = Path(__file__).parents[1]
_COMPREHENSION_END = ("LIST_APPEND", "JUMP_BACKWARD", "END_FOR", "POP_ITER", "SWAP")


def is_result_ignored() -> bool:
    """Tell whether the running call's result is dropped, or given a name that nothing reads."""
    frame: FrameType | None = sys._getframe()
    while frame and _PACKAGE in Path(frame.f_code.co_filename).parents:
        frame = frame.f_back
    while frame:
        use = _next_instruction(frame)
        if use.opname == "RETURN_VALUE":  # then it is for the function's caller to look
            frame = frame.f_back
        elif use.opname.startswith("STORE_FAST") or (
            use.opname == "STORE_NAME" and _is_whole_script(frame)
        ):
            return not _reads(frame.f_code, _names(use)[0])
        else:
            return use.opname == "POP_TOP"
    return False


def _next_instruction(frame: FrameType) -> dis.Instruction:
    """Return the instruction that takes the call's result, or the list that collects it."""
    start, last, is_collected = frame.f_lasti + 1, "", False
    for instruction in dis.get_instructions(frame.f_code):
        name = instruction.opname
        if instruction.offset < start or name in ("EXTENDED_ARG", "NOP"):
            continue
        is_collected |= name == "LIST_APPEND"
        if name == "JUMP_FORWARD":
            start = instruction.argval
        elif not (is_collected and _ends_comprehension(name, last)):
            break
        last = name
    return instruction


def _ends_comprehension(name: str, last: str) -> bool:
    """From CPython 3.12 on it is inlined, and drops its iterator and restores its variables."""
    drops_iterator = sys.version_info[:2] == (3, 13) and (last, name) == ("END_FOR", "POP_TOP")
    restores = name == "STORE_FAST" and last in ("SWAP", "STORE_FAST")
    return name in _COMPREHENSION_END or drops_iterator or restores


def _is_whole_script(frame: FrameType) -> bool:
    """The names of a module or of a notebook's cell may be read by other code."""
    names = frame.f_globals
    is_main = names.get("__name__") == "__main__" and frame.f_code.co_name == "<module>"
    return is_main and names.get("__file__") == frame.f_code.co_filename


def _names(instruction: dis.Instruction) -> tuple[object, ...]:
    """From CPython 3.13 on, one instruction can load or store two variables."""
    value = instruction.argval
    return value if isinstance(value, tuple) else (value,)


def _reads(code: CodeType, name: object) -> bool:
    for instruction in dis.get_instructions(code):
        if isinstance(instruction.argval, CodeType):
            if _reads(instruction.argval, name):
                return True
        elif "LOAD" in instruction.opname and name in _names(instruction):
            return True
    return False
