"""Seeded random Hisui programs of scatters, arrays of any rank and the rarer built-ins."""

import numpy as np

from generators.random_hisui import random_image

PIXELS = ["uint8", "int8", "uint16", "int16", "int32", "uint32", "int64"]
PIXELS += ["float16", "float32", "float32", "float64"]
FUNCTIONS = ["tan", "tanh", "asin", "acos", "atan", "log2", "log10", "sign", "isnan"]


class RandomScatters:
    """One function of several blocks over the image a and the number n."""

    def __init__(self, rng, blocks=3):
        self.rng, self.outputs = rng, []
        self.dtypes = [rng.choice(["uint8", "int16", "float32", "float64"])]
        kinds = [self.scatter, self.scatter, self.array, self.maths]
        lines = [rng.choice(kinds)(f"r{index}") for index in range(blocks)]
        head = f"(image)a, (int)n > main > {', '.join(self.outputs)}"
        self.source = head + " {\n" + "\n".join(lines) + "\n}\n"

    def arguments(self, height, width):
        return random_image(self.rng, self.dtypes[0], (height, width)), self.rng.randint(0, 5)

    def integer(self):
        """A number that is not negative."""
        forms = ["((int)p.V & 255)", "((int)p[1, -1].V & 63)", "p.x", "(p.x + p.y)", "n", "1"]
        return self.rng.choice([*forms, "p.y", "(p.y / 3 + n)", "popcount(p.y)"])

    def term(self):
        forms = ["p.V", "p[0, 1].V", f"{self.integer()} - 9", f"{self.integer()} * 0.3", "1"]
        return self.rng.choice([*forms, "p.V * 1e3", "p.V > 5"])

    def block(self, body):
        """The body for each pixel p, in some kind of block and perhaps under a condition."""
        rng = self.rng
        forms = ["{}", "{}", f"if ({self.integer()} % 3 > 0) {{{{ {{}} }}}}"]
        body = rng.choice([*forms, "(int)i@range(n & 3) {{ {} }}"]).format(body)
        heads = ["(pixel)p@a"] * 4 + ["(pixel)p@region(a, 1, n, 900, 99)", "(pixel)p@scan(a, up)"]
        if rng.random() < 0.15:
            return f"(box)b@tiles(a, 5, 2) {{ (pixel)p@b {{ {body} }} }}"
        return f"{rng.choice(heads)} {{ {body} }}"

    def scatter(self, name):
        rng, channels = self.rng, self.rng.choice([1, 1, 2, 3, 6])
        sizes = rng.choice([("7", "3"), ("a.width + 1", "a.height + 1"), ("n + 1", "200")])
        sizes = rng.sample([*sizes, "4"], 3) if rng.random() < 0.3 else sizes
        ways, updates = [rng.choice(["+", "+", "min", "max"]) for _ in range(channels)], []
        for _ in range(rng.randint(1, 3)):
            channel = rng.randrange(channels)
            is_whole = len(set(ways)) == 1 and rng.random() < 0.6
            at = ", ".join(f"{self.integer()} % ({size})" for size in sizes)
            chosen = f"{self.integer()} % {channels}" if len(set(ways)) == 1 else channel
            target = f"{name}[{at}]" if is_whole else f"{name}[{at}].C[{chosen}]"
            if ways[channel] == "+":
                updates.append(f"{target} {rng.choice('+-')}= {self.term()};")
            else:
                updates.append(f"{target} = {ways[channel]}({target}, {self.term()});")
        self.outputs += [f"({'volume' if len(sizes) > 2 else 'image'}){name}", f"(long){name}count"]
        made = f"{name} = blank({', '.join(sizes)}, {channels}, {rng.choice(PIXELS)});"
        filled = f"(pixel)q@{name} {{ q = 20 - q.x; }}"
        scattered = self.block(f"{' '.join(updates)} {name}count += 1;")
        z = ", 1" if len(sizes) > 2 else ""
        dilated = f"(pixel)q@{name} {{ q = max(q[-1, 0{z}], q[0, 1{z}]); }}"
        return f"{made} {filled} {scattered} {rng.choice(['', '', dilated])}"

    def array(self, name):
        """An array that one block updates, and another reads beside a constant one."""
        rng = self.rng
        shape = rng.choices(["1", "2", "3", "n + 1", "17"], k=rng.randint(3, 5))

        def element(array, shape):
            return array + "".join(f"[{self.integer()} % ({each})]" for each in shape)

        target, term = element(name, shape), self.integer()
        updates = [f"+= {term}", f"^= {term}", f"= max({target}, {term})", f"= {term}"]
        table = str(np.arange(12).reshape(3, 2, 2).tolist()).translate(str.maketrans("[]", "{}"))
        reads = f"{element(name, shape)} - {element(f'{name}table', (3, 2, 2))}"
        self.outputs += [f"(array){name}", f"(image){name}read"]
        return (
            f"{name} = zeros({', '.join(shape)}, {rng.choice(['int', 'long'])}); "
            f"{self.block(f'{target} {rng.choice(updates)};')} {name}table = {table}; "
            f"{name}read = blank(a, 1, int32); (pixel)p@a {{ {name}read[p] = {reads}; }}"
        )

    def maths(self, name):
        rng, x, y, z = self.rng, self.term(), self.term(), self.term()
        count = rng.randint(2, 7)
        taps = ", ".join(f"p[{rng.randint(-1, 1)}, {rng.randint(-1, 1)}].V" for _ in range(count))
        values = [
            f"{rng.choice(FUNCTIONS)}(({x}) / 99.0)",
            rng.choice([f"hypot({x}, {y})", f"fma({x}, {y}, {z})"]),
            f"sort({{{taps}}})[{rng.choice([0, count // 2, f'{self.integer()} % {count}'])}]",
            rng.choice([f"popcount((long)({x}))", f"sample(a, {x}, {y})"]),
        ]
        self.outputs.append(f"(image){name}")
        stores = " ".join(f"{name}[p].C[{k}] = {value};" for k, value in enumerate(values))
        return f"{name} = blank(a, 4, float64); (pixel)p@a {{ {stores} }}"
