"""Seeded random converters as machine code: loops of many shapes, run for row after row.

Most can be fast-forwarded, and many have something in them that must prevent it.
"""

from generators.random_machine_code import encode
from vsoc import ChipConfig
from vsoc.isa.table import ASIPS

R0, LEFT, X_LOW = 256, 288, 352
ALWAYS, CARRY, NO_CARRY = 0, 4, 5
ROWS = 4


class Label:
    address = None


def linked(code):
    words = []
    for item in code:
        if isinstance(item, Label):
            item.address = len(words)
        else:
            words.append(item)
    return [
        encode(name, [getattr(each, "address", each) for each in operands])
        for name, *operands in words
    ]


def counted(turns, body):
    end = Label()
    return [("push", turns), ("loop", end), *body, end]


def random_chip(rng):
    """A configuration, and the words of each ASIP's program."""
    config = ChipConfig(
        rows=ROWS,
        columns=rng.choice([1, 40, 64, 128, 150]),
        pe_registers=6,
        activity_depth=rng.choice([4, 32, 32]),
        program_words=2000,
        data_words=16,
        return_depth=rng.choice([3, 64, 64]),
        fifo_words=rng.choice([4, 7, 64]),
        nominal_exposure=16,
        **{f"{name}_divider": rng.choice([1, 1, 2, 3]) for name in (*ASIPS, "pardout")},
    )
    turns = rng.randint(4, 7)
    programs = _matrix(rng, turns), _Converter(rng, config).program(turns), _readout(rng, config)
    return config, dict(zip(ASIPS, map(linked, programs), strict=True))


def _matrix(rng, turns):
    rows = [("push", 0), ("push", ROWS)]
    width = rng.choice([1, 1, 1, -1, 3, 255])
    pulse = [("index",), ("bit_and_value", ROWS - 1), ("row_pulse_value", width)]
    late = [("wait_value", rng.randint(1, 300)), *pulse] * (rng.random() < 0.15)
    exposure = [*rows, ("row_reset",), *rows, ("push", 1), ("row_expose_for",), ("row_wait",)]
    return [*exposure, *counted(turns, [("sync", 1), *pulse, ("sync", 1), *late]), ("ret",)]


def _readout(rng, config):
    burst = [("push", 0), ("push", config.columns), (rng.choice(["out_bytes", "out_words"]),)]
    end = [("trap", 9)] if rng.random() < 0.15 else [("ret",)]
    return [*counted(rng.randint(1, 6), [*burst, ("wait_value", rng.randint(1, 200))]), *end]


