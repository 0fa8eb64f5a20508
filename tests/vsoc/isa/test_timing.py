"""Static cycle counts, against the simulator's."""

import random
import re

import numpy as np
import pytest
from generators.random_frames import Frame
from harness.timed import SMALL, program
from helpers import programmed

from vsoc import ChipConfig, Error, Parameter, VSoC, adc, assemble, convert_and_asm, iasm, simd
from vsoc.isa.table import table
from vsoc.isa.timing import explorer, ranges, traces


def simulated(built, config=SMALL):
    chip = VSoC(config=config)
    chip.program(built)
    chip.run()
    return chip.stats


@pytest.mark.parametrize(
    ("converter", "size", "changes", "bottleneck"),
    [
        (adc.single_slope, (1024, 1024), {}, "simd"),
        (adc.sar, (1024, 1024), {}, "readout"),
        (adc.sar(bits=10), (333, 77), {"pardout_divider": 3, "readout_divider": 2}, "readout"),
        (adc.sar, (64, 200), {"simd_divider": 4, "matrix_divider": 3}, "simd"),
        (adc.sar(bits=2), (8, 300), {"matrix_divider": 50}, "matrix"),
    ],
)
def test_the_stock_skeleton(converter, size, changes, bottleneck):
    chip = VSoC(config=ChipConfig(**changes))
    skeleton = programmed(chip, converter)
    skeleton.set("roi", (0, 0), size)
    timing = convert_and_asm(skeleton).timing(skeleton)
    skeleton.acquire_img()
    assert timing.cycles == (chip.stats.cycles, chip.stats.cycles)
    assert timing.stalls == chip.stats.stalls
    assert timing.bottleneck == bottleneck
    assert sum(timing.critical.values()) == chip.stats.cycles


@pytest.mark.parametrize(("converter", "name"), [(adc.single_slope, "simd"), (adc.sar, "readout")])
def test_without_its_settings_a_skeleton_still_has_a_pace(converter, name):
    chip = VSoC()
    skeleton = programmed(chip, converter)
    program = convert_and_asm(skeleton)
    unbinned = {"_at_COLUMN_SHIFT": 0}  # or readout might be the slowest with any ADC
    known, unknown = program.timing(skeleton), program.timing(chip.config, unbinned)
    assert (unknown.bottleneck, unknown.stalls, unknown.cycles.high) == (name, None, None)
    assert 0 < unknown.cycles.low < known.cycles.low
    bounds = {(each.asip, each.start, each.end): each.cycles for each in unknown.stretches}
    for each in known.stretches:
        low, high = bounds[each.asip, each.start, each.end]
        assert low <= each.cycles.low <= each.cycles.high <= high


def test_what_the_host_has_written_counts():
    turns, delays = Parameter(2), simd.array(3)

    @simd.assign()
    def idle():
        for _ in range(turns):
            for n in range(3):
                for _ in range(delays[n]):
                    iasm("nop")

    chip, built = VSoC(config=SMALL), convert_and_asm([idle], config=SMALL)
    chip.program(built)
    seen = set()
    for place, value in (turns, 2), (delays, [5, 0, 70]), (turns, 9):
        chip.write(place, value)
        before, timing = chip.stats.cycles, built.timing(chip)
        chip.run()
        assert timing.cycles == (chip.stats.cycles - before,) * 2
        seen.add(timing.cycles)
    assert len(seen) == 3
    with pytest.raises(Error, match=r"chip\.write"):
        built.timing(chip, {turns: 3})
    with pytest.raises(Error, match="so no address 99999"):
        built.timing(chip, {"99999": 3})


def test_a_skeleton_must_be_the_programs_own():
    skeleton = programmed(VSoC(config=SMALL), adc.sar)
    built = convert_and_asm(skeleton)
    skeleton.reg_slot("ADC", adc.single_slope)
    for other in built, program(simd="nop"):
        with pytest.raises(Error, match="not the program for this skeleton"):
            other.timing(skeleton)
    with pytest.raises(Error, match="a skeleton, a VSoC or a ChipConfig, not the class"):
        built.optimized(ChipConfig)


