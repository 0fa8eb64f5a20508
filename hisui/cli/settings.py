"""Inputs that `--set NAME=VALUE` gives, or that keep their defaults, join the command's others."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import typer

from hisui.signature import RASTERS, Parameter, Signature
from vsoc.support.diagnostics import did_you_mean
from vsoc.support.images import is_image_name


def named_inputs(signature: Signature, settings: Sequence[str]) -> dict[str, str]:
    """Return the texts of `--set`, by the names of their inputs."""
    names, found = [each.name for each in signature.inputs], dict[str, str]()
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            problem = f"'{setting}' is not of the form NAME=VALUE"
        elif name not in names:
            hint = did_you_mean(name, names) or f"it has {', '.join(names) or 'none'}"
            problem = f"{signature.name} has no input '{name}'; {hint}"
        elif name in found:
            problem = f"'{name}' is given twice"
        else:
            found[name] = text
            continue
        raise typer.BadParameter(problem, param_hint="--set")
    return found


def all_inputs(signature: Signature, texts: Sequence[str], named: Mapping[str, str]) -> list[str]:
    """Return a text for each input, in order. The only image input may have several, in a batch."""
    if unknown := [each for each in texts if each.startswith("--")]:
        raise typer.BadParameter(f"there is no option {unknown[0]}")
    rest = [each for each in signature.inputs if each.name not in named]
    required = sum(each.default is None for each in rest)
    pictured = [each.type for each in rest if each.type in (*RASTERS, "stream")]
    takes_many = len(pictured) == 1 and pictured[0] in RASTERS
    count = min(len(texts), len(rest))
    while takes_many and count > required:
        if not _is_another_image(rest[required], texts[len(texts) - count + required]):
            break
        count -= 1
    if len(texts) < required or (len(texts) > count and not takes_many):
        names = " ".join(it.name if it.default is None else f"[{it.name}]" for it in rest)
        counts = f"{required} to {len(rest)}" if required < len(rest) else required
        problem = f"{signature.name} takes {counts} input(s): {names}"
        raise typer.BadParameter(problem, param_hint="INPUT")
    given, found = list(texts), []
    for each in signature.inputs:
        if each.name in named:
            found.append(named[each.name])
        elif each not in rest[:count]:
            found.append(repr(each.default))
        else:
            own = 1 + len(texts) - count if each.type in RASTERS else 1
            found, given = found + given[:own], given[own:]
    return found


def _is_another_image(optional: Parameter, text: str) -> bool:
    """Tell whether the text in the place of an optional input is one more file of a batch."""
    return is_image_name(text) and not (optional.type == "array" and text.lower().endswith(".npy"))
