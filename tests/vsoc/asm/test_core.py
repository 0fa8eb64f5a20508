"""Relaxation, patterns and arithmetic against plain twins, and what only Python can reach."""

import ast
import gc
import pickle
import random

import pytest

from vsoc import Error, assemble
from vsoc.asm.assembler import Assembler
from vsoc.asm.expand import arithmetic, expander
from vsoc.asm.link import layout
from vsoc.asm.parse.patterns import parse_patterns
from vsoc.asm.parse.syntax import Operand
from vsoc.support.diagnostics import Span

JUMPS = """[:a] .macro jump to:expr { .choose {
    .bits 0001, to - here:s4
    .bits 0000 0010, to - here:s8
    .bits 0000 0011, to - here:s16
} }"""


def words(source):
    return Assembler().assemble(source, "a.asm")["a"].words


def smallest_sizes(lines):
    """Grow one jump at a time, from the shortest."""
    sizes = [1 if kind == "jump" else n for kind, n in lines]
    while True:
        starts = [sum(sizes[:index]) for index in range(len(sizes) + 1)]
        for index, (kind, target) in enumerate(lines):
            reach = {1: 8, 2: 128}.get(sizes[index]) if kind == "jump" else None
            if reach and not -reach <= starts[target] - starts[index] < reach:
                sizes[index] += 1
                break
        else:
            return sizes


@pytest.mark.parametrize("plain_passes", [0, 100])
@pytest.mark.parametrize("seed", range(8))
def test_relaxation_finds_the_smallest_program(seed, plain_passes, monkeypatch):
    monkeypatch.setattr(layout, "_PLAIN_PASSES", plain_passes)
    rng = random.Random(seed)
    lines = [
        ("jump", min(max(at + rng.choice([-1, 1]) * rng.choice([3, 4, 5, 55, 60, 65]), 0), 149))
        if rng.random() < 0.7
        else (".fill", rng.randint(1, 3))
        for at in range(150)
    ]
    body = "\n".join(
        f"[l{at}] {kind} {'l' * (kind == 'jump')}{n}" for at, (kind, n) in enumerate(lines)
    )
    image = Assembler().assemble(f"{JUMPS}\n[main:a] {{ {body} }}", "a.asm")["a"]
    assert [len(each.words) for each in image.placed] == smallest_sizes(lines)


@pytest.mark.parametrize("forwards", [True, False])
def test_a_chain_of_growing_jumps_takes_few_passes(forwards, monkeypatch):
    passes, assign = [], layout.Layout._assign_addresses
    monkeypatch.setattr(
        layout.Layout, "_assign_addresses", lambda self: passes.append(assign(self))
    )
    if forwards:
        body = "".join(f"jump l{n + 1}\n[l{n}] .fill 5\n" for n in range(300)) + ".fill 9\n[l300]"
    else:
        body = "[l0] .fill 9\n" + "".join(f"[l{n + 1}] jump l{n}\n.fill 7\n" for n in range(300))
    assert len(words(f"{JUMPS}\n[main:a] {{ {body} }}")) == 300 * (7 if forwards else 9) + 9
    assert len(passes) < 10


@pytest.mark.parametrize(
    "text", ["expr(reg)", "(u8),'y'", "#expr", "[reg+expr]", "%'lo'(expr)(reg)"]
)
def test_the_quick_cut_of_a_pattern_agrees_with_the_search(text):
    pattern, rng, matched = parse_patterns(text, False)[0], random.Random(0), 0
    holes = ["4", " a + 1 ", "", " ", "(2)", "f(x)[1]", "')'", "x)", "#"]
    for _ in range(300):
        written = pattern.text.replace("'", "")
        for name in pattern.types:
            written = written.replace(name, rng.choice(holes), 1)
        operand = Operand(written.strip(), Span("", 1), 1)
        assert pattern.splits(operand) == pattern._replace(simple=None).splits(operand)
        matched += bool(pattern.splits(operand))
    assert 0 < matched < 300


def test_arithmetic_agrees_with_python():
    rng = random.Random(0)

    def expression(depth):
        if depth == 0:
            return rng.choice(["x", "0", "1", "7", "-3"])
        a, b, c = (expression(depth - 1) for _ in "abc")
        binary = rng.choice(["+", "-", "*", "&", "|", "^", "<", "==", ">=", "and", "or"])
        forms = [f"({a} {binary} {b})", f"({a} if {b} else {c})", f"({a} <= {b} != {c})", f"~+{a}"]
        forms += [f"({a} {rng.choice(['//', '%', '<<', '>>', '**'])} 3)", f"max({a}, {b})"]
        return rng.choice([*forms, f"(not {a})"])

    for text in (expression(3) for _ in range(300)):
        tree = ast.parse(text, mode="eval").body
        arithmetic.check(tree)
        assert arithmetic.calculate(tree, {"x": 5}, {"max": max}) == eval(text, {"x": 5})


def test_the_python_interface():
    source = """[:a] <?python
        def pair(target, body):
            cdfg.embed(body, hot=True)
            cdfg.asm(".word n", n=-(2 * target + 1) & cdfg.evaluate("mask"))
            cdfg.insert_node("x").sem.slice(target << 4, 7, 4).opc("1111")
        regmn("pair", "expr, block", pair)
    ?>
    [main:a] { .const mask, 15\n pair end { .word 9 }\n [end] }"""
    assert words(source) == (9, 9, 0x3F)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('cdfg.asm(f".word {t}")', "this depends on an address"),
        ("t < 3", "this depends on an address"),
        ("exit(3)", "SystemExit: 3"),
        ('cdfg.error("not today")', "not today"),
        ('cdfg.asm(".word n", n=cdfg.new_label())', "this label is never placed"),
        ('regform("loop", "loop", int) ', "unknown operand type 'loop'"),
        ('regmn("f", "(expr", int)', "the brackets of the pattern '\\(expr' do not pair up"),
    ],
)
def test_a_mistake_in_an_operation_is_reported_at_its_statement(code, message):
    with pytest.raises(Error, match=f"^a.asm:2:1[02]: error: {message}"):
        words(f'[:a] <?python regmn("f", "expr", lambda t: {code}) ?>\n[main:a] f main')


def test_macros_that_double_are_stopped(monkeypatch):
    monkeypatch.setattr(expander, "MAX_EXPANSION", 1000)
    macros = "".join(f".macro m{n + 1} {{ m{n}\n m{n} }}\n" for n in range(40))
    with pytest.raises(Error, match=r"a.asm:83:10: error: .* expand to more than 1,000 statements"):
        words(f"[:a] {{ .macro m0 {{}}\n{macros} }}\n[main:a] m40")


def test_deep_nesting_is_refused():
    with pytest.raises(Error, match="nest"):
        words("[main:a] " + "{" * 5000 + "}" * 5000)


def test_the_collector_is_left_as_it_was():
    with pytest.raises(Error):
        words("[main:a] nonsense")
    assert gc.isenabled()


def test_a_program_is_plain_data():
    program = assemble('[:simd] .import "asip_simd"\n[main:simd] { call int_mul\n ret\n nop }')
    assert pickle.loads(pickle.dumps(program)) == program
    assert program.messages[0].startswith("<assembler>:4:2: warning: this code is unreachable")
