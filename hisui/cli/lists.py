"""For the command, a list is files: a folder or a pattern to read, and a name with {} to write."""

from __future__ import annotations

from collections.abc import Sequence

import typer

from hisui.cli.files import read_inputs, run_on_files, value_of
from hisui.driver.definition import Definition
from hisui.driver.lists import Itemised, itemise
from hisui.signature import LISTS, NUMBER_TYPES
from vsoc.support.sequences import sequence_files


def with_item_files(definition: Definition, texts: Sequence[str]) -> tuple[Itemised, list[str]]:
    """Return the function with an input for each file of its lists, and the text of each input."""
    if len(texts) > len(definition.inputs):
        problem = "a function with lists runs once; give a list as a folder, or a pattern in quotes"
        raise typer.BadParameter(problem, param_hint="INPUT")
    grouped = [
        [str(each) for each in sequence_files(text) or ()] or [text]
        if parameter.type in LISTS
        else text
        for parameter, text in zip(definition.inputs, texts, strict=True)
    ]
    return itemise(definition, grouped)


def run_with_lists(definition: Definition, texts: Sequence[str], paths: Sequence[str]) -> None:
    """Run a function once, and write each item of a list to a file with its index."""
    function, texts = with_item_files(definition, texts)
    arguments = read_inputs(function, texts)
    function = function.with_results(function.prepare(list(map(value_of, arguments)))[0])
    writable = [each for each in definition.outputs if each.type not in (*NUMBER_TYPES, "pixel")]
    item_paths, lists = list[str](), iter(function.results or ())
    for index, output in enumerate(writable):
        path = paths[index : index + 1]
        if output.type not in LISTS:
            item_paths += path
        elif path and "{}" in path[0]:
            item_paths += (path[0].replace("{}", str(at)) for at in range(len(next(lists))))
        else:
            problem = f"'{output.name}' is a list, so give a name with {{}} for the index"
            raise typer.BadParameter(f"{problem}, as in level{{}}.png", param_hint="-o")
    run_on_files(function, texts, [*item_paths, *paths[len(writable) :]], arguments)
