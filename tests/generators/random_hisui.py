"""Seeded random Hisui programs, and images for them."""

import numpy as np

DTYPES = ["uint8", "uint16", "int16", "int32", "int64", "float32", "float64"]


def random_image(rng, dtype, shape):
    """Strided or flipped now and then, and with the type's edge values among the rest."""
    rng = np.random.default_rng(rng.getrandbits(32))
    large = (shape[0] * 2, shape[1] * 2 + 1, *shape[2:])
    if dtype.startswith("float"):
        pixels = (rng.normal(0, 100, large) * 4).round() / 4
        edges = [np.nan, np.inf, -np.inf, -0.0, 3e9, -1e19, 1e-30]
    else:
        info = np.iinfo(dtype)
        pixels = (
            rng.integers(info.min, info.max, large, endpoint=True)
            >> rng.integers(0, info.bits, large) // 2
        )
        edges = [info.min, info.max, 0, 1]
    pixels = pixels.astype(dtype)
    chosen = rng.random(large) < 0.03
    with np.errstate(over="ignore"):  # float16 makes infinities of the large ones
        pixels[chosen] = rng.choice(np.array(edges, dtype), chosen.sum())
    views = [pixels[: shape[0], 1 : shape[1] + 1], pixels[::-2, : shape[1]], pixels[::2, 1::2]]
    return [*views, views[0].copy()][rng.integers(4)]


