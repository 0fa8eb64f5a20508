"""What the optimiser has done to a script, in words and as a picture."""

from __future__ import annotations

import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from hisui.cpp.report import Report as Group
from smil2freia import native
from smil2freia.fusion.groups import Fusion
from smil2freia.ir.graph import Node, known
from smil2freia.ir.kernels import Kernel, plain_name
from smil2freia.ir.scalars import Const, Op, Type, Var
from smil2freia.ir.statements import (
    Apply,
    Bind,
    Body,
    Call,
    Create,
    For,
    If,
    Launch,
    Load,
    Loop,
    Measure,
    Program,
    Reserve,
    Save,
    Statement,
    Swap,
)
from smil2freia.passes.recipes import works_in_place
from smil2freia.passes.report import FAMILIES, Report
from smil2freia.targets import opencl
from smil2freia.targets.c_program import kernel_names
from smil2freia.targets.fused import Version
from vsoc.support.diagnostics import Error
from vsoc.support.files import FileError, replacing

# How many erosions, dilations and differences a composed call has in it.
_PARTS = {
    "open_tophat": 3,
    "close_tophat": 3,
    "gradient": 3,
    "cipo_open": 2,
    "cipo_close": 2,
    "regional": 2,
}


class Counts(NamedTuple):
    operators: int
    buffers: int


