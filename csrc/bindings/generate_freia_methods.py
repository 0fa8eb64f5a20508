"""Completes the Cython wrapper with a method for each operator, from FREIA's headers.

Usage: generate_freia_methods.py WRAPPER.pyx OUTPUT.pyx HEADER...
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

_PROTOTYPE = re.compile(
    r"(FREIA_API freia_status|FREIA_API void|SMIL_RECIPE) "
    r"((?:freia_(?:aipo|cipo|ecipo|common_draw)|smil)_\w+)\(([^)]*)\)"
)
# How a Python sequence becomes what a parameter points to.
_HOLDERS = {
    "kernel": ("vector[int32_t]", "_entries(kernel, 9)", "held.data()"),
    "weights": ("vector[int32_t]", "_entries(weights, <size_t>width * height)", "held.data()"),
    "reals": ("vector[double]", "reals[:count]", "held.data()"),
    "shape": ("_Shape", "_Shape(*shape)", "&held.shape"),
}

# A Python integer has room for the whole sum, so these methods call the function that gives it.
_EXACT_SUMS = {
    "freia_aipo_global_vol": "freia_aipo_global_vol64",
    "freia_aipo_global_sad": "freia_aipo_global_sad64",
    "freia_cipo_global_sad": "freia_aipo_global_sad64",
}


class Parameter(NamedTuple):
    type: str
    name: str

    @property
    def is_image(self) -> bool:
        return "freia_data2d" in self.type

    @property
    def is_result(self) -> bool:
        return self.type in ("int32_t*", "uint32_t*", "long long*", "double*")


class Operator(NamedTuple):
    has_status: bool
    name: str
    parameters: list[Parameter]

    def declaration(self) -> str:
        types = ", ".join(each.type for each in self.parameters)
        # As a C expression, a call without a status is followed by one.
        called = _EXACT_SUMS.get(self.name, self.name)
        expression = called if self.has_status else f"VOID_CALL({called})"
        return f'    int32_t {self.name} "{expression}"({types})'

    def method(self) -> Iterator[str]:
        first, *others = self.name.removeprefix("freia_").removeprefix("common_").split("_")
        title = first + "".join(word[0].upper() + word[1:] for word in others)
        if first == "smil":  # for compiled scripts
            title = f"_{title}"
        subject = self._subject()
        signature, setup, arguments = ["self"], [], []
        for each in self.parameters:
            if each == subject:
                arguments.append("self.data")
            elif each.is_image:
                signature.append(f"Data2D {each.name} not None")
                arguments.append(f"{each.name}.data")
            elif each.is_result:
                setup.append(f"cdef {each.type[:-1]} {each.name} = 0")
                arguments.append(f"&{each.name}")
            elif each.name in _HOLDERS:
                kind, value, pointer = _HOLDERS[each.name]
                signature.append(each.name)
                setup.append(f"cdef {kind} held = {value}")
                arguments.append(pointer)
            else:
                signature.append(f"{each.type} {each.name}")
                arguments.append(each.name)
        results = ", ".join(each.name for each in self.parameters if each.is_result)
        yield f"def {title}({', '.join(signature)}):"
        yield f'    """{self.name}, with this image as `{subject.name}`."""'
        yield from (f"    {line}" for line in setup)
        yield f"    status = WITHOUT_GIL({self.name}({', '.join(arguments)}))"
        if self.has_status:
            yield f"    return _measured(status, ({results}))" if results else "    return status"
        yield ""

    def _subject(self) -> Parameter:
        """The first source, or else the destination."""
        images = [each for each in self.parameters if each.is_image]
        return next((each for each in images if not each.name.startswith("out")), images[0])


def operators(headers: Iterable[Path]) -> Iterator[Operator]:
    text = " ".join(path.read_text("utf-8") for path in headers)
    text = re.sub(r"\s*\*\s*", "* ", " ".join(text.split()))
    for result, name, parameters in _PROTOTYPE.findall(text):
        if name in _EXACT_SUMS:
            parameters = re.sub(r"u?int32_t\*", "long long*", parameters)
        if "freia_dataio" not in parameters and name not in _EXACT_SUMS.values():
            pairs = (each.strip().rsplit(" ", 1) for each in parameters.split(","))
            typed = [Parameter(kind.replace("bool", "cbool"), word) for kind, word in pairs]
            yield Operator(not result.endswith("void"), name, typed)


def main(wrapper: Path, output: Path, *headers: Path) -> None:
    found = list(operators(headers))
    declarations = [
        'cdef extern from "smil-recipes.h":',
        '    "#define VOID_CALL(name) [](auto... arguments) { return name(arguments...), 0; }"',
        *(each.declaration() for each in found),
    ]
    methods = [f"    {line}" for each in found for line in each.method()]
    output.write_text("\n".join([wrapper.read_text("utf-8"), *methods, *declarations, ""]), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
