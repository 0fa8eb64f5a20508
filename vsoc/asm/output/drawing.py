"""Graphviz draws the control-flow graphs of a program."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count, groupby
from typing import Any

from vsoc.asm.link.image import Image, Placed
from vsoc.asm.output.flow import basic_blocks, reachable
from vsoc.support.diagnostics import Error

_Blocks = list[list[Placed]]
_MAX_LINES = 200  # in one box: Graphviz cannot lay out a label of any length
_MAX_WIDTH = 100


def to_dot(images: Mapping[str, Image]) -> bytes:
    return str(_Drawing(images).graph.source).encode()


def to_svg(images: Mapping[str, Image]) -> bytes:
    import graphviz

    try:
        return bytes(_Drawing(images).graph.pipe(format="svg", quiet=True))
    except graphviz.ExecutableNotFound:
        raise Error(
            "the format svg needs Graphviz's program `dot`, which is not installed",
            hint="install the package graphviz of your system, or use the format dot",
        ) from None
    except graphviz.CalledProcessError as error:
        raise Error(f"Graphviz failed: {error.stderr.decode(errors='replace').strip()}") from None


def _label(*lines: str) -> Any:
    """Return a label of left-aligned lines, in which nothing of the user's is markup."""
    import graphviz

    def plain(line: str) -> str:
        line = line if len(line) <= _MAX_WIDTH else f"{line[:_MAX_WIDTH]}..."
        printable = "".join(each if each.isprintable() else " " for each in line)
        # Entities, as Graphviz gives a backslash several meanings.
        return printable.replace("&", "&amp;").replace("\\", "&#92;&#92;").replace('"', "&quot;")

    return graphviz.nohtml("".join(f"{plain(line)}\\l" for line in lines))


class _Drawing:
    """A drawing has a box for each basic block, framed by attribute, section and processor."""

    def __init__(self, images: Mapping[str, Image]) -> None:
        import graphviz

        font = {"fontname": "monospace", "fontsize": "10"}
        self.graph = graphviz.Digraph("program", graph_attr=font, node_attr=font | {"shape": "box"})
        self._numbers = count()
        self._reached = reachable(images)
        self._names: dict[tuple[str, int], list[str]] = {}
        blocks = {name: basic_blocks(images, name) for name in images}
        self._boxes = {
            (name, each.address): f"{name}_{block[0].address}"
            for name in images
            for block in blocks[name]
            for each in block
        }
        for name, image in images.items():
            for label, address in image.labels:
                self._names.setdefault((name, address), []).append(label)
            with self._frame(self.graph, image.spelling, "bold") as processor:
                for section, inside in groupby(blocks[name], lambda block: block[0].section):
                    with self._frame(processor, section, "rounded") as frame:
                        self._draw(frame, name, list(inside), 0)
        for name in images:
            for block in blocks[name]:
                self._connect(name, block)

    def _frame(self, parent: Any, title: str, style: str) -> Any:
        attributes = {"label": _label(title), "style": style, "labeljust": "l"}
        return parent.subgraph(name=f"cluster_{next(self._numbers)}", graph_attr=attributes)

    def _draw(self, frame: Any, name: str, blocks: _Blocks, depth: int) -> None:
        """Draw blocks in a frame for each of their attributes, from number `depth` inwards."""
        for attributes, inside in groupby(blocks, lambda block: block[0].attributes[depth:][:1]):
            if attributes:
                title, value, _ = attributes[0]
                title += "" if value is True else f" = {value}"
                with self._frame(frame, title, "dashed") as inner:
                    self._draw(inner, name, list(inside), depth + 1)
            else:
                for block in inside:
                    self._box(frame, name, block)

    def _box(self, frame: Any, name: str, block: list[Placed]) -> None:
        key = name, block[0].address
        lines = [
            f"[{label.partition('.')[2]}]" for label in self._names.get(key, ()) if "." in label
        ]
        for _, (first, *_) in groupby(block, lambda each: (each.source, each.text)):
            lines.append(f"{first.address:04x}  {first.text}")
        if len(lines) > _MAX_LINES:
            lines[_MAX_LINES - 2 : -1] = [f"... {len(lines) - _MAX_LINES + 1} more lines"]
        looks = {}
        if block[0].is_data:
            looks = {"shape": "note"}
        elif key not in self._reached:
            looks = {"style": "filled", "fillcolor": "gray90", "fontcolor": "gray45"}
        frame.node(self._boxes[key], _label(*lines), **looks)

    def _connect(self, name: str, block: list[Placed]) -> None:
        """Draw the edges from a block: its jumps, calls, fall-through, and mentions of labels."""
        last = block[-1]
        edges: dict[tuple[str, int], dict[str, str]] = {}
        for each in block:
            for place in each.flow.mentions:
                if place[0] != name or each.is_data:
                    edges[place] = {"style": "dotted", "color": "darkorange3"}
            edges |= {(name, callee): {"style": "dashed"} for callee in each.flow.calls}
        edges |= {(name, target): {"color": "blue3"} for target in last.flow.targets}
        if last.flow.falls_through and not last.is_data:
            edges[name, last.end] = {}
        for place, looks in edges.items():
            if place in self._boxes:
                self.graph.edge(self._boxes[name, last.address], self._boxes[place], **looks)
