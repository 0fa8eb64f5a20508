"""Defines an operator that SMIL lacks by its records alone, and runs it in every way."""

from pathlib import Path

import numpy as np

from smil2freia.ops import freia, terms
from smil2freia.ops.arithmetic import ADDSAT, INF, SUP
from smil2freia.ops.arrays import Pixels
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import DEFAULT_SE, SE, In, Out, Value, operator
from smil2freia.ops.morphology import opening
from smil2freia.ops.primitives import PRIMITIVES, Laws, Primitive


def engine(out, a, b):
    out[...] = np.maximum(a, b) - np.minimum(a, b) // 2


def recipe(calls, a, b):
    half = calls(PRIMITIVES["freia_aipo_div_const"], INF.recipe(calls, a, b), 2)
    return freia.difference(calls, SUP.recipe(calls, a, b), half)


LEAD = Primitive(
    "lead",
    inputs=2,
    engine=engine,
    pixel=lambda a, b: terms.maximum(a, b) - terms.quotient(terms.minimum(a, b), terms.number(2)),
    laws=Laws(commutative=True, neutral=terms.ZERO),
    recipe=recipe,
)


@operator()
def leadOverOpening(do: Evaluator, a: In, lift: Value, out: Out, se: SE = DEFAULT_SE) -> Pixels:
    """Subtract half of the lifted opening, or of a if that is less, from the other."""
    return do(LEAD, a, do(ADDSAT, opening(do, a, se), lift))


SCRIPT = """\
a = smil.Image("a.png", "UINT8")
o = smil.Image(a)
smil.leadOverOpening(a, int(sys.argv[1]), o, smil.CrossSE())
o.save("out.png")
"""


def main():
    # `smil` makes its functions from the records that exist when it is imported.
    from oracles.scripts import HEAD, agreed, fused, write_inputs

    from smil2freia.targets.chip.columns import Columns

    write_inputs(Path.cwd())
    (outcome,) = agreed(SCRIPT, Path.cwd(), ["40"], levels=(0, 1, "greedy"))
    assert outcome.status == 0 and outcome.pictures, outcome.complaint
    (kernel,) = fused(HEAD + SCRIPT, "greedy")[0].kernel_names()
    assert kernel.summary() == "erode, dilate, addsat, lead"
    *_, maximum, minimum, half, lead = Columns(kernel, 8).lines
    assert "max(" in maximum and "min(" in minimum and "// pe.u8(2)" in half and " - " in lead
    print("all agree")


main()
