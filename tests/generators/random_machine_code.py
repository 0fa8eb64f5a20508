"""Seeded random chips and programs for them. Most operands are valid, so that runs are long."""

from vsoc import ChipConfig
from vsoc.isa.table import ASIPS, OPCODE_SHIFT, table

_BY_NAME = {each.name: each for each in table().instructions}
_WEIGHTS = {"trap": 0.05, "halt": 0.15, "ret": 0.3, "start": 0.6, "pe.window": 0.3, "pe.end": 0.3}
_WEIGHTS |= {"jmp": 0.3, "pe.else": 0.3, "pe.exit": 0.5, "leave": 0.4, "index": 0.4, "fetch": 0.4}
_WEIGHTS |= {"sync": 0.3, "gpio.rise": 0.3, "gpio.fall": 0.3, "pe.if": 2, "pe.latch": 2}
_TALK = {"sync": 5, "sync_all": 10, "post": 40, "fetch": 15, "start": 5, "ret": 5}


def random_config(rng):
    bus_words = rng.choice([1, 2, 4, 5])
    return ChipConfig(
        rows=rng.randint(1, 5),
        columns=rng.choice([1, 2, 63, 64, 65, 128, 192, 300]),
        pe_registers=rng.choice([2, 4, 24, 32]),
        activity_depth=rng.choice([3, 32]),
        program_words=rng.choice([200, 400]),
        data_words=16,
        stack_depth=rng.choice([12, 256, 256]),
        return_depth=rng.choice([3, 64]),
        mailbox_depth=rng.randint(1, 3),
        bus_words=bus_words,
        fifo_words=rng.choice([max(bus_words, 2), 7, 64]),
        nominal_exposure=rng.choice([16, 64, 4096, 65536]),
        **{f"{name}_divider": rng.choice([1, 1, 1, 2, 3]) for name in (*ASIPS, "pardout")},
    )


def random_program(rng, asip, config, talkative):
    """The programs of a talkative chip are full of barriers, mailboxes and remote calls."""
    choices = [each for each in table().instructions if each.runs_on(asip)]
    weights = [
        _WEIGHTS.get(each.mnemonic, 1) * (1 if each.group == "base" else 5) for each in choices
    ]
    if talkative:
        weights = [_TALK.get(each.name, 0) + w for each, w in zip(choices, weights, strict=True)]
    words = []
    while len(words) < config.program_words:
        (instruction,) = rng.choices(choices, weights)
        if rng.random() < 0.04:
            words += _nested_loops(rng, len(words))
        items = instruction.stack.split("--")[0].split()
        pushed = _stack_items(rng, items, asip, config) if rng.random() < 0.9 else []
        words += [encode("push", [value]) for value in pushed]
        codes = [_code(rng, each.kind, config, len(words)) for each in instruction.operands]
        word = encode(instruction.name, codes)
        words.append(word ^ 1 << rng.randrange(32) if rng.random() < 0.004 else word)
    return words[: config.program_words]


def _nested_loops(rng, address):
    """The start of two loops, which may end together. What follows is the rest of their bodies."""
    inner_end = address + rng.randint(5, 9)
    code = [
        ("push", rng.randint(1, 3)),
        ("loop", inner_end + rng.choice([0, 0, 4])),
        ("push", rng.randint(0, 3)),
        ("loop", inner_end),
        (rng.choice(["index", "index", "leave", "nop"]),),
    ]
    return [encode(name, codes) for name, *codes in code]


def encode(name, codes):
    instruction = _BY_NAME[name]
    word = instruction.opcode << OPCODE_SHIFT
    for operand, code in zip(instruction.operands, codes, strict=True):
        word |= code << operand.shift & operand.mask
    return word


def _number(rng):
    edge = rng.choice([0, 1, -1, 15, 16, 17, 127, 128, 255, 32767, -32768])
    return rng.choice([edge, rng.randint(-20, 20), rng.getrandbits(16)])


def _stack_items(rng, items, asip, config):
    size = config.rows if asip == "matrix" else config.columns
    first = rng.choice([0, 0, 64 % size, rng.randrange(size)])
    values = {
        "first": first,
        "row": first,
        "x": first,
        "count": rng.choice([size - first, rng.randint(0, size - first)]),
        "time": rng.randint(0, 4),
        "width": rng.choice([1, -1, rng.randint(-256, 255)]),
        "cycles": rng.randint(0, 5),
        "i": rng.randint(0, 7),
        "target": rng.randrange(config.program_words),
    }
    if items == ["count"]:
        values["count"] = rng.randint(-1, 4)
    sensible = rng.random() < 0.99 or items in (["cycles"], ["count"])
    return [values[item] if item in values and sensible else _number(rng) for item in items]


def _code(rng, kind, config, address):
    if rng.random() < 0.005 and kind.name != "n":
        return rng.getrandbits(kind.bits)
    register = rng.choice([0, 1, config.pe_registers - 1, rng.randrange(config.pe_registers)])
    sources = [256 + register] * 4 + [288 + register, 320 + register, 352, 353, _number(rng) % 256]
    codes = {
        "value": _number(rng),
        "target": address + rng.choice([1, 2, 5, 9, 9, 20, 20, -3]),
        "address": rng.randint(0, 8),
        "n": rng.randint(0, 3),
        "pins": rng.getrandbits(16),
        "charge": rng.choice([_number(rng), rng.getrandbits(24)]),
        "levels": rng.choice([0, 0, 1, 2]),
        "register": register,
        "source": rng.choice(sources),
    }
    return codes[kind.name] if kind.name in codes else rng.randrange(kind.codes)
