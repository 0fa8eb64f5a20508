"""Seeds for machine_code.cpp: hosts' scripts, in the format of tests/native/script_player.h.

In CI, tests/vsoc/sim runs the same generators' programs against stepping and the NumPy chip.
"""

import random
from dataclasses import replace

from generators.random_loops import random_chip
from generators.random_machine_code import random_config, random_program

from vsoc.isa.table import ASIPS
from vsoc.sim.egi import Egi

EXCHANGE, RUN, SCENE, GPIO, IDLE, RESTORE, DAMAGE, BREAKPOINT = range(8)


class Script:
    """Also a transport, which writes down what it is sent."""

    def __init__(self, config, noise):
        sizes = (
            *(config.rows, min(config.columns, 256), config.pe_registers - 1),
            *(config.activity_depth, config.program_words // 8, config.data_words),
            *(config.stack_depth, config.return_depth, config.mailbox_depth, config.bus_words),
            *(config.fifo_words, config.nominal_exposure.bit_length() - 4),
            *(getattr(config, f"{name}_divider") for name in (*ASIPS, "pardout")),
        )
        self.data = bytes(size - 1 for size in sizes) + noise.to_bytes(4, "little")

    def add(self, command, low=0, high=0):
        self.data += (command | low << 8 | high << 24).to_bytes(4, "little")

    def exchange(self, request):
        self.add(EXCHANGE, len(request))
        self.data += request
        return request


def script(rng, config, programs, starts, cycles):
    """Runs from each of the addresses in `starts`."""
    script = Script(config, rng.choice([0, 0, 1, rng.getrandbits(32)]))
    egi = Egi(script)
    for asip, words in programs.items():
        egi.write(asip, "program", *words)
    script.add(SCENE, rng.choice([12, 16, 24]) << 8 | rng.randrange(256), rng.choice([0, 0, 9]))
    for start in starts:
        egi.write(None, "reset", 0)
        script.add(IDLE, rng.randrange(100))
        for asip in ASIPS:
            egi.write(asip, "pc", start)
        egi.write(None, "start", 7)
        script.add(RUN, rng.randrange(cycles), rng.randrange(256))
        script.add(rng.choice([GPIO, RESTORE, BREAKPOINT]), rng.randrange(300), rng.randrange(3))
        script.add(DAMAGE, rng.randrange(1000), rng.randrange(256))
        script.add(RUN, cycles, rng.randrange(256))
    egi.read_words("simd", "pc", 7)
    egi.read_words(None, "cycles", 16)
    return script.data


def seeds():
    found = []
    for seed in range(40):
        rng = random.Random(seed)
        found.append(script(rng, *random_chip(rng), starts=[0], cycles=3000))
        config = replace(random_config(rng), program_words=96)
        programs = {asip: random_program(rng, asip, config, seed % 3 == 0) for asip in ASIPS}
        found.append(script(rng, config, programs, rng.sample(range(96), 3), cycles=100))
    return found
