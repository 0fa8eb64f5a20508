"""Seeded random Hisui programs over integers, each with the same program in Python's own."""

import numpy as np

from generators.random_hisui import random_image

DTYPES = ["uint8"] * 3 + ["int8", "uint16", "uint16", "int16", "int32", "uint32"]
NUMBERS = [0, 1, 3, -2, 700, -5000, 70_000, 20_000_000, 2**31 - 1, -(2**31)]


def wrap(value, bits=64, is_signed=True):
    low = -(1 << bits - 1) if is_signed else 0
    return (value - low) % (1 << bits) + low


def divide(a, b):
    return wrap(abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)) if b else 0


def remainder(a, b):
    return wrap(a - divide(a, b) * b) if b else 0


class RandomIntegers:
    """Blocks over the images a and b and the numbers n and k. A text is (Hisui, Python)."""

    def __init__(self, rng, blocks=3):
        self.rng, self.names, self.outputs = rng, ["n", "k"], []
        self.dtypes = [rng.choice(DTYPES) for _ in "ab"]
        parts = [rng.choice([self.map, self.map, self.total])(f"r{n}") for n in range(blocks)]
        head = f"(image)a, (image)b, (int)n, (int)k > main > {', '.join(self.outputs)}"
        self.source = head + " {\n" + "\n".join(hisui for hisui, _ in parts) + "\n}\n"
        self.python = "\n".join(python for _, python in parts)

    def arguments(self, height, width):
        images = [random_image(self.rng, each, (height, width)) for each in self.dtypes]
        most = self.rng.choice([4, 6, len(NUMBERS)])
        return *images, *self.rng.choices(NUMBERS[:most], k=2)

    def expected(self, a, b, n, k):
        """Run the Python program, and return its outputs."""
        height, width = a.shape

        def at(image, x, y):
            return int(image[min(max(y, 0), height - 1), min(max(x, 0), width - 1)])

        units = [(y, x) for y in range(height) for x in range(width)]
        names = {**globals(), **locals(), "np": np}
        exec(self.python, names)
        return [names[each.partition(")")[2]] for each in self.outputs]

    # ---- Expressions ----

    def leaf(self, names):
        rng = self.rng
        dx, dy = rng.randint(-2, 2), rng.randint(-1, 1)
        number = str(rng.choice([1, 2, 3, 255, 1000, 65535, 1 << 20, 2**31 - 1]))
        name = rng.choice(names)
        return rng.choice(
            [
                *[("p.V", "at(a, x, y)"), ("b[p].V", "at(b, x, y)")] * 2,
                (f"p[{dx}, {dy}].V", f"at(a, x + {dx}, y + {dy})"),
                ("p[n, 0].V", "at(a, x + n, y)"),
                ("b[p.x * k, p.y - n].V", "at(b, x * k, y - n)"),
                *[("p.x", "x"), ("p.y", "y"), ("a.width", "width")],
                *[(number, number), (name, name)] * 3,
            ]
        )

    def expression(self, depth, names):
        if depth == 0:
            return self.leaf(names)
        rng = self.rng
        bits, sign, count = rng.choice([8, 16, 32]), rng.choice(["", "u"]), rng.randint(1, 34)
        forms = [(f"({{0}} {op} {{1}})", f"wrap({{0}} {op} {{1}})") for op in "++--***&|^"]
        forms += [
            ("({0} / {1})", "divide({0}, {1})"),
            ("({0} % {1})", "remainder({0}, {1})"),
            ("({0} / 9)", "divide({0}, 9)"),
            (f"({{0}} << {count // 2})", f"wrap({{0}} << {count // 2})"),
            (f"({{0}} >> {count})", f"({{0}} >> {count})"),
            ("({0} << {1})", "wrap({0} << ({1} & 63))"),
            ("({0} >> {1})", "({0} >> ({1} & 63))"),
            ("({0} & 1023)", "({0} & 1023)"),
            ("min({0}, {1})", "min({0}, {1})"),
            ("max({0}, {1})", "max({0}, {1})"),
            ("abs({0})", "wrap(abs({0}))"),
            ("(-{0})", "wrap(-{0})"),
            ("({0} < {1} ? {0} : 7)", "({0} if {0} < {1} else 7)"),
            (f"((long)({sign}int{bits}){{0}})", f"wrap({{0}}, {bits}, {not sign})"),
            ("((int)((uint32){0} * (uint32){1} >> 9))", "(wrap({0} * {1}, 32, False) >> 9)"),
            ("((long)((uint64){0} / 3))", "(wrap({0}, 64, False) // 3)"),
        ]
        operands = self.expression(depth - 1, names), self.expression(rng.randrange(depth), names)
        return tuple(
            form.format(*texts) for form, *texts in zip(rng.choice(forms), *operands, strict=True)
        )

    # ---- Statements ----

    def update(self):
        """Change v by a value that does not read it, so that v is no hash."""
        rng = self.rng
        (term, python), (test, python_test) = (self.expression(1, self.names) for _ in "12")
        return rng.choice(
            [
                (f"v *= {term};", f"v = wrap(v * {python})"),
                ("v = v * v / 3;", "v = divide(wrap(v * v), 3)"),
                (
                    f"if ({test} > 99) v -= {term};",
                    f"v = wrap(v - {python} * ({python_test} > 99))",
                ),
                (
                    f"(pixel)q@around(p, n & 1, 1) {{ v += q.V * {term}; }}",
                    f"v = wrap(v + {python} * sum(at(a, x + i, y + j) "
                    "for i in range(-(n & 1), (n & 1) + 1) for j in (-1, 0, 1)))",
                ),
                (
                    f"(int)i@range(k & 3) {{ v = max(v, i * {term}); }}",
                    f"v = max([v, *(wrap(i * {python}) for i in range(k & 3))])",
                ),
                (
                    f"(int)i@range(3) {{ v = (3 * v + {term}) / 4; }}",
                    "; ".join([f"v = divide(wrap(3 * v + {python}), 4)"] * 3),
                ),
            ]
        )

    def map(self, name):
        rng = self.rng
        dtype = rng.choice(["uint8", "int16", "int32", "int64", "int64"])
        steps = [tuple(f"v = {each}" for each in self.expression(2, self.names))]
        steps[0] = steps[0][0] + ";", steps[0][1]
        steps += [self.update() for _ in range(rng.randint(0, 2))]
        last, python = self.expression(1, ["v"]) if rng.random() < 0.4 else ("0", "0")
        hisui, lines = (" ".join(each[0] for each in steps), [each[1] for each in steps])
        limits = np.iinfo(dtype)
        lines.append(f"{name}[y, x] = min(max(wrap(v + {python}), {limits.min}), {limits.max})")
        self.outputs.append(f"(image){name}")
        return (
            f"{name} = blank(a, 1, {dtype}); (pixel)p@a {{ {hisui} {name}[p] = v + {last}; }}",
            f"{name} = np.zeros(a.shape, '{dtype}')\nfor y, x in units: {'; '.join(lines)}",
        )

    def total(self, name):
        """A reduction in a variable without a type, which later blocks may use."""
        term, python = self.expression(2, self.names)
        own = f"{name}own"
        update, python = self.rng.choice(
            [
                *[(f"R += {term};", f"R = wrap(R + {python})")] * 2,
                (f"R = max(R, {term});", f"R = max(R, {python})"),
                (f"if ({term} > p.V) R += 1;", f"R += {python} > at(a, x, y)"),
                (
                    f"R = 31 * R + p.V + (int8){term};",
                    f"R = wrap(31 * R + at(a, x, y) + wrap({python}, 8), 32)",
                ),
            ]
        )
        self.outputs.append(f"(long){name}")
        self.names.append(name if "31" in update[:7] else own)
        return (
            f"R = 5; (pixel)p@a {{ {update} }} {name} = R;".replace("R", own),
            f"R = 5\nfor y, x in units: {python}\n{name} = R".replace("R", own),
        )
