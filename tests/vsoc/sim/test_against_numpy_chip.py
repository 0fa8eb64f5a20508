"""The native simulator and its NumPy twin are in the same state at the same cycle."""

import random
from collections import Counter

import numpy as np
import pytest
from generators.random_machine_code import random_config, random_program
from helpers import programmed
from oracles import numpy_chip
from oracles.chip_states import native_state, twin_state
from oracles.numpy_chip import NumpyChip

from vsoc import ChipConfig, VSoC, _core, adc
from vsoc.chip import runtime_of
from vsoc.isa.table import ASIPS, OPCODE_SHIFT, table
from vsoc.sim.egi import Egi


class RandomScene:
    """Still or moving, and dim or bright."""

    def __init__(self, rng, shape):
        self.step = rng.choice([1, 3, 20, 2**40, 2**40])
        top = rng.choice([2**16, 2**16, 2**17, 2**31])
        self.pictures = np.random.default_rng(rng.getrandbits(32)).integers(0, top, (3, *shape))

    def __call__(self, tick):
        return self.pictures[tick // self.step % 3]

    def show(self, native, tick):
        begin = tick - tick % self.step
        native.show(
            self(tick).astype(np.uint32), begin, begin + self.step if self.step < 99 else None
        )


def show_missing_light(native, scene):
    while (tick := native.missing_light()) is not None:
        scene.show(native, tick)


def run_native(native, scene, cycles):
    limit = native.now() + cycles
    while (stop := native.run(limit - native.now())) == "light":
        scene.show(native, native.light_wanted())
    return stop


def run_both(seed, slices):
    """Returns the states that were seen between the slices."""
    rng = random.Random(seed)
    config = random_config(rng)
    native, twin = _core.Chip(config), NumpyChip(config)
    egi, received, seen = Egi(native), [], Counter()
    for asip in ASIPS:
        twin.cores[asip].program = random_program(rng, asip, config, talkative=seed % 3 == 0)
        egi.write(asip, "program", *twin.cores[asip].program)
    stop = "idle"
    for index in range(slices):
        if index == 0 or rng.random() < 0.1:
            shape = (config.rows, config.columns)
            show_missing_light(native, twin.scene)
            native.begin_scene()
            twin.scene = RandomScene(rng, shape)
        if rng.random() < 0.3:
            levels = rng.getrandbits(16)
            native.set_gpio_inputs(levels)
            twin.set_gpio_inputs(levels)
        if stop in ("idle", "fault") or rng.random() < (0.5 if stop == "deadlock" else 0.1):
            egi.write(None, "reset", 0)
            twin.reset()
            started = [asip for asip in ASIPS if rng.random() < 0.85]
            for asip in started:
                twin.start(asip, rng.randrange(config.program_words))
                egi.write(asip, "pc", twin.cores[asip].pc)
                for _ in range(6):
                    twin.cores[asip].stack.append(rng.randint(0, 1))
                    egi.write(asip, "stack", twin.cores[asip].stack[-1])
            egi.write(None, "start", sum(1 << ASIPS.index(asip) for asip in started))
        cycles = rng.choice([0, 1, 2, 7, 30, 100])
        stop = run_native(native, twin.scene, cycles)
        received += native.collect().tolist()
        assert stop == twin.run(cycles), (seed, index)
        assert native_state(native, config) == twin_state(twin), (seed, index)
        assert received == twin.sent, (seed, index)
        seen.update([stop, *(x for core in twin.cores.values() for x in (core.state, core.fault))])
    return seen


def test_random_programs(isa, monkeypatch):
    completed = set()
    run_step = numpy_chip.Step.run

    def recording(step):
        pc = step.core.pc
        run_step(step)
        completed.add(table().by_opcode[step.core.program[pc] >> OPCODE_SHIFT].name)

    monkeypatch.setattr(numpy_chip.Step, "run", recording)
    seen = sum((run_both(seed, slices=150) for seed in range(45)), Counter())
    # The comparison means little unless the programs reach everything.
    assert {each.name for each in table().instructions} - completed == {"trap"}
    assert {*table().states, *table().faults, "deadlock", "cycle_limit"} <= seen.keys()


@pytest.mark.slow
def test_many_random_programs(isa):
    first = 1000 + 100 * _core.available_isas().index(isa)
    for seed in range(first, first + 100):
        run_both(seed, slices=300)


@pytest.mark.parametrize("converter", [adc.single_slope, adc.sar], ids=repr)
def test_a_frame(isa, converter):
    config = ChipConfig(rows=3, columns=200, simd_divider=2, pardout_divider=3, data_words=8)
    scene = np.random.default_rng(0).integers(0, 256, (3, 200), np.uint8)
    chip = VSoC(scene, config=config)
    programmed(chip, converter).acquire_img()

    twin, egi = NumpyChip(config), Egi(runtime_of(chip).simulator)
    twin.scene = lambda tick: scene.astype(np.int64) * 256
    for asip, core in twin.cores.items():
        core.program = egi.read_words(asip, "program", config.program_words)
        core.data = list(egi.read_words(asip, "data", config.data_words))
        twin.start(asip, 0)
    assert twin.run(100_000) == "idle"
    assert np.array(twin.sent, "<u2").tobytes() == scene.tobytes()
    assert native_state(runtime_of(chip).simulator.native, config) == twin_state(twin)