def _executed(body: Body, times: int = 1) -> Iterator[tuple[Statement, int]]:
    """With how often each runs. A loop of unknown length counts once, as does each branch."""
    for statement in body:
        yield statement, times
        turns = 1
        if isinstance(statement, For):
            bounds = [known(each) for each in (statement.start, statement.stop, statement.step)]
            start, stop, step = (each or 0 for each in bounds)
            turns = 1 if None in bounds else max(0, -((start - stop) // step))
        inner = statement.function if isinstance(statement, Call) else statement
        for name in ("body", "otherwise"):
            yield from _executed(getattr(inner, name, []), times * turns)


def _parts(function: str) -> int:
    return next((count for name, count in _PARTS.items() if name in function), 1)


def counts(program: Program) -> Counts:
    operators, buffers = 0, set()
    for statement, times in _executed(program.entry.body):
        if isinstance(statement, Apply | Measure):
            operators += times * _parts(statement.function)
        if not isinstance(statement, Bind | Call | Swap):
            buffers |= {var for var in statement.writes() if var.type is Type.IMAGE}
    return Counts(operators, len(buffers))


def helpers(program: Program) -> list[str]:
    """The functions that a FREIA back end does not have."""
    calls = (
        each.function
        for each, _ in _executed(program.entry.body)
        if isinstance(each, Apply | Measure)
    )
    return sorted({name for name in calls if name.startswith("smil_engine_")})


def explanation(plain: Program, optimised: tuple[Program, Report] | None) -> str:
    columns = {"-O0": plain} | ({"optimised": optimised[0]} if optimised else {})
    lines = [f"{plain.file}", "", f"{'':12}" + "".join(f"{title:>11}" for title in columns)]
    figures = [counts(each) for each in columns.values()]
    for index, name in enumerate(Counts._fields):
        lines.append(f"{name:12}" + "".join(f"{each[index]:11}" for each in figures))
    if optimised:
        applied = [
            (family, name, n)
            for family, names in FAMILIES.items()
            for name in names
            if (n := optimised[1].rewrites[name])
        ]
        lines += ["", "Rewrites:" if applied else "No rewrite applies."]
        lines += [f"{times:6}  {name} ({family})" for family, name, times in applied]
    lines.append("")
    for title, program in columns.items():
        called = ", ".join(helpers(program)) or "none; only FREIA is called"
        lines.append(f"Helpers of smil-freia.h, {title}: {called}")
    return "\n".join(lines)


def _images(operands: Iterable[object]) -> list[Var]:
    return [each.var for each in operands if isinstance(each, Node) and each.var]


def _launch_lines(launch: Launch, name: str, target: str) -> Iterator[str]:
    kernel = launch.kernel
    title = f"{name.removeprefix('smil_').replace('_', ' ').capitalize()}: {kernel.summary()}"
    yield textwrap.fill(title, 100, subsequent_indent="    ")
    for verb, images in (("reads", launch.inputs), ("writes", launch.outputs)):
        if images:
            yield f"  {verb} {', '.join(each.name for each in _images(images))}"
    if kernel.parameters:
        yield f"  takes {', '.join(map(repr, launch.parameters))}"
    if len(kernel.depths) > 1:
        yield "  has code for 8 bits, shown here, and for 16"
    if target == "opencl":
        yield from (f"  {line}" for line in opencl.kernel_lines(kernel, name))
        return
    for report in _groups(kernel):
        yield f"  {report.pattern}, which moves {_bytes_moved(report)} byte(s) a pixel"
        stages = Counter(f"{each.pattern}: {'; '.join(each.notes)}" for each in report.members)
        for text, count in (stages + Counter(report.notes)).items():
            yield f"    {count} x {text}" if count > 1 else f"    {text}"


@cache
def _groups(kernel: Kernel) -> list[Group]:
    return Version(kernel, "kernel", 8, native.this_isa()).emitted().reports


def _bytes_moved(report: Group) -> int:
    return report.traits.bytes if report.traits else 0


def _traffic(program: Program) -> int:
    """Bytes for each pixel, if every call read and wrote its images once."""
    total, sizes = 0, defaultdict[Var, int](lambda: 1)
    for statement, times in _executed(program.entry.body):
        match statement:
            case Create(target, format) | Reserve(target, format):
                sizes[target] = (known(format.bpp) or 8) // 8
            case Load(Var() as target, bpp=bpp):
                sizes[target] = (known(bpp) or 8) // 8
            case Apply(function, output, inputs):
                read = {*inputs, *[output] * works_in_place(function)}
                moved = sum(sizes[each] for each in (output, *read))
                total += times * _parts(function) * moved
            case Measure():
                total += times * sum(sizes[each] for each in _images(statement.operands()))
            case Launch(kernel):
                total += times * sum(map(_bytes_moved, _groups(kernel)))
    return total


def kernels_of(program: Program, fusion: Fusion, target: str = "fused") -> str:
    """What a target with kernels makes of the optimised program."""
    launches = [each for each, _ in _executed(program.entry.body) if isinstance(each, Launch)]
    launches = [each for each in launches if each.kernel.launcher == Kernel.launcher]
    calls, buffers = counts(program)
    lines = [f"Fused: {len(launches)} launch(es), {calls} operator(s) called, {buffers} buffer(s)"]
    lines += opencl.device_lines() if target == "opencl" else ()
    for kernel, name in kernel_names(program).items():
        for launch in [each for each in launches if each.kernel == kernel][:1]:
            lines += ["", *_launch_lines(launch, name, target)]
    lines += ["", "Calls, on the host:" if target == "opencl" else "Calls:"] * bool(fusion.calls)
    lines += [f"{n:6}  {plain_name(op)}: {reason}" for (op, reason), n in fusion.calls.items()]
    return "\n".join(lines)


def traffic_of(fused: Program, unfused: Program) -> str:
    ours, theirs = _traffic(fused), _traffic(unfused)
    return f"Predicted memory traffic: {ours} byte(s) a pixel; {theirs} without kernels"


def _caption(statement: Apply | Measure) -> str:
    shown = [
        e
        for e in statement.parameters
        if isinstance(e, Const | Var | Op) and e.type is not Type.SHAPE
    ]
    return f"{plain_name(statement.function)} {', '.join(map(repr, shown))}".strip()


class _Drawing:
    def __init__(self) -> None:
        import graphviz

        self.library = graphviz
        self.graph = graphviz.Digraph(node_attr={"shape": "box", "fontname": "sans-serif"})
        self._count = 0
        self._makers: dict[Var, frozenset[str]] = {}
        self._readers: list[tuple[Var, str, frozenset[str]]] = []

    def _node(self, graph: Any, label: str, sources: list[Var], **style: str) -> frozenset[str]:
        name = f"n{(self._count)}"
        self._count += 1
        graph.node(name, self.library.escape(self.library.nohtml(label)), **style)
        for var in dict.fromkeys(sources):
            self._readers.append((var, name, self._makers.get(var, frozenset())))
            self._edges(var, name, self._makers.get(var, frozenset()))
        return frozenset([name])

    def _edges(self, var: Var, reader: str, makers: frozenset[str], **style: str) -> None:
        for maker in sorted(makers):
            self.graph.edge(
                maker, reader, self.library.escape(self.library.nohtml(var.name)), **style
            )

    def draw(self, body: Body, graph: Any) -> None:
        makers = self._makers
        for statement in body:
            images = _images(statement.operands())
            match statement:
                case Apply(function, output, inputs):
                    sources = [*[output] * works_in_place(function), *inputs]
                    makers[output] = self._node(graph, _caption(statement), sources)
                case Launch(kernel, inputs=given, outputs=made):
                    caption = textwrap.fill(kernel.summary(), 40)
                    node = self._node(graph, caption, _images(given), style="bold")
                    makers |= dict.fromkeys(_images(made), node)
                case Measure():
                    self._node(graph, _caption(statement), images, shape="ellipse")
                case Save(path=path):
                    self._node(graph, f"write {path!r}", images, shape="note")
                case Load(target, into, path) if image := target or into:
                    makers[image] = self._node(graph, f"read {path!r}", [], shape="note")
                case Swap(first, second):
                    makers[first], makers[second] = (
                        makers.get(e, frozenset()) for e in (second, first)
                    )
                case Bind(target, source):
                    makers[target] = makers.get(source, frozenset())
                case Call():
                    self._call(statement, graph)
                case If() | Loop() | For():
                    self._paths(statement, graph)
                case _:
                    self.draw(getattr(statement, "body", []), graph)

    def _call(self, call: Call, graph: Any) -> None:
        def pass_on(targets: tuple[Any, ...], sources: tuple[Any, ...]) -> None:
            self._makers.update(
                {
                    t: self._makers[s]
                    for t, s in zip(targets, sources, strict=True)
                    if s in self._makers
                }
            )

        pass_on(call.function.parameters, call.arguments)
        self._cluster(call.function.name, call.function.body, graph)
        pass_on(call.arguments, call.function.parameters)
        pass_on(call.results, call.function.results)

    def _cluster(self, title: str, body: Body, graph: Any) -> None:
        self._count += 1
        with graph.subgraph(name=f"cluster{self._count}", graph_attr={"label": title}) as inner:
            self.draw(body, inner)

    def _paths(self, statement: If | Loop | For, graph: Any) -> None:
        before, start = dict(self._makers), len(self._readers)
        self._cluster("if" if isinstance(statement, If) else "loop", statement.body, graph)
        after = dict(self._makers)
        for var, reader, seen in () if isinstance(statement, If) else self._readers[start:]:
            if seen == before.get(var):  # it also reads what the last turn left
                self._edges(var, reader, after[var] - seen, style="dashed")
        self._makers.update(before)
        self._cluster("else", getattr(statement, "otherwise", []), graph)
        for var, makers in after.items():
            self._makers[var] = makers | self._makers.get(var, frozenset())


def draw(program: Program, path: Path) -> None:
    """As DOT, or through Graphviz as SVG, PNG or PDF."""
    kind = path.suffix.lower().removeprefix(".")
    if kind not in ("dot", "gv", "svg", "png", "pdf"):
        raise FileError(f"cannot draw '{path}'", hint="end the name with .dot, .svg, .png or .pdf")
    drawing = _Drawing()
    drawing.draw(program.entry.body, drawing.graph)
    try:
        data = (
            drawing.graph.source.encode()
            if kind in ("dot", "gv")
            else drawing.graph.pipe(format=kind)
        )
    except drawing.library.ExecutableNotFound:
        raise Error(
            "drawing needs Graphviz's `dot`", hint="install graphviz, or write a .dot file"
        ) from None
    with replacing(path) as file:
        file.write(data)
