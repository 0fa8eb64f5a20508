"""Print hisui-std.md, with its tables of functions made anew from the library's comments."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from hisui.front import library

PAGE = Path(__file__).with_name("hisui-std.md")
MARK = "<!-- Written by hisui_std.py: change the comments in hisui/std/, and run `make docs`. -->\n"


def row(name: str, entry: library.Entry) -> str:
    inputs, outputs = entry.header.split(f" > {name} > ")
    call = f"{name}({inputs.replace('(image)', '')})"
    if "," in outputs:
        names = re.sub(r"\(\w+\)", "", outputs)
        call += f" -> {names}"
    meaning = re.sub(r"[|*[]", r"\\\g<0>", " ".join(entry.comment.split()))
    return f"| `{call}` | {meaning} |"


def tables() -> Iterator[str]:
    entries = library.entries(library.read())
    for path in sorted(library.FOLDER.glob("*.hsi")):
        names = [name for name in library.public_names() if entries[name].file == str(path)]
        if names:
            heading = path.read_text("utf-8").partition("\nimport")[0].replace("//", "")
            title, _, rest = " ".join(heading.split()).partition(".")
            yield f"\n### {title}\n\n[{path.name}](../hisui/std/{path.name}).{rest}"
            yield "\n| Function | Result |\n|---|---|"
            yield from (row(name, entries[name]) for name in names)


if __name__ == "__main__":
    print(PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(tables()))
