"""Where libfreia is installed, and how a C compiler finds it."""

from __future__ import annotations

from pathlib import Path

from smil2freia import _core


def prefix() -> Path:
    """The folder that holds include/ and lib/. An editable install has it beside the extension."""
    return Path(_core.__file__).parents[1] / "vsoc"


def link_flags() -> list[str]:
    library = prefix() / "lib"
    return [f"-I{prefix() / 'include'}", f"-L{library}", f"-Wl,-rpath,{library}", "-lfreia", "-lm"]
