"""Seeded programs in which the three ASIPs work together, and which always end."""

import random
import warnings

import numpy as np

from vsoc import ChipConfig, ChipWarning, VSoC, assemble
from vsoc.chip import runtime_of
from vsoc.isa.table import ASIPS

ROWS, COLUMNS = 4, 40
_BINARY = [
    "add",
    "sub",
    "and",
    "or",
    "xor",
    "shl",
    "shr",
    "sar",
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "ltu",
    "geu",
    "min",
    "max",
]


class Frame:
    """With `data`, paths and counts depend on the scene. With `races`, barriers are left out."""

    def __init__(self, seed, *, data=False, races=False):
        self.rng = rng = random.Random(seed)
        self.data, self.races = data, races
        self.labels = 0
        self.turns = rng.randint(0, 6)
        self.settings = {"turns": self.turns, "width": rng.randint(0, COLUMNS)}
        bus_words = rng.choice([1, 2, 4, 5])
        self.config = ChipConfig(
            rows=ROWS,
            columns=COLUMNS,
            mailbox_depth=rng.randint(1, 3),
            bus_words=bus_words,
            fifo_words=rng.choice([max(bus_words, 2), 7, 64]),
            nominal_exposure=64,
            **{f"{name}_divider": rng.choice([1, 1, 2, 3, 5]) for name in (*ASIPS, "pardout")},
        )
        self.scene = np.random.default_rng(seed).integers(0, 256, (ROWS, COLUMNS), np.uint8)
        self.code = {asip: [] for asip in ASIPS}
        self.write()
        self.source = "".join(
            f'[:{asip}] {{\n.import "asip_{asip}"\n.const turns, 0\n.const width, 1\n}}\n'
            f"[main:{asip}] {{\n{chr(10).join(lines)}\n}}\n"
            f"[routine:{asip}] {{\n{self.work(asip, 2)}\nret\n}}\n"
            for asip, lines in self.code.items()
        )
        self.program = assemble(self.source)

    def run(self, program, settings=None):
        chip = VSoC(self.scene, config=self.config)
        chip.program(program)
        settings = settings or self.settings
        for asip in ASIPS:
            runtime_of(chip).driver._egi.write(asip, "data", settings["turns"], settings["width"])
        # Random code may pulse a row at any time, and only its timing matters here.
        with warnings.catch_warnings(action="ignore", category=ChipWarning):
            return chip.run().tolist(), chip.stats

    def write(self):
        rng = self.rng
        for asip in ASIPS:
            self.code[asip] += [f"push {rng.randint(0, 9)}\nstore {at}" for at in (2, 3, 4)]
        self.add("matrix", f"push 0\npush {ROWS}\npush 4\nrow.expose.for")
        self.add("matrix", "row.wait")
        for asip in ASIPS:
            counted = rng.random() < 0.5
            self.code[asip].append("load turns\n" + ("loop {" if counted else "dup\njz end\n[top]"))
        closers = {asip: self.code[asip][-1].endswith("{") for asip in ASIPS}
        for _ in range(rng.randint(1, 4)):
            rng.choice([self.convert, self.send, self.send, self.mail, self.meet_all])()
        for asip, counted in closers.items():
            self.add(asip, "}" if counted else "sub 1\ndup\njnz top\n[end] drop 1")
        for asip in ASIPS[:2]:
            self.add(asip, "load 2\nload 3\nxor\npost readout")
            self.add("readout", f"fetch {asip}\nout")
        for asip in ASIPS:
            self.code[asip].append("ret")

    def add(self, asip, text):
        self.code[asip] += [self.work(asip), text, self.work(asip)]

    def meet(self, a, b):
        if self.races and self.rng.random() < 0.3:
            return
        if self.rng.random() < 0.2:
            self.add(a, f"push 1\npost {b}\nfetch {b}\ndrop 1")
            self.add(b, f"push 2\npost {a}\nfetch {a}\ndrop 1")
        else:
            self.add(a, f"sync {b}")
            self.add(b, f"sync {a}")

    def meet_all(self):
        for asip in ASIPS:
            self.add(asip, "sync")

    def convert(self):
        self.add("matrix", f"push {self.rng.randrange(ROWS)}\nrow.pulse 1")
        self.meet("matrix", "simd")
        self.add(
            "simd", "push 5\nloop {\ncol.drain 700\ncol.compare\npe.adc r0, r0, 3\n}\ncol.clear"
        )
        self.meet("matrix", "simd")

    def send(self):
        kinds = ["bytes", "words", "flags"] + ["sparse"] * self.data
        self.add("simd", "pe.and r2, r0, 1\npe.if eq\npe.latch r0, r1\npe.end")
        self.meet("simd", "readout")
        self.add("readout", f"push 0\nload width\nout.{self.rng.choice(kinds)}")
        self.meet("simd", "readout")

    def mail(self):
        sender, receiver = self.rng.sample(ASIPS, 2)
        for _ in range(self.rng.randint(1, 4)):
            self.add(sender, f"{self.value(sender)}\npost {receiver}")
            self.add(receiver, f"fetch {sender}\nstore {self.rng.randint(2, 4)}")

    def value(self, asip, in_loop=False):
        rng = self.rng
        leaves = [f"load {rng.randint(0, 4)}", f"push {rng.choice([0, 1, 3, -1, 32767, 200])}"]
        leaves += ["index"] * in_loop
        if self.data and asip == "simd":
            leaves.append(f"pe.cmp r0, {rng.randint(0, 40)}\npe.if ltu\npe.any\npe.end")
        if self.data:
            leaves.append("load 9")  # zero, which timing cannot know
        text = rng.choice(leaves)
        for _ in range(rng.randint(0, 2)):
            text += "\n" + rng.choice(
                [
                    f"{rng.choice(leaves)}\n{rng.choice(_BINARY)}",
                    f"{rng.choice(_BINARY)} {rng.randint(-2, 17)}",
                    rng.choice(["neg", "not", "and 3\nload.at 0", "dup\nadd"]),
                    rng.choice(["push 5\ncall int_mul", "push 7\ncall int_mod"]),
                ]
            )
        return text

    def work(self, asip, depth=0, in_loop=False):
        """Code that leaves the stack as it is."""
        rng = self.rng
        self.labels += 1
        label = f"l{self.labels}"

        def value():
            return self.value(asip, in_loop)

        def inner(in_loop=in_loop):
            return self.work(asip, depth + 1, in_loop)

        kinds = [
            lambda: "",
            lambda: "\n".join(["nop"] * rng.randint(1, 9)),
            lambda: f"{value()}\nstore {rng.randint(2, 4)}",
            lambda: f"{value()}\nand 7\nwait",
            lambda: f"{value()}\n{value()}\nand 1\nstore.at 2",
            lambda: {"simd": "pe.add r1, r1.left, r0", "readout": f"{value()}\nout"}.get(asip, ""),
        ]
        if depth < 2:
            kinds += [
                lambda: f"{value()}\njz {label}\n{inner()}\n[{label}] nop",
                lambda: f"{value()}\nand 3\nloop {{\n{inner(True)}\nnop\n}}",
                lambda: (
                    f"push 3\nloop {{\n{value()}\njz {label}\nleave\n[{label}] {inner(True)}\n}}"
                ),
                lambda: f"{value()}\nand 3\n[{label}] {inner()}\nshr 1\ndup\njnz {label}\ndrop 1",
                lambda: rng.choice(["call routine", "push routine\ncall"]),
            ]
        return rng.choice(kinds)()
