"""What a newcomer writes first gets the cure, and what multiplies gets a quick refusal."""

import re

import numpy as np
import pytest
from helpers import define, programmed

from vsoc import Error, convert


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("count += 1", "add `global count` or use count.value"),
        ("pe.emit(pe.x, pe.y)", "wrong arguments for pe.emit(value, *, tag=0): too many"),
        ("pe.emit(pe.x, pe.y)", "gives each with its x and y"),
        ("pe.left(pe.pixel, 2)", "Nest it"),
        ("pe.u8()", "wrong arguments for pe.u8(value): missing"),
        ("simd.wait()", "wrong arguments for simd.wait(cycles): missing"),
        ("np.clip(pe.pixel, 10, 100)", "hint: write min(max(v, low), high)"),
        ("np.where(pe.pixel, 255, 0)", "hint: write `a if condition else b`"),
        ("np.sqrt(pe.pixel)", "hint: if its arguments are the host's, use it in a @simd.macro()"),
        ("print(pe.pixel)", "chip.debug()"),
        ("max([pe.pixel, 3])", "hint: write a tuple"),
        ("sum(pe.pixel)", "readout.column() in the slot ROW"),
    ],
)
def test_the_hint_names_the_cure(line, message):
    scope = define(f"count = pe.var(pe.u16)\n@simd.assign()\ndef f():\n    {line}", np=np)
    with pytest.raises(Error, match=re.escape(message)):
        convert([scope["f"]])


def summing(line):
    head = "total = readout.var(bits=32)\n@readout.assign\ndef f(a, b):\n    "
    return define(f"{head}{line}\n    return total.value")["f"]


@pytest.mark.parametrize(
    "line", ["total.value += a * b", "total.value = a * b", "total.value = readout.i32(a * b) >> 1"]
)
def test_a_product_that_wraps_before_it_widens_gets_a_warning(line, chip):
    with pytest.warns(UserWarning, match=r"wraps to 16 bits.*readout\.i32\(a\) \* b") as caught:
        chip.call(summing(line), 300, 300)
    assert [warning.lineno for warning in caught] == [4]


@pytest.mark.parametrize(
    ("term", "value"),
    [("readout.i32(a) * b", 90000), ("int(a * b)", 24464), ("(a & 255) * (b & 15)", 528)],
)
def test_other_products_get_none(term, value, chip):
    assert chip.call(summing(f"total.value += {term}"), 300, 300) == value


def tripling(decorator, first, levels):
    """Each of these calls the one before three times."""
    bodies = [first, *(f"f{n}(f{n}(f{n}(v)))" for n in range(levels))]
    return "".join(f"@simd.{decorator}\ndef f{n}(v): return {b}\n" for n, b in enumerate(bodies))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (tripling("assign", "v + 1", 20), "inlines more than 5,000 calls"),
        (tripling("assign", "pe.left(v)", 20), "inlines more than 5,000 calls"),
        pytest.param(
            tripling("macro", "v + 1", 20),
            "its macros.* 100,000 statements",
            marks=pytest.mark.slow,
        ),
        (
            "@simd.assign\ndef f20(v):\n"
            + "".join(f"{' ' * n}for _ in range(64):\n" for n in (1, 2, 3))
            + "    v = pe.above(v)\n return v\n",
            "the loops around.* 100,000 statements",
        ),
    ],
    ids=["helpers", "neighbours", "macros", "loops"],
)
def test_what_multiplies_is_refused_in_the_users_code(source, cause, chip):
    proc = define(f"{source}@simd.assign\ndef proc(): pe.pixel = f20(pe.pixel)")["proc"]
    with pytest.raises(Error, match=f"^<cell .*{cause}"):
        programmed(chip, proc=proc)


def test_a_few_long_helpers_count_by_their_statements(chip, monkeypatch):
    monkeypatch.setattr("vsoc.translate.analysis.MAX_STATEMENTS", 50)
    source = tripling("assign", "v + 1", 4) + "@simd.assign\ndef proc(): pe.pixel = f4(pe.pixel)"
    with pytest.raises(Error, match="with its helpers inlined, this function exceeds"):
        programmed(chip, proc=define(source)["proc"])


@pytest.mark.parametrize(
    ("body", "line", "calls"),
    [
        ("v + 1", "v = step(v)", 256),
        pytest.param("v + 1", "v = step(v)", 2100, marks=pytest.mark.slow),
        ("v + 1 if v < 250 else v", "v = step(v)", 210),
        ("v + 1, v", "v, _ = step(v)", 210),
    ],
    ids=["plain", "thousands", "branching", "two results"],
)
def test_a_long_chain_of_helpers_is_inlined(body, line, calls, chip):
    source = f"@simd.assign\ndef step(v): return {body}\n"
    source += "@simd.assign\ndef proc():\n v = pe.pixel\n" + f" {line}\n" * calls + " pe.pixel = v"
    before = programmed(chip).acquire_img()[0, :3]
    after = programmed(chip, proc=define(source)["proc"]).acquire_img()[0, :3]
    assert after.tolist() == [(int(each) + calls) % 256 for each in before]


def test_calls_that_stay_calls_may_multiply(chip):
    source = tripling("assign", "v + 1", 12)
    source += "@simd.assign\ndef proc(): pe.pixel += f12(1) if far else f2(1)"
    proc = define(f"far = Parameter(0)\n{source}")["proc"]
    assert programmed(chip, proc=proc).acquire_img()[0, :3].tolist() == [10, 11, 12]
