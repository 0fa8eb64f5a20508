"""The simulator's slow twin: the machine of docs/chip.md, written as plainly as possible.

It visits every tick, retries every waiting instruction, integrates light for every pixel, keeps a
real stack of activity masks and moves each word through the FIFO. It shares nothing with the C++
but the instruction table, which it reads through the disassembler.
"""

import operator
from collections import deque
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from vsoc.isa.disassemble import disassemble_word

NAMES = ("matrix", "simd", "readout")
OPERATIONS = ("pe_operations", "column_steps", "pixel_reads", "pixel_writes")


def signed(value):
    return (int(value) + 0x8000) % 0x10000 - 0x8000


def unsigned(value):
    return int(value) % 0x10000


ALU = {
    "add": operator.add,
    "sub": operator.sub,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "shl": lambda a, b: a << min(unsigned(b), 16),
    "shr": lambda a, b: unsigned(a) >> unsigned(b),
    "sar": lambda a, b: a >> unsigned(b),
    **{name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "ltu": lambda a, b: unsigned(a) < unsigned(b),
    "geu": lambda a, b: unsigned(a) >= unsigned(b),
    "min": min,
    "max": max,
}


class Fault(Exception):
    pass


class Wait(Exception):
    """The instruction cannot be done yet. `can_go` says whether it could be now."""

    def __init__(self, state, can_go):
        self.state, self.can_go = state, can_go


@cache
def decode(word, name):
    mnemonic, *operands = disassemble_word(word, name).replace(",", "").split()
    return mnemonic, [int(each) if each.lstrip("-").isdigit() else each for each in operands]


@dataclass
class Loop:
    start: int
    end: int
    turns: int
    turn: int = 0


@dataclass
class Core:
    name: str
    divider: int
    program: list
    data: list
    stack: list = field(default_factory=list)
    returns: list = field(default_factory=list)
    pc: int = 0
    state: str = "idle"
    fault: str = "none"
    busy_until: int = 0
    wait: Wait | None = None
    barrier: frozenset | None = None
    stalls: int = 0
    instructions: int = 0

    def go_to(self, address):
        while self.returns and isinstance(loop := self.returns[-1], Loop) and loop.end == address:
            loop.turn += 1
            if loop.turn < loop.turns:
                address = loop.start
                break
            self.returns.pop()
        self.pc = address


class Columns:
    """The PE array."""

    def __init__(self, config):
        self.config = config
        self.x = np.arange(config.columns)
        self.registers = np.zeros((config.pe_registers, config.columns), np.int64)
        self.c, self.z, self.n, self.v = np.zeros((4, config.columns), bool)
        self.charge = np.zeros(config.columns, np.int64)
        self.latch = np.zeros(config.columns, np.int64)
        self.flagged = np.zeros(config.columns, bool)
        self.set_window(0, config.columns)

    def set_window(self, first, count):
        self.edges = first, max(first, first + count - 1)
        self.window = (self.x >= first) & (self.x < first + count)
        self.on = self.window.copy()
        self.scopes = []  # [those who wait for `else`, those who wait for `end`]

    def read(self, source):
        if isinstance(source, int):
            return np.full(len(self.x), source)
        name, _, part = source.partition(".")
        if name == "x":
            return self.x % 256 if part == "low" else self.x // 256
        where = self.x + {"": 0, "left": -1, "right": 1}[part]
        return self.registers[int(name[1:]), where.clip(*self.edges).clip(0, len(self.x) - 1)]

    def write(self, register, values):
        row = self.registers[int(register[1:])]
        row[self.on] = np.broadcast_to(values, row.shape)[self.on] % 256

    def set_flags(self, c, z, n, v):
        for flag, value in zip((self.c, self.z, self.n, self.v), (c, z, n, v), strict=True):
            flag[self.on] = np.broadcast_to(value, flag.shape)[self.on]

    def holds(self, condition):
        less = self.n != self.v
        true = {
            ("always", "never"): np.ones_like(less),
            ("eq", "ne"): self.z,
            ("c", "nc"): self.c,
            ("minus", "plus"): self.n,
            ("lt", "ge"): less,
            ("le", "gt"): less | self.z,
            ("leu", "gtu"): self.c | self.z,
        }
        return next(mask ^ (condition == p[1]) for p, mask in true.items() if condition in p)

    def arithmetic(self, name, a, b):
        chained = name in ("adc", "sbc", "cmpc")
        sign = 1 if name in ("add", "adc") else -1
        carry = self.c * chained
        exact = a + sign * (b + carry)
        as_signed = (a ^ 128) - 128 + sign * ((b ^ 128) - 128 + carry)
        zero = (exact % 256 == 0) & (self.z | (not chained))
        overflow = (as_signed < -128) | (as_signed > 127)
        self.set_flags((exact < 0) | (exact > 255), zero, exact % 256 > 127, overflow)
        return exact

    def logic(self, name, a, b):
        shifts = {"shl": a << b % 8, "shr": a >> b % 8, "sar": (a ^ 128) - 128 >> b % 8}
        value = (shifts[name] if name in shifts else ALU[name](a, b)) % 256
        self.set_flags(False, value == 0, value > 127, False)
        return value

    def scope(self, levels=0):
        if levels >= len(self.scopes):
            raise Fault("activity_underflow")
        return self.scopes[-1 - levels]

    def add_charge(self, amounts):
        self.charge = (self.charge + amounts + 2**31) % 2**32 - 2**31


class NumpyChip:
    def __init__(self, config):
        self.config = config
        self.now = 0
        self.cores = {
            name: Core(
                name,
                getattr(config, f"{name}_divider"),
                [0] * config.program_words,
                [0] * config.data_words,
            )
            for name in NAMES
        }
        self.photo, self.stored = np.zeros((2, config.rows, config.columns), np.int64)
        self.scene = lambda tick: np.zeros_like(self.photo)
        self.operations = dict.fromkeys(OPERATIONS, 0)
        self.open_until = np.zeros(config.rows)
        self.pes = Columns(config)
        self.sent = []
        self.gpio_in = self.gpio_out = 0
        self.edges = {"rise": 0, "fall": 0}
        self.reset()

    # ---- The host's side ----

    def reset(self):
        for core in self.cores.values():
            core.state, core.fault, core.wait, core.barrier = "idle", "none", None, None
            core.stack, core.returns = [], []
        self.mailboxes = {(a, b): deque() for a in NAMES for b in NAMES}
        self.exposure_ends = 0
        self.pes.set_window(0, self.config.columns)
        self.fifo = deque()

    def start(self, name, address):
        core = self.cores[name]
        core.pc, core.state, core.busy_until = address, "running", self.now

    def set_gpio_inputs(self, levels):
        self.edges["rise"] |= levels & ~self.gpio_in
        self.edges["fall"] |= ~levels & self.gpio_in
        self.gpio_in = levels

    def run(self, max_cycles):
        limit = self.now + max_cycles
        cores = self.cores.values()
        while True:
            if any(core.state == "faulted" for core in cores):
                return "fault"
            stuck = [core.wait is not None and not core.wait.can_go() for core in cores]
            done = [core.state == "idle" for core in cores]
            if not self.fifo and all(map(operator.or_, stuck, done)):
                return "deadlock" if any(stuck) else "idle"
            if self.now == limit:
                return "cycle_limit"
            self.tick()

    # ---- One master cycle ----

    def tick(self):
        for core in self.cores.values():
            alive = core.state not in ("idle", "faulted")
            if alive and self.now % core.divider == 0 and self.now >= core.busy_until:
                self.attempt(core)
        if self.now % self.config.pardout_divider == 0:
            self.sent += [self.fifo.popleft() for _ in range(min(2, len(self.fifo)))]
        exposed = self.open_until > self.now
        self.photo[exposed] += self.scene(self.now)[exposed]
        for core in self.cores.values():
            core.stalls += core.wait is not None
        self.now += 1

    def attempt(self, core):
        stack = list(core.stack)
        core.state, core.wait = "running", None
        try:
            Step(self, core).run()
        except Wait as wait:
            core.stack, core.state, core.wait = stack, wait.state, wait
        except Fault as fault:
            core.stack, core.state, core.fault = stack, "faulted", fault.args[0]


class Step:
    """One try at one instruction. It pops first, and makes sure of room before any effect."""

    def __init__(self, chip, core):
        self.chip, self.core, self.config, self.pes = chip, core, chip.config, chip.pes
        self.next, self.cycles, self.complete = core.pc + 1, 1, True

    def run(self):
        core = self.core
        word = core.program[core.pc] if core.pc < len(core.program) else 0
        mnemonic, operands = decode(word, core.name)
        registers = [each.split(".")[0][1:] for each in map(str, operands) if each[0] == "r"]
        if mnemonic == ".word" or any(
            int(number) >= self.config.pe_registers for number in registers if number.isdigit()
        ):
            raise Fault("illegal_instruction")
        unit, _, rest = mnemonic.partition(".")
        if unit in ("row", "pe", "col", "bus", "out", "gpio"):
            getattr(self, unit)(rest, *operands)
        elif unit in ("sync", "post", "fetch", "start"):
            getattr(self, unit)(*operands)
        else:
            self.base(mnemonic, *operands)
        if unit in ("pe", "col"):
            counter = "pe_operations" if unit == "pe" else "column_steps"
            self.chip.operations[counter] += int(self.pes.window.sum())
        core.busy_until = self.chip.now + self.cycles * core.divider
        core.instructions += self.complete
        if self.complete and core.state != "idle":
            core.go_to(self.next)

    def pop(self, count, then_push=0):
        stack = self.core.stack
        if len(stack) < count:
            raise Fault("stack_underflow")
        if len(stack) - count + then_push > self.config.stack_depth:
            raise Fault("stack_overflow")
        return [stack.pop() for _ in range(count)][::-1]

    def push(self, *values):
        self.core.stack += map(signed, values)

    def change(self, pops, function, pushes=1):
        self.push(*function(*self.pop(pops, pushes)))

    def jump(self, address):
        self.next, self.cycles = address, 2

    def target(self, address):
        if unsigned(address) >= self.config.program_words:
            raise Fault("program_address")
        return unsigned(address)

    def cell(self, address):
        if unsigned(address) >= self.config.data_words:
            raise Fault("data_address")
        return unsigned(address)

    def push_return(self, entry):
        if len(self.core.returns) == self.config.return_depth:
            raise Fault("return_overflow")
        self.core.returns.append(entry)

    def innermost_loop(self):
        if not self.core.returns or not isinstance(self.core.returns[-1], Loop):
            raise Fault("no_loop")
        return self.core.returns[-1]

    def operand_or_pop(self, operand):
        return self.pop(1)[0] if operand is None else operand

    def base(self, name, n=None):
        core, data = self.core, self.core.data
        match name:
            case "push":
                self.change(0, lambda: [n])
            case "dup":
                self.change(1, lambda a: [a, a], 2)
            case "swap":
                self.change(2, lambda a, b: [b, a], 2)
            case "drop":
                self.pop(n)
            case "reserve":
                self.change(0, lambda: [0] * n, n)
            case "slide":
                self.change(n + 1, lambda *items: items[-1:])
            case "pick":
                self.change(n + 1, lambda *items: [*items, items[0]], n + 2)
            case "put":
                self.change(n + 2, lambda *items: [items[-1], *items[1:-1]], n + 1)
            case "load":
                self.change(0, lambda: [data[self.cell(n)]])
            case "load.at":
                self.change(1, lambda i: [data[self.cell(n + i)]])
            case "store" | "store.at":
                value, *index = self.pop(1 + (name == "store.at"))
                data[self.cell(n + sum(index))] = value
            case "neg" | "not":
                self.change(1, lambda a: [-a if name == "neg" else ~a])
            case _ if name in ALU:
                self.change(1 + (n is None), lambda a, b=n: [ALU[name](a, b)])
            case "jmp" | "jz" | "jnz":
                if name == "jmp" or (self.pop(1) == [0]) == (name == "jz"):
                    self.jump(self.target(n))
            case "call":
                self.jump(self.target(self.operand_or_pop(n)))
                self.push_return(core.pc + 1)
            case "ret":
                while core.returns and isinstance(core.returns[-1], Loop):
                    core.returns.pop()
                if core.returns:
                    self.jump(core.returns.pop())
                else:
                    core.state = "idle"
            case "loop":
                (turns,) = self.pop(1)
                if not core.pc < n <= self.config.program_words:
                    raise Fault("program_address")
                if turns <= 0:
                    self.jump(n)
                elif n > core.pc + 1:
                    self.push_return(Loop(core.pc + 1, n, turns))
            case "leave":
                self.jump(self.innermost_loop().end)
                core.returns.pop()
            case "index":
                self.change(0, lambda: [self.innermost_loop().turn])
            case "wait":
                self.cycles = max(1, unsigned(self.operand_or_pop(n)))
            case "halt":
                core.returns, core.state = [], "idle"
            case "trap":
                raise Fault("trap")
            case _:
                assert name == "nop"

    # ---- Between ASIPs ----

    def sync(self, peer=None):
        core = self.core
        core.barrier = frozenset(NAMES if peer is None else (core.name, peer))
        others = [self.chip.cores[name] for name in core.barrier - {core.name}]
        if not all(other.state == "barrier" and other.barrier == core.barrier for other in others):
            raise Wait("barrier", lambda: False)
        for other in others:
            other.state, other.wait, other.busy_until = "running", None, self.chip.now + 1
            other.instructions += 1
            other.go_to(other.pc + 1)

    def require(self, state, can_go):
        if not can_go():
            raise Wait(state, can_go)

    def post(self, peer):
        box, (value,) = self.chip.mailboxes[self.core.name, peer], self.pop(1)
        self.require("mailbox_full", lambda: len(box) < self.config.mailbox_depth)
        box.append(value)

    def fetch(self, peer):
        box = self.chip.mailboxes[peer, self.core.name]
        self.pop(0, 1)
        self.require("mailbox_empty", lambda: bool(box))
        self.push(box.popleft())

    def start(self, peer):
        other, address = self.chip.cores[peer], self.target(*self.pop(1))
        self.require("peer_busy", lambda: other.state == "idle")
        other.pc, other.state, other.busy_until = address, "running", self.chip.now + 1

    # ---- The matrix ----

    def span(self, first, count, size, fault):
        if first < 0 or count < 0 or first + count > size:
            raise Fault(fault)
        return slice(first, first + count)

    def row(self, name, width=None):
        chip = self.chip
        if name == "wait":
            self.cycles = max(1, -((chip.now - chip.exposure_ends) // self.core.divider))
            return
        if width is not None:
            items = [*self.pop(1), 1, width]
        else:
            items = self.pop(3 if name in ("expose.for", "pulse") else 2)
        rows = self.span(*items[:2], self.config.rows, "rows")
        if name in ("reset", "mem"):
            chip.operations["pixel_writes"] += chip.photo[rows].size
        if name == "reset":
            chip.photo[rows] = 0
        elif name == "mem":
            chip.stored[rows] = chip.photo[rows]
        elif name == "expose.for":
            chip.open_until[rows] = end = chip.now + 16 * unsigned(items[2])
            chip.exposure_ends = max(chip.exposure_ends, end)
        elif name == "pulse":
            if not -256 <= items[2] <= 255:
                raise Fault("pulse_width")
            photo, stored = (
                np.minimum(cells[rows] // self.config.nominal_exposure, 2**23 - 1)
                for cells in (chip.photo, chip.stored)
            )
            chip.operations["pixel_reads"] += photo.size
            self.pes.add_charge(items[2] * (photo - stored).sum(axis=0))
        else:
            chip.open_until[rows] = {"expose": np.inf, "shut": 0}[name]

    # ---- The columns ----

    def columns(self, first, count):
        return self.span(first, count, self.config.columns, "columns")

    def pe(self, name, *operands):
        pes = self.pes
        match name, *operands:
            case ["window"]:
                first, count = self.pop(2)
                self.columns(first, count)
                pes.set_window(first, count)
            case "mov", out, a:
                pes.write(out, pes.read(a))
            case "load", *outs:
                (value,) = self.pop(1)
                for out, byte in zip(outs, (value, value >> 8), strict=False):
                    pes.write(out, byte)
            case "set", out, condition:
                pes.write(out, pes.holds(condition) * 1)
            case "add" | "adc" | "sub" | "sbc", out, a, b:
                pes.write(out, pes.arithmetic(name, pes.read(a), pes.read(b)))
            case "cmp" | "cmpc", a, b:
                pes.arithmetic(name, pes.read(a), pes.read(b))
            case "if", condition:
                if len(pes.scopes) == self.config.activity_depth:
                    raise Fault("activity_overflow")
                pes.scopes.append([pes.on & ~pes.holds(condition), np.zeros_like(pes.on)])
                pes.on = pes.on & pes.holds(condition)
            case ["else"]:
                scope = pes.scope()
                pes.on, scope[:] = scope[0], [np.zeros_like(pes.on), scope[1] | pes.on]
            case "exit", condition, levels:
                pes.scope(levels)[1] |= pes.on & pes.holds(condition)
                pes.on = pes.on & ~pes.holds(condition)
            case ["end"]:
                pes.on = pes.on | pes.scope()[0] | pes.scope()[1]
                pes.scopes.pop()
            case ["any"]:
                self.change(0, lambda: [pes.on.any()])
            case "latch", low, high:
                pes.latch[pes.window] = (pes.read(low) + 256 * pes.read(high))[pes.window]
                pes.flagged = pes.on.copy()
            case _, out, a, b:
                pes.write(out, pes.logic(name, pes.read(a), pes.read(b)))

    def col(self, name, amount=None):
        pes = self.pes
        if name == "clear":
            pes.charge[pes.on] = 0
        elif name == "drain":
            pes.add_charge(-16 * self.operand_or_pop(amount) * pes.on)
        else:
            pes.set_flags(pes.charge >= 0, False, False, False)

    # ---- Readout ----

    def hits(self, columns):
        return (np.flatnonzero(self.pes.flagged[columns]) + columns.start).tolist()

    def bus(self, name):
        if name == "read":
            self.push(*self.pes.latch[self.columns(*self.pop(1), 1)])
            return
        hits = self.hits(self.columns(*self.pop(2)))
        self.push(len(hits) if name == "hits" else [*hits, -1][0])

    def send(self, words, room=None):
        fifo, room = self.chip.fifo, room or len(words)
        if len(fifo) + room > self.config.fifo_words:
            raise Wait("fifo_full", lambda: True)
        fifo.extend(map(unsigned, words))

    def out(self, name):
        if not name:
            self.send(self.pop(1))
            return
        pes, columns = self.pes, self.columns(*self.pop(2))
        if name == "sparse":
            hits = self.hits(columns)[:1]
            self.send([word for x in hits for word in (x, pes.latch[x])], room=2)
            resume = hits[0] + 1 if hits else None
        else:
            bits = {"bytes": 8, "words": 16, "flags": 1}[name]
            values = (pes.flagged if name == "flags" else pes.latch)[columns].tolist()
            beat = values[: self.config.bus_words * 16 // bits]
            packed = sum(value % 2**bits << bits * i for i, value in enumerate(beat))
            self.send([packed >> shift for shift in range(0, bits * len(beat), 16)])
            resume = columns.start + len(beat) if len(beat) < len(values) else None
        if resume is not None:
            self.push(resume, columns.stop - resume)
            self.complete = False

    def gpio(self, name, pins=None):
        chip = self.chip
        if name == "in":
            self.change(0, lambda: [chip.gpio_in])
        elif name == "out":
            chip.gpio_out = unsigned(*self.pop(1))
        else:
            state = "rising_edge" if name == "rise" else "falling_edge"
            self.require(state, lambda: bool(chip.edges[name] & pins))
            chip.edges[name] &= ~pins
