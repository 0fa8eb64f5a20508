"""The control flow of a linked program gives its basic blocks and its unreachable code."""

from __future__ import annotations

from collections.abc import Mapping

from vsoc.asm.link.image import Image, Placed
from vsoc.support.diagnostics import Diagnostic


def basic_blocks(images: Mapping[str, Image], name: str) -> list[list[Placed]]:
    """Return the runs that control enters only at the top, split at sections and attributes."""
    image = images[name]
    leaders = {address for _, address in image.labels}
    for each in image.placed:
        leaders.update(each.flow.targets, each.flow.calls)
        if each.flow.targets or not each.flow.falls_through:
            leaders.add(each.end)
    blocks: list[list[Placed]] = []
    for each in image.placed:
        last = blocks[-1][-1] if blocks else None
        if last is None or each.address in leaders or not _alike(last, each):
            blocks.append([])
        blocks[-1].append(each)
    return blocks


def _alike(first: Placed, second: Placed) -> bool:
    kinds = [(each.section, each.is_data, each.attributes) for each in (first, second)]
    return first.end == second.address and kinds[0] == kinds[1]


def reachable(images: Mapping[str, Image]) -> set[tuple[str, int]]:
    """Return the namespaces and addresses that a start leads to.

    An address that is used as a value may be jumped to later, also by another processor.
    """
    at = {(name, each.address): each for name, image in images.items() for each in image.placed}
    todo = [(name, start) for name, image in images.items() for start in image.starts]
    for key, each in at.items():
        if each.is_data:
            todo += each.flow.mentions
        if any(attribute.name == "entry" for attribute in each.attributes):
            todo.append(key)
    reached = set()
    while todo:
        key = todo.pop()
        if key in at and key not in reached:
            reached.add(key)
            flow = at[key].flow
            onward = [*flow.targets, *flow.calls]
            if flow.falls_through:
                onward.append(at[key].end)
            todo += [*((key[0], address) for address in onward), *flow.mentions]
    return reached


def unreachable_code(images: Mapping[str, Image]) -> list[Diagnostic]:
    """Return a warning at the start of each stretch of the user's instructions that cannot run."""
    reached = reachable(images)
    warnings: dict[Diagnostic, None] = {}
    hint = "if something unseen starts it, put it in .attribute entry { ... }"
    for name, image in images.items():
        warned_in = None
        for each in image.placed:
            if (name, each.address) in reached or each.from_library:
                warned_in = None
            elif not each.is_data and each.section != warned_in:
                warned_in = each.section
                if image.symbols.get(each.section) == each.address:
                    problem = f"nothing leads to the section '{each.section}'"
                else:
                    problem = "this code is unreachable"
                warnings[Diagnostic(problem, each.span, hint)] = None
    return list(warnings)