def check_exact(seed):
    frame = Frame(seed)
    timing = frame.program.timing(frame.config, frame.settings)
    _, stats = frame.run(frame.program)
    assert (timing.cycles, timing.stalls) == ((stats.cycles, stats.cycles), stats.stalls)


def check_bounds(seed):
    frame = Frame(seed, data=True, races=seed % 2)
    cycles = frame.run(frame.program)[1].cycles
    known, unknown = (frame.program.timing(frame.config, each) for each in (frame.settings, {}))
    assert known.cycles.low <= cycles <= known.cycles.high
    assert unknown.cycles.low <= cycles
    assert unknown.cycles.high is None


@pytest.mark.parametrize("seed", range(40))
def test_random_frames_are_counted_exactly(seed):
    check_exact(seed)


@pytest.mark.parametrize("seed", range(6))
def test_random_frames_that_depend_on_data_are_within_their_bounds(seed):
    check_bounds(seed)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(100, 400, 50))
def test_many_random_frames(first):
    for seed in range(first, first + 50):
        check_exact(seed)
        check_exact(seed + 1000)
        check_bounds(seed)


@pytest.mark.parametrize("seed", range(10))
def test_bounds_hold_when_loops_are_summed_up_early(seed, monkeypatch):
    frame = Frame(seed)
    monkeypatch.setattr(traces, "_TRACE_STEPS", 400)
    monkeypatch.setattr(explorer, "_VISITS_BEFORE_WIDENING", 1)
    low, high = frame.program.timing(frame.config, frame.settings).cycles
    assert low <= frame.run(frame.program)[1].cycles <= (high or np.inf)


@pytest.mark.parametrize(
    ("code", "cycles"),
    [
        ("push 30000; loop { push 30000; loop { nop } }", (900060003, 900060003)),
        ("load 0; loop { nop; nop }", (4, 3 + 2 * 32767)),
        ("load 0; and 7; loop { nop; nop }", (5, 18)),
        ("load 0; .attribute turns, (2, 5) { loop { load 1; and 1; loop { nop } } }", (11, 23)),
        ("push 900; loop { pe.any; jz more; leave; [more] }", (7, 2704)),
        ("[again] pe.any; jnz again", (3, None)),
        ("load 0; load 1; call int_mul", (21, 232)),
        ("load 0; wait", (3, 65537)),
    ],
)
def test_bounds(code, cycles):
    assert program(simd=code).timing(SMALL).cycles == cycles


@pytest.mark.parametrize("name", ["pause", "pause:simd", "7:asip2", "7"])
def test_the_ways_to_name_a_setting(name):
    built = program(simd=".const pause, 7; load pause; wait", matrix="nop")
    assert built.timing(SMALL, {name: 40}).cycles == (42, 42)


def test_barriers_that_depend_on_data_leave_a_lower_bound():
    timing = program(
        simd="push 100; loop { wait 50; pe.any; jz on; sync matrix; [on] }",
        matrix="[again] sync simd; load 0; jnz again",
    ).timing(SMALL)
    assert (timing.cycles, timing.bottleneck) == ((2 + 100 * 53 + 1, None), "simd")


def test_loops_of_unknown_length_have_a_pace():
    timing = program(
        matrix="load 0; loop { sync simd }", simd="load 0; loop { wait 5; sync matrix }"
    ).timing(SMALL)
    assert (timing.cycles.high, timing.bottleneck) == (None, "simd")


def test_an_edge_may_never_come():
    assert program(readout="gpio.rise 1; nop").timing(SMALL).cycles == (3, None)


@pytest.mark.parametrize("dividers", [(1, 1), (1, 2), (3, 1), (3, 2)])
def test_remote_calls(dividers):
    config = ChipConfig(rows=1, columns=1, matrix_divider=dividers[0], simd_divider=dividers[1])
    source = """
        [:matrix] .import "asip_matrix"
        [:simd] .import "asip_simd"
        [main:matrix] {
          .repeat 3, n { push 5 * n\n post simd\n push pause:simd\n start simd }
          ret
        }
        [pause:simd] { fetch matrix\n wait\n ret }
    """
    for text in source, source + "[main:simd] { wait 20\n ret }":
        timing, stats = assemble(text).timing(config), simulated(assemble(text), config)
        assert (timing.cycles, timing.stalls) == ((stats.cycles,) * 2, stats.stalls)