class _Converter:
    def __init__(self, rng, config):
        self.rng, self.config = rng, config
        self.step = rng.choice([16, 16, 64, 100, 7, 256])
        self.wildness = rng.choice([0, 0.1, 0.4])
        self.routines = []

    def program(self, turns):
        rng, columns = self.rng, self.config.columns
        first = rng.choice([0, 0, rng.randrange(columns)])
        window = [
            ("push", first),
            ("push", rng.choice([1, *[columns - first] * 5])),
            ("pe_window",),
        ]
        loops = [item for _ in range(rng.choice([1, 1, 2])) for item in self.loop(depth=0)]
        if rng.random() < 0.3:
            loops = [("pe_cmp", X_LOW, 30), ("pe_if", rng.randrange(14)), *loops, ("pe_end",)]
        # What the loops leave is used, so that a wrong value spreads and is found.
        after = [("pe_set", 5, rng.randrange(14)), ("pe_latch", R0, R0 + 1)] * (rng.random() < 0.7)
        clear = [("col_clear",)] * (rng.random() < 0.9)
        row = [*clear, ("sync", 0), ("sync", 0), *self.prelude(), *loops, *after]
        return [("reserve", 3), *window, *counted(turns, row), ("ret",), *self.routines]

    def prelude(self):
        rng, code = self.rng, []
        for register in range(4):
            code += rng.choice(
                [
                    *[[("pe_mov", register, 0)]] * 3,
                    [("pe_mov", register, rng.randrange(256))],
                    [("pe_add", register, X_LOW, rng.randrange(256))],
                    [("index",), ("pe_load", register)],
                    [],
                ]
            )
        if rng.random() < 0.2:
            code += [("index",), ("bit_and_value", 1), ("store", rng.randrange(4))]
        if rng.random() < 0.7:
            code += [("push", 0), ("put", rng.randrange(3))]
        return code

    def loop(self, depth):
        rng = self.rng
        turns = rng.choice([3, 12, 20, 40, 90][: 2 if depth else 5])
        shape = rng.choice(["counted", "counted", "jumps", "while", "early", "unrolled"])
        again, done = Label(), Label()
        count = [("load", 8 + depth), ("sub_value", 1), ("dup",), ("store", 8 + depth)]
        start = [("push", turns), ("store", 8 + depth)]
        if shape == "unrolled":
            return [item for _ in range(min(turns, 12 >> depth)) for item in self.body(2)]
        body = self.body(depth, has_index=shape in ("counted", "early"))
        if shape == "counted":
            return counted(turns, body)
        if shape == "jumps":
            return [*start, again, *body, *count, ("jump_nonzero", again)]
        if shape == "early":
            test = [("col_compare",), ("pe_if", CARRY), ("pe_any",), ("pe_end",)]
            return counted(turns, [*body, *test, ("jump_nonzero", done), ("leave",), done])
        leave = [("col_compare",), ("pe_exit", NO_CARRY, 0), ("pe_any",), ("jump_zero", done)]
        turn = [again, *body, *leave, *count, ("jump_nonzero", again), done]
        return [*start, ("pe_if", ALWAYS), *turn, ("pe_end",)]

    def body(self, depth, has_index=False):
        rng = self.rng
        drain = [("col_drain_value", self.step * rng.choice([1, 1, 1, 1, 2, -1]))]
        if has_index and rng.random() < 0.15:
            drain = [("index",), ("shl_value", 3), ("col_drain",)]
        code = [*drain, ("col_compare",)]
        for _ in range(rng.randint(1, 3)):
            code += self.statement(depth, has_index)
        return code

    def statement(self, depth, has_index):
        rng = self.rng
        a, b, c, d = rng.sample(range(4), 4) if rng.random() < 0.3 else range(4)
        if rng.random() < self.wildness:
            return self.wild_statement(depth)
        add, carry = rng.choice([("pe_add", "pe_adc"), ("pe_sub", "pe_sbc")])
        amount = rng.choice([1, 1, 77])
        scalar = [("index",)] if has_index else [("load", rng.randrange(4))]
        choices = [
            [(carry, a, R0 + a, 0)],
            [(carry, a, R0 + a, 0), (carry, b, R0 + b, 0)],
            [(add, a, R0 + a, amount), (carry, b, R0 + b, rng.choice([0, 3]))],
            [
                (add, c, R0 + a, amount),
                (carry, d, R0 + b, 0),
                ("pe_mov", a, R0 + c),
                ("pe_mov", b, R0 + d),
            ],
            [("pe_set", c, CARRY), ("pe_add", a, *rng.sample([R0 + a, R0 + c], 2))],
            [*scalar, ("pe_load", c)],
            [*scalar, ("pe_load_word", c, d)],
            [("col_drain_value", -self.step)],
            [("pick", 1), ("add_value", 3), ("put", rng.randrange(3))],
            [("wait_value", rng.randint(0, 4))],
        ]
        if depth > 1 or rng.random() < 0.6:
            return rng.choice(choices)
        inner = self.statement(depth + 1, has_index)
        other = [("pe_else",), *rng.choice(choices)] * (rng.random() < 0.3)
        return [("pe_if", rng.choice([CARRY, NO_CARRY])), *inner, *other, ("pe_end",)]

    def wild_statement(self, depth):
        rng, label = self.rng, Label()
        result, cell = rng.randrange(6), rng.randrange(4)
        a, b = (rng.choice([R0 + rng.randrange(6)] * 3 + [rng.randrange(256)]) for _ in range(2))
        operation = rng.choice(["add", "adc", "sub", "sbc", "and", "or", "xor"])
        kind = rng.randrange(8)
        if kind == 0 and depth < 2:
            return self.loop(depth + 1)
        if kind == 1:
            body = self.body(2)
            self.routines += [label, *body, ("ret",)]
            return [("call", label)]
        return rng.choice(
            [
                *[[(f"pe_{operation}", result, a, b)]] * 5,
                [(rng.choice(["pe_shl", "pe_shr", "pe_sar"]), result, a, rng.randrange(8))],
                [("pe_mov", result, a)],
                [("pe_mov", result, rng.choice([X_LOW, LEFT]))],
                [(rng.choice(["pe_cmp", "pe_cmpc"]), a, b)],
                [("pe_set", result, rng.randrange(14))],
                [("pe_if", ALWAYS), ("pe_exit", rng.randrange(14), rng.randrange(2)), ("pe_end",)],
                [("pe_if", rng.randrange(14)), ("pe_any",), ("pe_end",), ("store", cell)],
                [("load", cell), ("jump_zero", label), ("col_drain_value", 5), label],
                [("load", cell), ("add_value", 1), ("bit_and_value", 3), ("store", cell)],
                [("pick", 0), ("bit_and_value", 3), ("load_indexed", 0), ("pe_load", result)],
                [("pick", 2), ("push", 1), ("store_indexed", cell)],
                [("swap",), ("push", 5), ("slide", 1)],
                [("index",), ("drop", 1)],
                [("col_drain_value", rng.choice([2**23 - 1, -(2**23)]))],
                [("col_clear",)],
            ]
        )
