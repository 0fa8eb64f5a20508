"""Seeded random Hisui programs with jumps, steps, constants and lists, each with a twin in Python.

The checker resolves all of those before there is any IR, so the interpreter cannot vouch for them.
"""

import textwrap

import numpy as np

_PRELUDE = """
(const int)c, (int)add = 1 > Fixed > (int)r { if (c <= 0) return add; return c + Fixed(c / 2 - 1); }
(image)a, (int)k > Step > (image)b {
  if (k % 3 == 0) return a;
  b = blank(k % 3 == 1 ? a.width : (a.width + 1) / 2, a.height, 3, uint8);
  table = zeros(256, uint8);
  (int)i@range(255, -1, -1) { table[i] = (i * 7 + k) & 255; }
  (pixel)p@b { p = p.x & 1 ? table[a[p][1, 0]] : a[p] * {1, 0, 1}; }
}
"""


def _fixed(c, add=1):
    return add if c <= 0 else c + _fixed(c // 2 - 1)


def _step(a, k):
    if k % 3 == 0:
        return a
    x = np.arange(a.shape[1] if k % 3 == 1 else (a.shape[1] + 1) // 2)
    looked_up = a[:, np.minimum(x + 1, a.shape[1] - 1)].astype(int) * 7 + k & 255
    return np.where(x[:, None] & 1, looked_up, a[:, x] * [1, 0, 1]).astype(np.uint8)


class RandomJumps:
    """Jumps in a function of numbers, in a pixel block that calls it, and among lists of images."""

    def __init__(self, rng):
        self.rng, self.count = rng, 0
        helper = self.body(3, ["v", "w"], [("return @;", "return @")], self.arithmetic)
        unit = self.body(2, ["v", "w"], [("continue;", "continue")], self.effect)
        returns = [
            ("return {l[1], Step(b, @)};", "return [l[1], Step(b, @)]"),
            ("return;", "return l"),
        ]
        images = self.body(2, ["v", "w"], returns, self.image)
        self.source = f"""{_PRELUDE}
(int)v, (int)w > Number > (int)r {{ {helper[0]} return v + w; }}
(image)b, (int)v, (int)w > Images > (list)l {{ l = {{b, b}}; {images[0]} }}
(image)a, (int)n > main > (image)grey, (long)sum, (image)first, (image)second {{
  grey = blank(a, 1, int32);
  sum = 0;
  (pixel)p@a {{ v = p.R; w = p.G + n; {unit[0]} grey[p] += Number(v, w); }}
  l = Images(a, n, a.width);
  first = l[0];
  second = l[1];
}}"""
        self.python = f"""
def Number(v, w):
{textwrap.indent(helper[1], "    ")}
    return v + w
def Images(b, v, w):
    l = [b, b]
{textwrap.indent(images[1], "    ")}
    return l
def main(a, n):
    grey, sum = np.zeros(a.shape[:2], np.int32), 0
    for p in np.ndindex(grey.shape):
        v, w = int(a[p][0]), int(a[p][1]) + n
{textwrap.indent(unit[1], "        ")}
        grey[p] += Number(v, w)
    return [grey, sum, *Images(a, n, a.shape[1])]
"""

    def expected(self, *arguments):
        names = {"np": np, "Fixed": _fixed, "Step": _step}
        exec(self.python, names)
        return names["main"](*arguments)

    def arguments(self, height, width):
        pixels = np.random.default_rng(self.rng.getrandbits(32)).integers(
            0, 256, (height, width, 3)
        )
        return pixels.astype(np.uint8), self.rng.randrange(40)

    # Each statement is a pair: its text in Hisui, and in Python. No value is ever negative.

    def value(self, names):
        a, b = self.rng.choices(names, k=2)
        return self.rng.choice([f"({a} + {self.rng.randrange(9)})", f"(3 * {a} + {b} & 255)"])

    def test(self, names):
        return f"{self.value(names)} % {self.rng.randint(2, 5)} {self.rng.choice(['<', '=='])} 1"

    def arithmetic(self, names):
        name, value = self.rng.choice("vw"), self.value(names)
        forms = [(f"{name} = {value};", f"{name} = {value}"), (f"{name}++;", f"{name} += 1")]
        return self.rng.choice(forms)

    def effect(self, names):
        text = self.rng.choice(["grey[p] += {}", "sum += {}", "v = {}"]).format(self.value(names))
        return f"{text};", text

    def image(self, names):
        target, source = self.rng.choices(["b", "l[0]", "l[1]"], k=2)
        text = f"{target} = Step({source}, {self.value(names)})"
        swap = "l = {l[1], l[0]};", "l = [l[1], l[0]]"
        return self.rng.choice([(f"{text};", text)] * 2 + [swap, self.arithmetic(names)])

    def body(self, depth, names, jumps, plain, may_end=False):
        rng = self.rng
        kinds = [self.branch, self.branch, self.loop] if depth else []
        parts = [
            rng.choice(kinds)(depth - 1, names, jumps, plain)
            if kinds and rng.random() < 0.7
            else plain(names)
            for _ in range(rng.randint(0 if may_end else 2, 2 if may_end else 3))
        ]
        if may_end and rng.random() < 0.45:
            value = self.value(names)
            parts.append([each.replace("@", value) for each in rng.choice(jumps)])
        return " ".join(it[0] for it in parts), "\n".join(it[1] for it in parts) or "pass"

    def branch(self, depth, names, jumps, plain):
        test = self.test(names)
        then, otherwise = (self.body(depth, names, jumps, plain, may_end=True) for _ in "ab")
        otherwise = otherwise if self.rng.random() < 0.4 else ("", "pass")
        first, second = (textwrap.indent(each[1], "    ") for each in (then, otherwise))
        return (
            f"if ({test}) {{ {then[0]} }} else {{ {otherwise[0]} }}",
            f"if {test}:\n{first}\nelse:\n{second}",
        )

    def loop(self, depth, names, jumps, plain):
        rng, self.count = self.rng, self.count + 1
        i, start = f"i{self.count}", ("", "")
        fixed = rng.choice(["2", "4, 0, -2", "1, 6, 3"])
        match rng.randrange(4):
            case 0:
                head = f"{i} = 0; while ({i} < 2)", f"{i} = 0\nwhile {i} < 2:"
                start = f"{i}++;", f"{i} += 1\n"
            case 1:
                head = f"(int){i}@range({fixed})", f"for {i} in range({fixed}):"
                start = f"w = w + Fixed({i}) & 255;", f"w = w + Fixed({i}) & 255\n"
            case _:
                bounds = rng.choice([fixed, "v & 3", "w & 3, -1, -2", "0, 4, 2 + (v & 1)"])
                head = f"(int){i}@range({bounds})", f"for {i} in range({bounds}):"
        jumps = [*jumps, ("break;", "break"), ("continue;", "continue")]
        body = self.body(depth, [*names, i], jumps, plain, may_end=True)
        return (
            f"{head[0]} {{ {start[0]} {body[0]} }}",
            f"{head[1]}\n{textwrap.indent(start[1] + body[1], '    ')}",
        )
