"""The results recorded from SMIL, each wrapped as a function of a script."""

import ast
import re
import sys
import textwrap

import numpy as np
import pytest
from helpers import run, tool
from oracles.scripts import COSTS, HEAD, STRICT, built, c_of, executed
from oracles.smil_vectors import ARRAYS, CASES

from smil2freia.driver import native
from vsoc.support.images import write_image

# Their results are arrays and dicts, which have no static type.
NOT_COMPILED = re.compile(r"image\.numpy|measure\.(histogram|values|shape|blobs)")
BATCHES = 6
SLOW_LEVELS = ("cython", "greedy", "unfused")
COMPILED = [case for case in CASES if not NOT_COMPILED.match(case["id"])]
# FREIA has no border values, and no operator that stops at the edge as hit-or-miss does.
WITHOUT_RECIPE = re.compile(r".*_border|hmt\.")


def script(cases):
    parts = [HEAD]
    for number, case in enumerate(cases):
        lines = ["smil.setDefaultSE(smil.SquSE())"]
        lines += [f"{name} = smil.Image('{key}.pgm')" for name, key in case["inputs"].items()]
        lines += case["code"].splitlines()
        lines += [
            f"{name}.save('out{number}_{name}.pgm')" for name in case["inputs"] | case["outputs"]
        ]
        lines += [f"print([{', '.join(case['scalars'])}])"]
        body = textwrap.indent("\n".join(lines), "    ")
        parts.append(f"def case{number}():\n{body}\n\ncase{number}()\n")
    return "\n".join(parts)


def as_recorded(value):
    return [as_recorded(each) for each in value] if isinstance(value, list | tuple) else value


@pytest.mark.parametrize(
    "level", [0, 1, *(pytest.param(each, marks=pytest.mark.slow) for each in SLOW_LEVELS)]
)
@pytest.mark.parametrize("batch", range(BATCHES))
def test_through_the_compiler(batch, level, tmp_path):
    # The type's name is known only at run time, and a list would show it in quotes.
    cases = COMPILED[batch::BATCHES]
    text = script(cases).replace(
        "r5 = a.getTypeAsString()", "r5 = int(a.getTypeAsString() == 'UINT8')"
    )
    for key in {key for case in cases for key in case["inputs"].values()}:
        write_image(tmp_path / f"{key}.pgm", ARRAYS[key])
        if level in COSTS:  # known depths halve the kernels
            text = text.replace(f"'{key}.pgm'", f"'{key}.pgm', '{ARRAYS[key].dtype.name.upper()}'")
    outcome = executed(built(text, tmp_path, level), tmp_path)
    assert outcome.status == 0, outcome.complaint

    wrong = []
    for number, (case, line) in enumerate(zip(cases, outcome.printed.splitlines(), strict=True)):
        for name, key in (case["inputs"] | case["outputs"]).items():
            if outcome.pictures[f"out{number}_{name}.pgm"] != (
                ARRAYS[key].dtype.name,
                ARRAYS[key].tolist(),
            ):
                wrong.append(case["id"])
        found = as_recorded(ast.literal_eval(line))
        wanted = [int(e == "UINT8") if isinstance(e, str) else e for e in case["scalars"].values()]
        is_close = "meanVal" in case["code"] and np.allclose(found, wanted, rtol=1e-9, atol=0)
        if repr(found) != repr(wanted) and not is_close:
            wrong.append(case["id"])
    assert wrong == []


def test_every_case_of_tier_1_is_among_them():
    assert all(case in COMPILED for case in CASES if case["tier"] == 1)


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF symbols")
def test_without_optimisation_recipes_call_only_freia(tmp_path):
    portable = [c for c in CASES if c["tier"] == 1 and not WITHOUT_RECIPE.match(c["id"])]
    portable += [
        c
        for c in CASES
        if re.match(r"distance\.|pixel\.log2|image\.pixel|rank\.me.*_default", c["id"])
    ]
    one_of_each = list({case["id"].rsplit(".", 1)[0]: case for case in portable}.values())
    text = script(one_of_each).replace("print([r, r2, r3, r4, r5", "print([r, r2, r3, r4")
    (tmp_path / "a.c").write_text(c_of(text, 0))
    run("cc", *STRICT, "-c", native.link_flags()[0], "a.c", cwd=tmp_path)
    called = set(run(tool("nm"), "-u", "-j", tmp_path / "a.o").split())
    headers = "".join(path.read_text() for path in native.prefix().glob("include/freia*.h"))
    ours = {name for name in called if "freia" in name or "smil" in name}
    assert len(ours) > 50 and ours <= set(re.findall(r"\bfreia_\w+", headers))