class RandomPipeline:
    """A graph of stages over the images a and b: stencils, resampling, scans and measures."""

    def __init__(self, rng, stages=7, channels=None):
        self.rng, self.lines, self.outputs = rng, [], []
        self.channels = channels or rng.choice([1, 1, 3, 3, 2, 4])
        self.dtypes = [rng.choice(["uint8"] * 5 + DTYPES) for _ in "ab"]
        self.levels = {"a": 0, "b": 0}
        self.border("a"), self.border("b")
        for index in range(stages):
            kinds = [self.stencil] * 4 + [self.resample, self.scan, self.separable, self.window] * 2
            kinds += [self.measure, self.repeat, self.look_up]
            rng.choice(kinds)(f"i{index}")
        for name in dict.fromkeys(
            [list(self.levels)[-1], *rng.sample(list(self.levels), rng.randint(0, 1))]
        ):
            self.outputs.append(f"(image){name}")
        head = f"(image)a, (image)b, (int)n, (float)t > main > {', '.join(self.outputs)}"
        self.source = head + " {\n" + "\n".join(self.lines) + "\n}\n"

    def arguments(self, height, width):
        return RandomProgram.arguments(self, height, width)

    def border(self, name):
        rule = self.rng.choice(["clamp"] * 3 + ["mirror", "mirror", "wrap", "7", "n"])
        self.lines.append(f"{name}.border = {rule};")

    def recent(self, level=None):
        names = [name for name, own in self.levels.items() if level in (None, own)]
        return self.rng.choice(names[-1:] * 4 + names[-3:] + names)

    def taps(self, source, x="p.x", y="p.y"):
        rng, channel = (
            self.rng,
            f".C[{self.rng.randrange(self.channels)}]" * (self.rng.random() < 0.15),
        )
        steps = [0, 0, 0, -1, -1, 1, 1, 2, -3, 5]
        dx = [str(step) for step in steps] * 2 + ["(p.y & 1)", "(p.x & 1)", "(n & 3)"]
        count = rng.choice([0, 1, 2, 3])
        places = [f"{x} + {rng.choice(dx)}, {y} + {rng.choice(steps)}" for _ in range(count)]
        return [f"{source}[{place}]{channel}" for place in places or [f"{x}, {y}"]]

    def define(self, name, level, size, terms, before=""):
        rng, value = self.rng, terms[0]
        for term in terms[1:]:
            forms = [
                "({} + {})",
                "({} - 2 * {})",
                "min({}, {})",
                "max({}, {})",
                "(({} + {}) / 2 + 0)",
            ]
            value = rng.choice(forms).format(value, term)
        value = rng.choice(["{}"] * 5 + ["{} * t", "{} / 3 + n", "{} * (1 + p.x % 2)"]).format(
            value
        )
        kind = rng.choice(["uint8"] * 4 + ["int16", "float32"] * 2 + DTYPES)
        self.lines.append(
            f"{name} = blank({size}, {self.channels}, {kind}); (pixel)p@{name} {{ {before} p = {value}; }}"
        )
        self.levels[name] = level
        self.border(name)

    def stencil(self, name):
        rng, source = self.rng, self.recent()
        other, before = self.recent(self.levels[source]), ""
        terms = self.taps(source) + self.taps(other) * (rng.random() < 0.4)
        if rng.random() < 0.25:
            r = rng.choice([1, 1, 2])
            before = (
                f"s = 0 * {source}[0, 0]; (int)j@range(-{r}, {r + 1}) {{ (int)i@range(-{r}, {r + 1}) "
                f"{{ s += {source}[p.x + i, p.y + j]; }} }}"
            )
            terms.append("(s / 8 + 0)")
        self.define(name, self.levels[source], source, terms, before)

    def separable(self, name):
        rng, source = self.rng, self.recent()
        rule = rng.choice(["clamp", "mirror", "wrap"])
        places = rng.sample(["{}[p.x + {}, p.y]", "{}[p.x, p.y + {}]"], 2)
        for made, place in zip((f"{name}half", name), places, strict=True):
            if rng.random() < 0.9:
                self.lines.append(f"{source}.border = {rule};")
            steps = range(-rng.randint(0, 2), rng.randint(2, 3))
            self.define(made, self.levels[source], source, [place.format(source, k) for k in steps])
            self.levels[name], source = self.levels[made], made
        del self.levels[f"{name}half"]

    def window(self, name):
        rng, source = self.rng, self.recent()
        xs, ys = (
            range(-rng.randint(0, most), rng.randint(1, 3)) for most in (rng.choice([1, 2, 9]), 1)
        )
        taps = {(x, y): f"{source}[p.x + {x}, p.y + {y}]" for x in xs for y in ys}
        weighted = " + ".join(
            f"{(x % 3 + 1) * (2 * y - 1)} * {tap}" for (x, y), tap in taps.items()
        )
        extreme = f"{rng.choice(['min', 'max'])}({', '.join(taps.values())}, {source}[p])"
        self.define(
            name, self.levels[source], source, [rng.choice([f"(({weighted}) / 16 + 0)", extreme])]
        )

    def look_up(self, name):
        source, size = self.recent(), self.rng.choice([256, 256, 300])
        self.lines.append(
            f"{name}table = zeros({size}, uint8); (int)k@range({size}) {{ {name}table[k] = (k * 37 + n) & 255; }}"
        )
        self.define(
            name, self.levels[source], source, [f"{name}table[(int){source}[p].C[0] & 255]"]
        )

    def resample(self, name):
        rng, source = self.rng, self.recent()
        level = self.levels[source]
        if level > 0 and rng.random() < 0.7:
            like, form = (
                self.recent(level - 1),
                rng.choice(["p.{0} / 2", "(p.{0} - 1) / 2", "(p.{0} >> 1) + (p.{0} & 1)"]),
            )
            terms = self.taps(source, form.format("x"), form.format("y")) + self.taps(like)
            self.define(name, level - 1, like, terms)
        else:
            k = rng.choice([2, 2, 2, 3, 4])
            size = f"({source}.width + 1) / {k}, {source}.height / {k}"
            self.define(name, level + 1, size, self.taps(source, f"{k} * p.x", f"{k} * p.y"))

    def scan(self, name):
        rng, source = self.rng, self.recent()
        self.lines.append(f"{name} = {source};")
        self.levels[name] = self.levels[source]
        axes = rng.choice([("down", "up"), ("right", "left"), ("down", "up", "right", "left")])
        for order in rng.choices(axes, k=rng.randint(1, 3)):
            near = ["p[0, {}]" if order in ("down", "up") else "p[{}, 0]"] * 2
            back = -1 if order in ("down", "right") else 1
            first, second = near[0].format(back), near[1].format(back * rng.choice([2, 1, -1, 3]))
            other = rng.choice(["", "", f" + {self.recent()}[p]"])
            self.lines.append(
                f"(pixel)p@scan({name}, {order}) {{ p = (2 * {first} + p + {second}{other}) / 4 + 0; }}"
            )

    def measure(self, name):
        rng, source = self.rng, self.recent()
        term = f"(int)p[{rng.randint(-1, 1)}, {rng.randint(-1, 1)}].C[0]"
        kind, start, update = rng.choice(
            [
                ("long", "", f"R += {term};"),
                ("long", "", "R += (int)p.C[0];"),
                ("long", "R = 0;", f"R = max(R, {term});"),
                ("long", "", f"if ({term} > 99) R = p.x + 1000 * p.y;"),
                ("array", "R = zeros(16, int);", f"R[{term} & 15] += 1;"),
                ("array", "", f"if (({term} & 63) == 1) emit(R, p.x, p.y);"),
            ]
        )
        self.outputs.append(f"({kind}){name}")
        self.lines.append(f"{start} (pixel)p@{source} {{ {update} }}".replace("R", name))

    def repeat(self, name):
        source, turns = self.recent(), self.rng.choice(["2", "3", "n & 3"])
        self.levels[name] = self.levels[source]
        self.lines.append(
            f"{name} = {source}; (int)k@range({turns}) {{ (pixel)p@{name} {{ p = max(p[-1, 0], p[1, 1] - k); }} }}"
        )


