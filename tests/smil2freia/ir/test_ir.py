"""The IR's printer and verifier, and the list of passes.

Each golden/NAME.py has its IR beside it. To write that again, run these tests with UPDATE_GOLDEN=1.
"""

import os
from pathlib import Path

import pytest
from oracles.scripts import fused

from smil2freia.driver.passes import Pass, run_passes
from smil2freia.front.script import translate_script
from smil2freia.front.source import Source
from smil2freia.ir import statements as s
from smil2freia.ir.graph import apply, leaf
from smil2freia.ir.kernels import Kernel
from smil2freia.ir.printer import show
from smil2freia.ir.scalars import Type, Var, const
from smil2freia.ir.verifier import InvalidIR, verify

GOLDEN = sorted(Path(__file__).with_name("golden").glob("*.py"))


def stages_of(text):
    def translated(optimising):
        return translate_script(Source("script.py", text), optimising=optimising)

    yield "front end", translated(optimising=True)[0]
    program, report = translated(optimising=False)
    run_passes(program, report)
    yield "-O0", program
    yield "fused", fused(text)[0]


@pytest.mark.parametrize("script", GOLDEN, ids=lambda path: path.stem)
def test_golden_ir(script):
    stages = stages_of(script.read_text())
    found = "\n".join(f"==== {title}\n{show(program)}" for title, program in stages)
    if os.environ.get("UPDATE_GOLDEN") == "1":
        script.with_suffix(".ir").write_text(found)
    assert found == script.with_suffix(".ir").read_text()


IMAGE, NUMBER, UNSET = Var("image", Type.IMAGE), Var("number", Type.INT), Var("unset", Type.INT)
LABEL, NOTE = s.Label(), s.Comment("twice")
HELPER = s.Function("helper", (Var("n", Type.INT),), (), [])
STRANGER = s.Function("stranger", (), (), [])
PIXELS = leaf(IMAGE)
COPYING = Kernel((PIXELS,), 0, (PIXELS,), ())


def program_of(*body):
    return s.Program("script.py", [HELPER, s.Function("main", (IMAGE,), (), list(body))])


@pytest.mark.parametrize(
    ("body", "is_lowered", "message"),
    [
        ([s.Assign(NUMBER, UNSET)], False, "`unset` is read before anything assigns it"),
        ([s.Assign(NUMBER, const(0.5))], False, "is a float, where an int is needed"),
        ([s.If(const(1), [])], False, "is an int, where a bool is needed"),
        ([s.Block(LABEL, []), s.Leave(LABEL)], False, "a jump is outside its block"),
        ([s.Block(LABEL, []), s.Loop(LABEL, [])], False, "two blocks have one label"),
        ([NOTE, NOTE], False, "one statement is in two places"),
        ([s.Call(HELPER, (), ())], False, "does not match the parameters and results"),
        ([s.Call(STRANGER, (), ())], False, "does not come before its caller"),
        ([s.Load(None, None, const("a"), const(0), None)], False, "exactly one image"),
        ([s.Swap(IMAGE, IMAGE)], False, "Swap comes before lowering"),
        ([s.Define(IMAGE, PIXELS)], True, "Define is left after lowering"),
        ([s.Save(apply("not", PIXELS), const("a"), None)], True, "Save still has a graph"),
        ([s.Launch(COPYING, const(8), (), (), (PIXELS,), ())], True, "does not match its kernel"),
        ([s.Launch(COPYING, const(8), (PIXELS,), (), (PIXELS,), ())], True, "shares a buffer"),
    ],
)
def test_the_verifier_names_the_broken_rule(body, is_lowered, message):
    with pytest.raises(InvalidIR, match=f"in `main`, .*{message}"):
        verify(program_of(*body), is_lowered=is_lowered)


def test_the_tests_verify_each_pass():
    def spoil(program, report):
        program.entry.body.append(s.Exit(UNSET))

    program, report = translate_script(Source("script.py", "print(1)"), optimising=True)
    with pytest.raises(InvalidIR, match=r"(?s)after the pass 'spoil': .*\n  exit unset\n"):
        run_passes(program, report, own=[Pass("spoil", spoil)])


def test_variables_of_one_name_are_told_apart():
    other = Var("number", Type.INT)
    text = show(program_of(s.Assign(NUMBER, const(1)), s.Assign(other, NUMBER)))
    assert text.endswith("  number = 1\n  number.2 = number\n")
