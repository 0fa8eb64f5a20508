"""Edits of whole tokens and lines, most of which get past a parser, and a few of single bytes."""

import re

TOKEN = re.compile(rb"\d[\w.]*|\w+|[ \t]+|[<>=!+*/&|^%@:-]{1,3}|.", re.S)
NUMBERS = [
    *(
        str(2**bits + step).encode()
        for bits in (1, 7, 8, 15, 16, 31, 32, 63, 64)
        for step in (-1, 0)
    ),
    *b"0 -1 3 1000 0.5 1e39 1e999 0x 09".split(),
    b"9" * 5000,
]


def kind(token):
    return token[:1].isdigit(), token[:1].isalpha(), token.isspace()


class Mutator:
    """Takes its material from the input itself and from the seeds."""

    def __init__(self, seeds):
        self.lines = [line for seed in seeds for line in seed.splitlines(keepends=True)]
        self.tokens = sorted({token for seed in seeds for token in TOKEN.findall(seed)})

    def __call__(self, data, random):
        for _ in range(random.choice((1, 1, 2, 4))):
            edit = random.choices((self.token, self.line, self.byte), (6, 3, 1))[0]
            data = edit(data or b"\n", random)
        return data

    def token(self, data, random):
        tokens = TOKEN.findall(data)
        at = random.choice([n for n, each in enumerate(tokens) if not each.isspace()] or [0])
        old, span = tokens[at], slice(at, at + random.randint(1, 8))
        match random.randrange(8):
            case 0:
                del tokens[span]
            case 1:
                tokens[span] *= random.choice((2, 2, 3, 200))
            case 2:
                tokens[at] = random.choice(self.tokens)
            case 3 | 4 if old[:1].isdigit():
                tokens[at] = random.choice(NUMBERS)
            case _:
                pool = random.choice((tokens, self.tokens))
                tokens[at] = random.choice([t for t in pool if kind(t) == kind(old)] or [old])
        return b"".join(tokens)

    def line(self, data, random):
        lines = data.splitlines(keepends=True)
        at = random.randrange(len(lines))
        pool = random.choice((lines, self.lines))
        first = random.randrange(len(pool))
        lines[at : at + random.randint(0, 2)] = pool[first : first + random.randint(0, 3)]
        return b"".join(lines)

    def byte(self, data, random):
        at = random.randrange(len(data))
        tail = random.choice((data[at + 1 :], data[at + 1 :], data[at:], b""))
        return data[:at] + random.randbytes(1) + tail