class RandomProgram:
    """One function of several blocks over the images a and b and the numbers n and t."""

    def __init__(self, rng, blocks=5, channels=None):
        self.rng = rng
        self.channels = channels or rng.choice([1, 1, 3, 3, 4, 2])
        self.dtypes = [rng.choice(["uint8"] * 7 + DTYPES) for _ in "ab"]
        self.outputs, lines = [], []
        for image in "ab":
            lines.append(f"{image}.border = {rng.choice(['clamp', 'mirror', 'wrap', '7', 'n'])};")
        for index in range(blocks):
            self.whole = rng.random() < 0.5  # whether values are whole pixels
            self.variables = []
            kind = rng.choice([self.map] * 5 + [self.reduction] * 3 + [self.scan, self.tiles])
            lines.append(kind(f"r{index}"))
        head = f"(image)a, (image)b, (int)n, (float)t > main > {', '.join(self.outputs)}"
        self.source = head + " {\n" + "\n".join(lines) + "\n}\n"

    def arguments(self, height, width):
        rng = self.rng
        shapes = [(height, width, self.channels)] * 2
        if rng.random() < 0.3:
            shapes[1] = (
                height + rng.randint(0, 2),
                max(0, width - rng.randint(0, 9)),
                self.channels,
            )
        images = [random_image(rng, *each) for each in zip(self.dtypes, shapes, strict=True)]
        return *images, rng.choice([0, 1, 2, -1, 3, 100]), rng.choice([0.5, -2.25, 90.1])

    def sample(self):
        rng = self.rng
        near = f"{rng.randint(-2, 2)}, {rng.randint(-2, 2)}"
        text, image = rng.choice(
            [("p", 0), ("b[p]", 1), *[(f"p[{near}]", 0)] * 3, ("b[p.x + n, p.y - 1]", 1)] * 3
            + [("a[p.y, p.x / 2]", 0), ("p[p.y & 1, n]", 0), ("a[n, 0]", 0)]
        )
        text += "" if self.whole else f".C[{rng.randrange(self.channels)}]"
        return text, self.dtypes[image].startswith("float")

    def expression(self, depth):
        """The text, and whether it is real."""
        rng = self.rng
        if depth == 0:
            numbers = [
                (str(rng.choice([0, 1, "0x2", 3, 9, 127, 255, 256, 1000, 70000])), False)
            ] * 4
            numbers += [("n", False), ("p.x", False), ("p.y", False), ("t", True), ("0.3", True)]
            return rng.choice(
                [self.sample(), self.sample(), rng.choice(numbers + self.variables * 4)]
            )
        (x, x_real), (y, y_real) = self.expression(depth - 1), self.expression(rng.randrange(depth))
        is_real = x_real or y_real
        whole = "{}" if is_real else "floor{}"  # a whole quotient may not become a real unasked
        forms = [(f"({x} {op} {y})", is_real) for op in "++--*"]
        forms += [(whole.format(f"({x} / {y})"), is_real)]
        forms += [(f"({x} {rng.choice(['<', '>=', '==', '!=', '&&', '||'])} {y})", False)]
        forms += [(f"{name}({x}, {y})", is_real) for name in ("min", "max")]
        forms += [
            (f"abs({x} - {y})", is_real),
            (f"(-{x})", x_real),
            (f"{'' if x_real else 'floor'}({x} / {rng.choice([2, 3, 9, 25, -7])})", x_real),
        ]
        forms += [(f"({x} > {self.expression(0)[0]} ? {y} : {x})", is_real)]
        forms += [
            rng.choice(
                [
                    (f"((int){x})", False),
                    (f"((long){x})", False),
                    (f"((double){x})", True),
                    (f"((float){x})", True),
                    (f"(!{x})", False),
                ]
            )
        ]
        if is_real:
            forms += [
                (
                    f"{rng.choice(['sqrt', 'floor', 'round'] * 3 + ['exp', 'log', 'sin'])}({x} + {y})",
                    True,
                )
            ] * 2
        else:
            forms += [(f"({x} {rng.choice(['&', '|', '^', '%', '<<', '>>'])} {y})", False)] * 2
            forms += [
                (f"({x} {rng.choice(['%', '<<', '>>', '&'])} {rng.choice([1, 3, 7, 12])})", False),
                (f"(~{x})", False),
            ]
        return rng.choice(forms)

    def number(self, depth, integer=False):
        saved = self.whole, self.variables
        self.whole, self.variables = False, [] if self.whole else self.variables
        text, is_real = self.expression(depth)
        self.whole, self.variables = saved
        return f"((int){text})" if integer and is_real else text

    def like(self, is_real, depth=2):
        text, found = self.expression(depth)
        return f"((int){text})" if found and not is_real else text

    def statements(self):
        """Sets v."""
        rng, (first, is_real) = self.rng, self.expression(2)
        is_real |= self.whole and self.dtypes[0].startswith("float")
        lines = [f"v = {first}{' + 0 * p' * self.whole} + 0;"]
        self.variables = [("v", is_real)]
        q = "q" if self.whole else "q.C[0]"
        q = q if is_real else f"(int){q}"
        for _ in range(rng.randint(0, 2)):
            weight = rng.choice(["1", "(2 - abs(q.dx)) * (q.dy + 3)", "q.dx * 2", "(q.dx + q.dy)"])
            radius = rng.choice(["1", "1", "2, 1", "n & 1"])
            forms = [
                f"if ({self.number(2)} > {self.number(1)}) v = {self.like(is_real)}; else v -= {self.like(is_real, 1)};",
                f"(pixel)q@around(p, {radius}) {{ v += {weight} * {q}; }}",
                f"(pixel)q@around(p, {radius}) {{ v = {rng.choice(['max', 'min'])}(v, {q}); }}",
                f"(int)i@range({rng.choice(['3', 'n & 3'])}) {{ if ({self.number(1)} > 90 * i) break; v += i + {self.like(is_real, 1)}; }}",
                f"{{ (int)k = {self.number(1, True)} & 3; while (k > 0) {{ k -= 1; v += {self.like(is_real, 0)}; }} }}",
                f"{{ u = zeros(2, int); (int)i@range(2) {{ if ({self.number(1)} > 9) u[i] += (int16){self.number(1, True)}; }} v += u[0] - u[1]; }}",
                f"{{ w = {{1, -2, 4}}; v += w[({self.number(1, True)} & 255) % 3]; }}",
            ]
            lines.append(rng.choice(forms))
        return " ".join(lines)

    def image(self, name, channels=None):
        self.outputs.append(f"(image){name}")
        dtype = self.rng.choice(["uint8"] * 5 + DTYPES)
        return f"{name} = blank(a, {channels or self.channels}, {dtype});"

    def map(self, name):
        rng, made = self.rng, self.image(name, None if self.whole else self.rng.randint(1, 4))
        made = f"{name} = a;" if self.whole and rng.random() < 0.3 else made
        area = rng.choice(["a"] * 4 + ["region(a, 1, n, a.width - 2, 900)"])
        store = rng.choice([f"{name}[p] = v;"] * 3 + [f"{name}[p].C[0] += {self.number(1)};"])
        guard = rng.choice(["", "", f"if ({self.number(1)} > 50) "])
        return f"{made} (pixel)p@{area} {{ {self.statements()} {guard}{store} }}"

    def reduction(self, name):
        rng, self.whole = self.rng, False
        term, test = self.number(2, True), f"{self.number(1)} > 60"
        every = " + ".join(f"(int)p.C[{c}]" for c in range(self.channels))
        kind, start, update = rng.choice(
            [
                *[("long", "5", f"R += {each};") for each in (term, every)],
                ("int", "n", f"if ({test}) R -= (int8){term};"),
                ("long", "n", f"R = {rng.choice(['min', 'max'])}(R, {term});"),
                ("long", "n", f"R {rng.choice('&|^')}= {term};"),
                ("bool", "false", f"R = R || {test};"),
                ("long", "1", f"R = ({term} | 1) * R + p.x;"),
                ("long", "0", f"if ({test}) R = p.x + 100 * p.y;"),
                ("long", "0", f"if ({test}) R = 0; else R += 1;"),
                ("long", "0", f"R = R / 2 + {term};"),
                (rng.choice(["float", "double"]), "1", f"R += clamp({term}, -999, 999) * 0.1;"),
                (
                    "long",
                    "-1; best = -5.0",
                    f"e = (float){self.number(1)}; if (e {rng.choice(['>', '>='])} best) {{ best = e; R = p.x + 100 * p.y; }}",
                ),
                ("array", "zeros(16, long)", f"R[{term} & 15] += p.x;"),
                ("array", "zeros(4, int)", f"j = p.y & 3; R[j] = max(R[j], (int){term});"),
                (
                    "array",
                    None,
                    f"emit(R, p.x, (int32){term});"
                    if rng.random() < 0.3
                    else f"if ({test}) emit(R, p.x, p.y);",
                ),
            ]
        )
        self.outputs.append(f"({kind}){name}")
        stored = rng.random() < 0.3 and kind == "long"
        made, store = (self.image(f"{name}s", 1), f"{name}s[p] = R;") if stored else ("", "")
        start = f"R = {start};" if start else ""
        return f"{{ {made} {start} (pixel)p@a {{ {update} {store} }} }}".replace("R", name)

    def scan(self, name):
        order, back = self.rng.choice(
            [("down", "0, -1"), ("up", "0, 1"), ("left", "1, 0"), ("right", "-1, 0")]
        )
        self.outputs.append(f"(image){name}")
        return f"{name} = a; (pixel)p@scan({name}, {order}) {{ p = (3 * p[{back}] + p + p[1, 1] + b[p]) / 4 + 0; }}"

    def tiles(self, name):
        made = self.image(name)
        return f"{made} (box)c@tiles(a, 7, 2 + (n & 1)) {{ s = 0 * a[0, 0]; (pixel)p@c {{ s = max(s, p); }} (pixel)p@c {{ {name}[p] = s - p + c.width; }} }}"
