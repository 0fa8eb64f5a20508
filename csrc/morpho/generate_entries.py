"""Writes the glue around each SMIL_ENTRY of the engine, which entry.h describes.

Usage: generate_entries.py OUTPUT_FOLDER SOURCE.cpp...

Every entry is bound for Python. One whose types all have a form in C is also smil_engine_NAME
there, and the Cython wrapper makes its methods from that header.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

_DEFINITION = re.compile(r"^SMIL_ENTRY\s+([^(]+?)\s+(\w+)\(([^)]*)\)\s*\{", re.MULTILINE)
_NAMESPACE = "vsoc::morpho::entries"

_IN_C = {
    "const View&": ("const freia_data2d* {}", "area_of({})"),
    "const Volume&": ("const freia_data2d* {}", "area_of({})"),
    "const Element&": ("const smil_shape* shape, long long size", "element_from(shape, size)"),
    "const Offsets&": ("const smil_shape* shape", "element_from(shape, 1)"),
    "const std::vector<double>&": (
        "const double* reals, long long count",
        "reals_from(reals, count)",
    ),
    "bool": ("bool {}", "{}"),
    "int": ("long long {}", "int_from({})"),
    "int64_t": ("long long {}", "{}"),
    "double": ("double {}", "{}"),
}
"""For each type, its parameters in C, and how csrc/freia/smil.cpp makes the value of them."""
_RESULTS_IN_C = {"int": "long long", "int64_t": "long long", "double": "double"}


class Parameter(NamedTuple):
    type: str
    name: str

    def in_c(self) -> str:
        text = _IN_C[self.type][0].format(self.name)
        return text.removeprefix("const ") if self.name.partition("_")[0] == "out" else text


class Entry(NamedTuple):
    result: str
    name: str
    parameters: list[Parameter]

    @property
    def signature(self) -> str:
        return ", ".join(map(" ".join, self.parameters))

    @property
    def is_measure(self) -> bool:
        """Whether it has no output image. C drops the result of any other entry."""
        return self.parameters[0].name != "out"

    @property
    def exists_in_c(self) -> bool:
        takes_result = self.result in _RESULTS_IN_C or not self.is_measure
        return takes_result and all(each.type in _IN_C for each in self.parameters)

    def binding(self) -> str:
        checks = (
            f"require_flat({name}); " for kind, name in self.parameters if kind == "const View&"
        )
        arguments = ", ".join(each.name for each in self.parameters)
        body = f"{''.join(checks)}return {_NAMESPACE}::{self.name}({arguments});"
        return f'bind("{self.name}", []({self.signature}) {{ {body} }});'

    def c_prototype(self) -> str:
        parts = [each.in_c() for each in self.parameters]
        if self.is_measure:
            parts.append(f"{_RESULTS_IN_C[self.result]}* result")
        return f"freia_status smil_engine_{self.name}({', '.join(parts)})"

    def c_definition(self) -> str:
        arguments = ", ".join(_IN_C[kind][1].format(name) for kind, name in self.parameters)
        call = f"{_NAMESPACE}::{self.name}({arguments})"
        if self.is_measure:
            call = f'required(result, "the result") = {call}'
        return f"{self.c_prototype()} {{ FREIA_GUARDED({call}); }}"


def entries_in(source: Path) -> Iterator[Entry]:
    text = source.read_text("utf-8")
    found = _DEFINITION.findall(text)
    if len(found) != len(re.findall(r"^\s*SMIL_ENTRY\b", text, re.MULTILINE)):
        sys.exit(f"{source}: an entry must be written `SMIL_ENTRY type name(type name, ...) {{`")
    for result, name, parameters in found:
        # A comma between angle brackets belongs to a type.
        words = (each.split() for each in re.split(r",(?![^<]*>)", parameters))
        yield Entry(result, name, [Parameter(" ".join(kind), word) for *kind, word in words])


def _write(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    notice = "/* Generated from the engine's entries by generate_entries.py. */"
    text = "\n".join([notice, *lines, ""])
    if not path.exists() or path.read_text("utf-8") != text:  # else Cython's module is built anew
        path.write_text(text, "utf-8")


def main(folder: Path, *sources: Path) -> None:
    entries = [entry for source in sorted(sources) for entry in entries_in(source)]
    in_c = [each for each in entries if each.exists_in_c]
    declarations = (f"SMIL_ENTRY {each.result} {each.name}({each.signature});" for each in entries)
    _write(
        folder / "morpho/entries.h",
        ['#include "morpho/entry.h"', f"namespace {_NAMESPACE} {{", *declarations, "}"],
    )
    _write(folder / "bindings/entries.inc", (each.binding() for each in entries))
    _write(folder / "freia/entries.inc", (each.c_definition() for each in in_c))
    _write(
        folder / "freia/include/smil-entries.h",
        (f"FREIA_API {each.c_prototype()};" for each in in_c),
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