def test_the_report():
    built = program(matrix="wait 9; sync simd", simd="push 2; loop { pe.end }; sync matrix; nop")
    report = str(built.timing(ChipConfig(simd_divider=2))).replace("<assembler>", "")
    assert re.sub("  +", " | ", report) == (
        "A frame takes 13 cycles.\n"
        "It is held up by matrix. Critical path: matrix 69%, simd 31%.\n"
        "\n"
        "ASIP | From | To | Cycles | Passes | Waited\n"
        "matrix | start | 1: sync simd (:3) | 10 | 1 | 0\n"
        "matrix | 1: sync simd (:3) | 2: ret (:4) | 1 | 1 | 0\n"
        "simd | start | 3: sync matrix (:8) | 10 | 1 | 1\n"
        "simd | 3: sync matrix (:8) | 5: ret (:10) | 4 | 1 | 0"
    )


@pytest.mark.parametrize(
    ("code", "settings", "message"),
    [
        ({"simd": "sync matrix", "matrix": "fetch simd"}, {}, "(?s)deadlock.*matrix waits.*simd w"),
        ({"simd": "push 0; jnz 0; trap 1"}, {}, "simd faults or loops for ever"),
        ({"simd": "push 0; start matrix"}, {}, "this starts matrix, which has no program"),
        ({"simd": ".const rows, 0"}, {"row": 1}, "(?s)no setting 'row'.*did you mean 'rows'"),
        ({"simd": ".const rows, 0"}, {"rows": 1 << 16}, "must be a 16-bit integer"),
        ({"simd": "push 1; .attribute turns, -1 { loop {} }"}, {}, ":3:2: error: turns is a count"),
    ],
)
def test_errors(code, settings, message):
    with pytest.raises(Error, match=message):
        program(**code).timing(SMALL, settings)


def test_what_cannot_be_followed_is_named():
    timing = program(simd="nop; load 0; call").timing(SMALL)
    assert timing.cycles.high is None
    assert "<assembler>:4:2: note: this calls an unknown address" in str(timing)


@pytest.mark.parametrize("each", table().instructions, ids=lambda each: each.name)
def test_every_instruction_is_known_to_timing(each):
    """Those that need something around them to run are in the random frames."""
    if each.flow != "next" or each.name in ("sync", "sync_all", "fetch", "start", "index"):
        assert each.name in (
            *("jump", "jump_zero", "jump_nonzero", "call", "call_indirect", "ret", "loop"),
            *("leave", "halt", "trap", "sync", "sync_all", "fetch", "start", "index"),
        )
        return
    asip = "simd" if each.group == "base" else each.group
    operands = ", ".join(one.kind.spell(0) for one in each.operands)
    scopes = "pe.if always;" * (asip == "simd")
    built = program(**{asip: f"{scopes} .repeat 3 {{ push 1 }}; {each.mnemonic} {operands}"})
    low, high = built.timing(SMALL).cycles
    if each.name in ("gpio_rise", "gpio_fall"):
        assert high is None
    else:
        assert low <= simulated(built).cycles <= high <= low + 1


@pytest.mark.parametrize("name", ranges.BINARY)
def test_ranges_enclose_what_the_chip_computes(name):
    rng = random.Random(name)
    edges = [0, 1, -1, 15, 16, 17, 255, 32767, -32768, 32000, -9]
    cases = []
    for _ in range(150):
        a, b = (tuple(sorted(rng.choices(edges, k=2))) for _ in "ab")
        cases.append((a, b, *(rng.choice([*each, rng.randint(*each)]) for each in (a, b))))
    chip = VSoC(config=SMALL)
    chip.program(program(readout=";".join(f"push {x}; {name} {y}; out" for *_, x, y in cases)))
    for (a, b, x, y), result in zip(cases, chip.run().view(np.int16).tolist(), strict=True):
        low, high = ranges.BINARY[name](a, b)
        assert low <= result <= high
        assert ranges.BINARY[name]((x, x), (y, y)) == (result, result)
