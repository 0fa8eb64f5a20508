"""The comment above a function describes it."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Mapping

from hisui.front.syntax import Function


def comments_of(functions: Iterable[Function], texts: Mapping[str, str]) -> dict[str, str]:
    """Return by name the comment that ends on the line before each header. `texts` are by file."""
    lines = {
        file: re.split(r"\r\n|\r|\n", text.removeprefix("\ufeff")) for file, text in texts.items()
    }
    found, taken = {}, set()
    for function in functions:
        file = function.span.file
        line = min([function.span.line, *(each.span.line for each in function.inputs)])
        found[function.name] = "" if (file, line) in taken else _above(lines[file], line - 1)
        taken.add((file, line))
    return found


def _above(lines: list[str], end: int) -> str:
    start = end
    if end and lines[end - 1].rstrip().endswith("*/"):
        start -= 1
        while start and "/*" not in lines[start]:
            start -= 1
        if not lines[start].lstrip().startswith("/*"):
            return ""
        text = "\n".join(lines[start:end]).strip()[2:-2].strip("*")
        first, _, rest = re.sub(r"(?m)^[ \t]*\*(?= |$)", "", text).partition("\n")
        return f"{first.strip()}\n{textwrap.dedent(rest)}".strip()
    while start and lines[start - 1].lstrip().startswith("//"):
        start -= 1
    return textwrap.dedent("\n".join(each.strip().lstrip("/") for each in lines[start:end])).strip()
