"""The machine against figures worked out by hand from the manual."""

from dataclasses import replace

import numpy as np
import pytest

from vsoc import ChipConfig, Error, VSoC, assemble
from vsoc.chip import runtime_of
from vsoc.isa.program import executable_of
from vsoc.isa.table import ASIPS
from vsoc.sim.driver import Driver
from vsoc.sim.scene import TEST_CHART
from vsoc.sim.simulator import Simulator

SCENE = np.array([[10, 20, 30, 40], [1, 2, 3, 4], [5, 0, 0, 50]], np.uint8)
EXPOSE = "push 0; push 3; row.reset; push 0; push 3; push 256; row.expose.for; row.wait"


def program(**code):
    """Each ASIP's statements, separated by semicolons."""
    return assemble(
        "".join(
            f'[:{asip}] .import "asip_{asip}"\n[main:{asip}] {{\n{text}; ret }}\n'.replace(
                ";", "\n"
            )
            for asip, text in code.items()
        )
    )


def loaded(config=None, **code):
    chip = VSoC(SCENE, config=ChipConfig(rows=3, columns=4, **config or {}))
    chip.program(program(**code))
    return chip


def charges(chip):
    chip.run()
    return (runtime_of(chip).simulator.native.look_inside()["charge"] / 256).tolist()


@pytest.mark.parametrize(
    ("code", "cycles"),
    [
        ("nop; nop", 2),
        ("jmp on; [on] nop", 3),
        ("push 1; jz on; [on] nop", 3),
        ("push 0; jz on; [on] nop", 4),
        ("push 10; loop { nop; push 3; loop { nop } }", 2 + 10 * 6),
        ("push 10; loop { leave; nop }", 4),
        ("call f; halt; [f] nop", 5),
        ("wait 100", 100),
    ],
)
@pytest.mark.parametrize("divider", [1, 3])
def test_timing(code, cycles, divider):
    chip = loaded({"simd_divider": divider}, simd=code)
    chip.run()
    assert chip.stats.cycles == cycles * divider + 1  # the last instruction starts on that tick


def test_pulses_convolve_and_destroy_nothing():
    pulses = "push 0; row.pulse -1; push 1; row.pulse 2; push 2; row.pulse -1"
    assert charges(loaded(matrix=f"{EXPOSE}; {pulses}; {pulses}")) == [-26, -32, -48, -164]
    assert charges(loaded(matrix=f"{EXPOSE}; push 0; push 3; push 1; row.pulse")) == [
        16,
        22,
        33,
        94,
    ]


def test_light_integrates_over_time():
    code = "push 0; push 1; row.expose; wait 1021; push 0; push 1; row.shut; wait 500"
    assert charges(loaded(matrix=code + "; push 0; row.pulse 1")) == [2.5, 5, 7.5, 10]


def test_a_cell_fills_up():
    code = "push 1; push 1; row.expose; push 3000; loop { wait 50000 }; push 1; row.pulse 1"
    chip = loaded(matrix=code)
    chip.max_cycles = 10**9
    assert charges(chip) == [(2**23 - 1) / 256] * 4


def test_memory_gives_a_frame_difference():
    chip = loaded(matrix=f"{EXPOSE}; push 0; row.pulse 1; push 0; push 3; row.mem")
    assert charges(chip) == [10, 20, 30, 40]
    chip.set_scene(SCENE[::-1])
    assert charges(chip) == [5, 0, 0, 50]  # the first frame, plus the difference


def test_neighbours_are_old_values_and_the_edge_repeats():
    chip = loaded(
        simd="pe.add r0, x.low, 1; pe.mov r1, r0; push 1; push 3; pe.window;"
        "pe.mov r0, r0.left; pe.mov r1, r1.right; pe.latch r0, r1; sync readout",
        readout="sync simd; push 1; push 3; out.words",
    )
    assert chip.run().tolist() == [0x0302, 0x0402, 0x0403]


def test_output_formats():
    chip = loaded(
        simd="pe.and r0, x.low, 1; pe.if ne; pe.latch x.low, 7; pe.end; sync readout",
        readout="sync simd; push 1; push 3; out.bytes; push 0; push 4; out.flags;"
        "push 0; push 4; bus.hits; out; push 0; push 4; out.sparse",
    )
    assert chip.run().tolist() == [0x0201, 0x0003, 0b1010, 2, 1, 0x0701, 3, 0x0703]


def test_a_slow_port_holds_the_asip_back():
    config = {"pardout_divider": 10, "fifo_words": 4}
    chip = loaded(config, readout="push 100; loop { index; out }")
    assert chip.run().tolist() == list(range(100))
    assert chip.stats.cycles == 501
    assert chip.stats.stalls["readout"] > 250


def test_mailboxes_and_a_call_to_another_asip():
    chip = VSoC()
    source = """
        [:matrix] .import "asip_base"
        [:asip3] .import "asip_readout"
        [main:matrix] { push double:asip3; start readout; push 21; post readout; ret }
        [spare:readout] { nop; nop }
        [double:readout] { fetch asip1; shl 1; out; ret }
    """
    chip.program(assemble(source.replace(";", "\n")))
    assert chip.run().tolist() == [42]


def test_gpio():
    chip = loaded(readout="gpio.rise 4; gpio.in; not; gpio.out")
    with pytest.raises(Error, match=r"readout \(ASIP 3\) waits for a rising edge .* 0x0004"):
        chip.run()
    chip.gpio_in = 6
    chip.run()
    assert chip.gpio_out == 0xFFF9


def test_the_host_needs_only_the_ports():
    class Wires:
        def __init__(self, chip):
            self.exchange, self.run, self.collect = chip.exchange, chip.run, chip.collect

    driver = Driver(Wires(Simulator(ChipConfig(), TEST_CHART)), ChipConfig())
    driver.load(executable_of(program(readout="push 5; out")))
    assert driver.run(100).tolist() == [5]
    assert driver.stats().instructions == dict(zip(ASIPS, (0, 0, 3), strict=True))


@pytest.mark.parametrize(
    "frame", ["", "030000", "07000000", "03ffffff00000000", "0311000000000000"]
)
def test_egi_refuses_bad_frames(frame):
    with pytest.raises(ValueError, match="EGI"):
        Simulator(ChipConfig(), TEST_CHART).exchange(bytes.fromhex(frame))


def test_a_program_for_another_instruction_set_is_refused():
    ours = program(simd="nop")
    foreign = replace(ours, _executable=replace(executable_of(ours), instruction_set=1))
    with pytest.raises(Error, match="another instruction set"):
        VSoC().program(foreign)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rows": 0}, "rows must be between 1 and 16384, not 0"),
        ({"columns": 2**40}, "columns is out of range"),
        ({"simd_divider": 1.5}, "simd_divider must be an integer"),
        ({"nominal_exposure": 1000}, "power of two"),
        ({"fifo_words": 3}, "fifo_words must be between 4"),
        ({"clock_hz": float("nan")}, "clock_hz must be a positive number"),
    ],
)
def test_impossible_configurations(changes, message):
    with pytest.raises(Error, match=message):
        ChipConfig(**changes)
