"""The driver's interfaces: a further target, a tree from no parser, and the graph of streams."""

import ast
import contextlib
import sys

import numpy as np
import pytest
from helpers import ROOT
from oracles.hisui_twin import InterpretedKernel, InterpreterTarget

import hisui
from hisui.cli.commands import main
from hisui.driver.specialise import stream_graph
from hisui.driver.target import TARGETS
from hisui.front import syntax
from hisui.front.lower import lower
from hisui.ir.streams import show_graph
from hisui.program import definition_of
from hisui.signature import Parameter, Port
from hisui.targets.cpu.target import CpuTarget
from vsoc import Error
from vsoc.support.diagnostics import Span

FRAMES = np.random.default_rng(0).integers(0, 256, (3, 4, 5), np.uint8)
SOURCE = """\
(image)a > Invert > a { (pixel)p@a { p = 255 - p; } }
(stream)st > Motion > st { (image)f@st { old = f[-1]; (pixel)p@f { p = abs(p - old[p]); } } }
(stream)st > main > (stream)corners, (long)total {
  st > Motion > moved;
  (image)f@moved { emit(corners, f[0, 0].V); (pixel)p@f { total += p.V; } }
}
"""


@pytest.fixture
def no_cpu_kernels(monkeypatch):
    monkeypatch.setattr(CpuTarget, "load", lambda *_: pytest.fail("a CPU kernel was loaded"))


def test_a_target_is_a_class_and_a_line_in_the_registry(monkeypatch, no_cpu_kernels):
    monkeypatch.setitem(TARGETS, "plain", f"{InterpreterTarget.__module__}:InterpreterTarget")
    program = hisui.compile(SOURCE, target="plain")

    out = np.empty_like(FRAMES[0])
    assert program.Invert(FRAMES[0], out=out) is out
    assert np.array_equal(out, 255 - FRAMES[0])
    assert program.Invert.explain(FRAMES[0]) == "Invert is interpreted, in 1 part(s)"

    motion = abs(FRAMES.astype(int) - FRAMES[[0, 0, 1]])
    corners = program.main(FRAMES)
    assert list(corners) == motion[:, 0, 0].tolist()
    assert corners.result == motion.sum()


def test_nothing_compares_a_value_with_the_name_of_a_target():
    found = [
        f"{path}:{node.lineno}"
        for path in (ROOT / "hisui").rglob("*.py")
        for test in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(test, ast.Compare | ast.MatchValue)
        for node in ast.walk(test)
        if isinstance(node, ast.Constant) and node.value in TARGETS
    ]
    assert not found


def test_the_checker_takes_a_tree_that_no_parser_made():
    span = Span("kernel.py", 7, 5, 1, "    p *= 2")
    image = Parameter("a", "image", span)

    def scaled_by(factor):
        double = syntax.Assign(span, syntax.Name(span, "p"), factor, "*")
        unit, domain = syntax.Name(span, "p"), syntax.Name(span, "a")
        block = syntax.ForEach(span, "pixel", unit, domain, syntax.Block(span, (double,)))
        function = syntax.Function("scale", (image,), (image,), syntax.Block(span, (block,)), span)
        ports = [Port("image", "uint8")]
        return InterpretedKernel(lower(syntax.Module(), function, ports), ports)

    (found,) = scaled_by(syntax.Integer(span, 2)).call([FRAMES[0]])
    assert np.array_equal(found, np.minimum(2 * FRAMES[0].astype(int), 255))
    with pytest.raises(Error, match=r"kernel\.py:7:5: error: unknown name 'gain'"):
        scaled_by(syntax.Name(span, "gain"))


GRAPH = """\
main(st#0)
  total#1 = (long)0
  step at line 2, once
    ends with value 0#2
  step at line 2, for f in st#0
    f[-1] = the frame value 0#2 earlier
    forwards st#3
  step at line 5, for f in st#3
    starts with total = total#1
    ends with total#4
    emits corners#5
  return corners#5, total#4
"""


def test_a_stream_function_is_a_graph(no_cpu_kernels):
    assert show_graph(stream_graph(definition_of(hisui.compile(SOURCE).main))) == GRAPH


def test_emit_prints_the_graph_before_its_steps(tmp_path, monkeypatch, capsys, no_cpu_kernels):
    (tmp_path / "p.hsi").write_text(SOURCE)
    monkeypatch.setattr(sys, "argv", ["hisui", "emit", str(tmp_path / "p.hsi"), "--ir"])
    with contextlib.suppress(SystemExit):
        main()
    assert capsys.readouterr().out.startswith(f"{GRAPH}\nfunction Motion(")


def test_an_earlier_frame_cannot_be_changed():
    source = "(stream)st > main > st { (image)f@st { (pixel)p@f[-1] { p = 0; } } }"
    with pytest.raises(Error, match=r"1:57: error: 'f\[-1\]' cannot be changed"):
        hisui.compile(source).main.explain(FRAMES)
