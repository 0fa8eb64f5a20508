"""Prints the stub of `smil2freia.smil`, whose functions are made from the operators' records."""

import inspect
from collections import defaultdict
from collections.abc import Iterator

from smil2freia import smil
from smil2freia.ops.forms import OPERATORS, REQUIRED, Form, Role

HEAD = """\
# Written by docs/stubs.py: change the records in smil2freia/ops/, and run `make docs`.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"
import gc as gc
import os as os
import sys as sys
import time as time
from collections.abc import Mapping, Sequence
from typing import Any, SupportsFloat, SupportsIndex, overload

import numpy as np

from smil2freia.ops.blobs import Blobs"""

TYPES = {
    Role.INPUT: "Image",
    Role.OUTPUT: "Image",
    Role.CANVAS: "Image",
    Role.HANDLE: "Image",
    Role.VALUE: "SupportsIndex",
    Role.OPERAND: "Image | SupportsIndex",
    Role.INT: "SupportsIndex",
    Role.COUNT: "SupportsIndex",
    Role.FLOAT: "SupportsFloat",
    Role.BOOL: "bool | np.bool_",
    Role.STR: "str",
    Role.FILE_NAME: "str | os.PathLike[str]",
    Role.ELEMENT: "StrElt",
    Role.ELEMENT_OR_SIZE: "StrElt | SupportsIndex",
    Role.PAIRS: "CompStrElt | CompStrEltList | Sequence[CompStrElt]",
    Role.WEIGHTS: "Sequence[SupportsFloat] | np.ndarray[Any, Any]",
}
OBJECTS = {"Mapping": "Mapping[Any, Any]"}  # the others go by their class's name


def signature(name: str, form: Form) -> str:
    parameters = []
    for each in form.parameters:
        taken = each.kind.accepts.__name__
        kind = TYPES.get(each.kind.role) or OBJECTS.get(taken, taken)
        parameters.append(f"{each.name}: {kind}" + ("" if each.default is REQUIRED else " = ..."))
    result = form.body.__annotations__["return"]
    if result in ("Pixels", "Status", "None"):
        result = "int" if form.returns_status else "Image"
    return f"def {name}({', '.join(parameters)}, /) -> {result}: ..."


def lines() -> Iterator[str]:
    yield HEAD
    provided = [name for name in smil.__all__ if name in vars(smil)]
    imported = defaultdict(list)
    for name in provided:
        thing = getattr(smil, name)
        if isinstance(thing, int):
            imported["ops.status"].append(name)
        elif name.startswith("Image"):
            imported["smil._image"].append(name)
        elif name not in OPERATORS and not inspect.ismodule(thing):
            imported["smil._elements"].append(name)
    for module, names in sorted(imported.items()):
        yield from (f"from smil2freia.{module} import {name} as {name}" for name in names)
    yield "\n__all__ = ["
    yield from (f'    "{name}",' for name in provided)
    yield "]\n"
    for name in filter(OPERATORS.__contains__, provided):
        forms = OPERATORS[name].forms
        for form in forms:
            if len(forms) > 1:
                yield "@overload"
            yield signature(name, form)


if __name__ == "__main__":
    print(*lines(), sep="\n")
