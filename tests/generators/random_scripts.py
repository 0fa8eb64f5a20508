"""Seeded SMIL scripts with aliases, loops, branches, functions and elements."""

import random
import textwrap

IMAGES, NUMBERS = ("p", "q", "r", "s"), ("m", "n")
ELEMENTS = [
    *(f"smil.{name}SE" for name in ("Squ", "Squ", "Cross", "Hex", "Horiz", "Vert")),
    *("smil.SquSE0", "smil.StrElt(False, (0, 2, 3))", "smil.StrElt(True, (1, 3))", "se", "se"),
]
FILTERS = "erode dilate erode dilate open close gradient topHat dualTopHat mean median buildOpen fillHoles maxima distance"
PAIRS = "add sub addNoSat subNoSat mul div inf sup equ diff low grtOrEqu"
TWO_IMAGES = "absDiff bitAnd bitOr bitXOr logicXOr mask build dualBuild geoDilate"


class Writer(random.Random):
    def __init__(self, seed):
        super().__init__(seed)
        self.name, self.helpers, self.loops = f"trial{seed}", [], 0

    def word(self, words):
        return self.choice(words.split())

    def number(self):
        name, other = self.choice(NUMBERS), self.choice(IMAGES)
        fixed = [0, 1, 2, 255, self.randint(0, 255), self.randint(0, 30)]
        return self.choice(
            [*map(str, fixed), f"{name} % 256", f"{other}.getDataTypeMax()", f"{other}.getWidth()"]
        )

    def element(self):
        return f"{self.choice(ELEMENTS)}({self.choice([0, 1, 1, 1, 2, 3, 'n % 3'])})"

    def image(self, depth=2):
        kind = self.random()
        if depth == 0 or kind < 0.5:
            return self.choice(IMAGES)
        if kind < 0.56 and self.helpers:
            return f"{self.choice(self.helpers)}({self.image(0)}, {self.image(depth - 1)}, {self.number()})"
        if kind < 0.62:
            return f"(~{self.image(depth - 1)})"
        if kind < 0.68:
            return f"smil.Image({self.image(0)}, clone={self.random() < 0.6})"
        if kind < 0.71:
            return f"({self.image(depth - 1)} if {self.condition()} else {self.image(0)})"
        op = self.word("+ - * / & | & | < <= > >= == !=")
        is_constant = op not in ("==", "!=") and self.random() < 0.4
        return f"({self.image(depth - 1)} {op} {f'({self.number()})' if is_constant else self.image(depth - 1)})"

    def measure(self):
        image = self.image(1)
        return self.choice(
            [
                f"smil.{self.word('minVal maxVal area')}({image})",
                f"int(smil.vol({image}))",
                f"{image}.getPixel(2, 1)",
                f"smil.minVal({image}, True)",
            ]
        )

    def condition(self):
        return self.choice(
            [
                f"{self.choice(NUMBERS)} % 2",
                f"{self.choice(NUMBERS)} % 3 != 1",
                f"smil.area({self.image(0)}) % 2 == 0",
            ]
        )

    def simple(self):
        out, other, a, b = self.choice(IMAGES), self.choice(IMAGES), self.image(), self.image(1)
        operand = self.choice([b, self.number()])
        return self.choice(
            [
                *[f"smil.{self.word(FILTERS)}({self.choice([a, out])}, {out}, {self.element()})"]
                * 4,
                *[f"smil.{self.word(PAIRS)}({a}, {operand}, {out})"] * 2,
                f"smil.{self.word(TWO_IMAGES)}({a}, {b}, {out})",
                *[f"{out} = {a}"] * 3,
                f"{out}, {other} = {other}, {self.choice([out, b])}",
                f"{out} {self.word('+= -= *= /= &= |= <<')} {self.choice([b, f'({self.number()})'])}",
                f"{out} = smil.Image({self.randint(1, 4)}, 2, {other}.getTypeAsString()); smil.inv(first, {out})",
                f"smil.threshold({a}, {self.number()}, {self.number()}, {out})",
                f"smil.test({a}, {operand}, {self.choice([other, self.number()])}, {out})",
                f"smil.{self.word('copy clone cast vertFlip')}({a}, {out})",
                f"smil.translate({a}, n % 5 - 2, 1, {out})",
                f"smil.hBuild({a}, {self.number()}, {out}, {self.element()})",
                f"{out}.setPixel(m % 9, 1, {self.number()})",
                f"smil.drawRectangle({out}, n % 7 - 2, 1, 6, m % 20, {self.number()})",
                f"smil.cast({a}, wide); smil.erode(wide, wide); smil.{self.word('cast copy')}(wide, {out})",
                *[f"{self.choice(NUMBERS)} = ({self.choice(NUMBERS)} + {self.measure()}) % 1000"]
                * 2,
                f"print({self.measure()}, m, n)",
                f"se = {self.element()}",
            ]
        )

    def block(self, count, depth, ending=None):
        lines = []
        for _ in range(count):
            kind = self.random()
            if depth and kind < 0.1:
                lines += [f"if {self.condition()}:", self.inner(depth, ending)]
                lines += ["else:", self.inner(depth, ending)] if self.random() < 0.5 else []
            elif depth and kind < 0.22:
                self.loops += 1
                counted = f"for i{self.loops} in range({self.choice([2, 3, 'm % 4', 'n % 3'])}):"
                open_ended = f"k{self.loops} = 0\nwhile k{self.loops} < 3:\n    k{self.loops} += 1"
                lines += [
                    self.choice([counted, counted, open_ended]),
                    self.inner(depth, [*(ending or []), "break", "continue"]),
                ]
            elif ending and kind < 0.28:
                lines += [f"if {self.condition()}:", f"    {self.choice(ending)}"]
            else:
                lines.append(self.simple())
        return "\n".join(lines)

    def inner(self, depth, ending):
        return textwrap.indent(self.block(self.randint(1, 3), depth - 1, ending), "    ")

    def functions(self):
        start = (
            "wide, se = smil.Image(p, 'UINT16'), smil.CrossSE()\nfirst = smil.Image(p, clone=True)"
        )
        parts = []
        for index in range(self.randint(0, 2)):
            returns = [f"return {each}" for each in (*IMAGES, "p + s")]
            body = f"r, s, n = p / 2, q, m + 1\n{start}\n{self.block(self.randint(1, 4), 1, returns)}\n{self.choice(returns)}"
            self.helpers.append(f"{self.name}_{index}")
            parts.append(f"def {self.helpers[-1]}(p, q, m):\n{textwrap.indent(body, '    ')}\n")
        saves = "\n".join(
            f"{e}.save(f'out_{self.name}_{e}.pgm' if {e}.getDataTypeMax() < 256 else 'out_{self.name}_{e}.png')"
            for e in self.sample(IMAGES, self.randint(1, 4))
        )
        body = f"p, q = smil.Image(sys.argv[1]), smil.Image(sys.argv[2])\nr, s = smil.Images(2, p)\nm, n = int(sys.argv[3]), 5\n{start}\n"
        body += f"{self.block(self.randint(4, 14), 2)}\n{saves}\nprint('{self.name}', m, n)"
        return "\n".join(
            [*parts, f"def {self.name}():\n{textwrap.indent(body, '    ')}\n\n{self.name}()\n"]
        )


def random_script(seeds):
    return "\n".join(Writer(seed).functions() for seed in seeds)
