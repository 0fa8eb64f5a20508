"""Seeded random Hisui programs over volumes, and volumes for them."""

import numpy as np

from generators.random_hisui import DTYPES, random_image

AXIS_OF = {"right": 0, "down": 1, "forward": 2, "left": 0, "up": 1, "backward": 2}


def random_volume(rng, dtype, shape):
    """With the strides of `random_image`, and now and then with rows between its planes."""
    depth, height, width, channels = shape
    spare = rng.choice([0, 0, 1])
    rows = random_image(rng, dtype, (depth * (height + spare), width, channels))
    return np.reshape(rows, (depth, height + spare, width, channels))[:, :height]


def along(axis, step):
    return ", ".join(str(step) if each == axis else "0" for each in range(3))


class RandomVolumes:
    """A graph of stages over the volumes a and b. With `fusible`, only stencils and scans."""

    def __init__(self, rng, stages=5, fusible=False):
        self.rng, self.lines, self.outputs = rng, [], []
        self.channels = rng.choice([1, 1, 1, 3, 2])
        self.dtypes = [rng.choice(["uint8"] * 5 + DTYPES) for _ in "ab"]
        self.levels = {"a": 0, "b": 0}
        self.border("a"), self.border("b")
        kinds = [self.stencil] * 2 + [self.window, self.separable, self.resample, self.scan]
        if not fusible:
            kinds += [self.measure] * 3 + [self.scan, self.region, self.tiles, self.project]
            kinds += [self.repeat, self.sample, self.scatter]
        for index in range(stages):
            rng.choice(kinds)(f"v{index}")
        if made := list(self.levels)[2:]:
            names = dict.fromkeys([made[-1], *rng.sample(made, rng.randint(0, 1))])
            self.outputs += [f"(volume){name}" for name in names]
        head = f"(volume)a, (volume)b, (int)n, (float)t > main > {', '.join(self.outputs)}"
        self.source = head + " {\n" + "\n".join(self.lines) + "\n}\n"

    def arguments(self, depth, height, width):
        rng = self.rng
        shapes = [(depth, height, width)] * 2
        if rng.random() < 0.4:
            shapes[1] = tuple(max(0, side + rng.randint(-1, 1)) for side in shapes[0])
        volumes = (
            random_volume(rng, dtype, (*shape, self.channels))
            for dtype, shape in zip(self.dtypes, shapes, strict=True)
        )
        return *volumes, rng.choice([0, 1, 2, -1, 3]), rng.choice([0.5, -2.25, 1.3])

    def border(self, name):
        rule = self.rng.choice(["clamp"] * 3 + ["mirror", "mirror", "wrap", "7", "n"])
        self.lines.append(f"{name}.border = {rule};")

    def recent(self, level=None):
        names = [name for name, own in self.levels.items() if level in (None, own)]
        return self.rng.choice(names[-1:] * 4 + names[-3:] + names)

    def taps(self, source, form="p.{}"):
        steps = [0, 0, 0, -1, -1, 1, 1, 2, -3] * 2 + ["(p.z & 1)", "(n & 3)"]
        places = (
            ", ".join(f"{form.format(axis)} + {self.rng.choice(steps)}" for axis in "xyz")
            for _ in range(self.rng.randint(1, 3))
        )
        return [f"{source}[{place}]" for place in places]

    def made(self, name, level):
        self.levels[name] = level
        self.border(name)

    def blank(self, name, size):
        kind = self.rng.choice(["uint8"] * 4 + ["int16", "float32"] * 2 + DTYPES)
        return f"{name} = blank({size}, {self.channels}, {kind});"

    def define(self, name, level, size, terms, before=""):
        rng, value = self.rng, terms[0]
        for term in terms[1:]:
            forms = ["({} + {})", "({} - 2 * {})", "min({}, {})", "max({}, {})"]
            value = rng.choice(forms).format(value, term)
        value = rng.choice(["{}"] * 4 + ["{} * t", "{} + p.y - 2 * p.z"]).format(value)
        self.lines.append(f"{self.blank(name, size)} (pixel)p@{name} {{ {before} p = {value}; }}")
        self.made(name, level)

    def stencil(self, name):
        source = self.recent()
        other = self.taps(self.recent(self.levels[source])) * (self.rng.random() < 0.4)
        own = [f"{source}[p]"] * (self.rng.random() < 0.3)
        self.define(name, self.levels[source], source, own or self.taps(source) + other)

    def window(self, name):
        rng, source = self.rng, self.recent()
        radii = rng.choice(["1", "1", "1, 0, 2", "2, 1, 0", "n & 1"])
        update = rng.choice(["s += q", "s = max(s, q)", "s += (2 + q.dx) * (3 - q.dz) * q"])
        self.lines.append(
            f"{self.blank(name, source)} (pixel)p@{source} {{ s = 0 * p; "
            f"(pixel)q@around(p, {radii}) {{ {update}; }} {name}[p] = s; }}"
        )
        self.made(name, self.levels[source])

    def separable(self, name):
        rng, source = self.rng, self.recent()
        rule, level = rng.choice(["clamp", "mirror", "wrap"]), self.levels[source]
        for made, axis in zip((f"{name}half", name), rng.sample(range(3), 2), strict=True):
            taps = " + ".join(f"p[{along(axis, k)}]" for k in range(-1, rng.randint(1, 3)))
            self.lines.append(
                f"{source}.border = {rule}; {self.blank(made, source)} "
                f"(pixel)p@{source} {{ {made}[p] = {taps}; }}"
            )
            source = made
        self.made(name, level)

    def resample(self, name):
        rng, source = self.rng, self.recent()
        level = self.levels[source]
        if level > 0 and rng.random() < 0.7:
            like = self.recent(level - 1)
            self.define(name, level - 1, like, self.taps(source, "p.{} / 2") + self.taps(like))
        else:
            size = f"({source}.width + 1) / 2, ({source}.height + 1) / 2, {source}.depth / 2"
            self.define(name, level + 1, size, self.taps(source, "2 * p.{}"))

    def scan(self, name):
        rng, source = self.rng, self.recent()
        self.lines.append(f"{name} = {source};")
        axis = rng.randrange(3)
        for _ in range(rng.randint(1, 2)):
            order = rng.choice([each for each in AXIS_OF if AXIS_OF[each] == axis])
            back = -1 if order in ("right", "down", "forward") else 1
            other = rng.choice(
                [f"p[{along(axis, -2 * back)}]", "p[1, -1, 1]", f"{source}[p]", "p.z"]
            )
            self.lines.append(
                f"(pixel)p@scan({name}, {order}) "
                f"{{ p = (2 * p[{along(axis, back)}] + p + {other}) * 0.25; }}"
            )
        self.made(name, self.levels[source])

    def measure(self, name):
        rng, source = self.rng, self.recent()
        term = f"((int)p[{', '.join(str(rng.randint(-1, 1)) for _ in 'xyz')}].C[0] & 255)"
        where = "p.x + 1000 * p.y + 1000000 * p.z"
        kind, start, update = rng.choice(
            [
                ("long", "", f"R += {term};"),
                ("long", "R = 0;", f"R = max(R, {term} + p.z);"),
                ("long", "", f"if ({term} > 99) R = {where};"),
                ("int", "R = 1;", f"R = ({term} | 1) * R + p.z;"),
                ("long", "Rbest = -1;", f"if ({term} > Rbest) {{ Rbest = {term}; R = {where}; }}"),
                (rng.choice(["float", "double"]), "", f"R += {term} * 0.1 + p.z;"),
                ("array", "R = zeros(16, int);", f"R[{term} & 15] += p.y;"),
                ("array", "", f"if (({term} & 15) == 1) emit(R, p.x, p.y, p.z);"),
            ]
        )
        area = rng.choice(
            [source] * 4
            + [
                f"region({source}, 1, n, 1, 900, 3, 900)",
                f"scan({source}, {rng.choice([*AXIS_OF])})",
            ]
        )
        self.outputs.append(f"({kind}){name}")
        self.lines.append(f"{start} (pixel)p@{area} {{ {update} }}".replace("R", name))

    def region(self, name):
        source = self.recent()
        area = f"region({name}, 1, n, 1, {name}.width - 2, 900, 2 + n)"
        area = self.rng.choice([area, f"scan({area}, {self.rng.choice([*AXIS_OF])})"])
        self.lines.append(
            f"{name} = {source}; (pixel)p@{area} {{ p = max(p[0, 1, 0], p[0, 0, -1]) - 1; }}"
        )
        self.made(name, self.levels[source])

    def tiles(self, name):
        source = self.recent()
        self.lines.append(
            f"{self.blank(name, source)} (box)c@tiles({source}, 7, 2, 2 + (n & 1)) {{ "
            f"s = 0 * {source}[0, 0, 0]; (pixel)p@c {{ s = max(s, p); }} "
            f"(pixel)p@c {{ {name}[p] = s - p + c.depth + c.z; }} }}"
        )
        self.made(name, self.levels[source])

    def project(self, name):
        """An image from a volume, and a volume from that image."""
        source, image = self.recent(), f"{name}image"
        self.lines.append(
            f"{self.blank(image, f'{source}.width, {source}.height')} (pixel)p@{image} {{ "
            f"m = {source}[p.x, p.y - 1, n]; (int)z@range({source}.depth) {{ "
            f"m = max(m, {source}[p.x, p.y, z]); }} p = m; }}"
        )
        self.outputs.append(f"(image){image}")
        self.define(name, self.levels[source], source, [f"{image}[p.x + 1, p.y + p.z]"])

    def repeat(self, name):
        source, turns = self.recent(), self.rng.choice(["2", "n & 3"])
        step = self.rng.choice(
            [
                f"(pixel)p@{name} {{ p = max(p[-1, 0, 1], p[1, 1, 0] - k); }}",
                f"{name}next = blank({name}.width, {name}.depth, {name}.height + 1, "
                f"{self.channels}, {name}.type); "
                f"(pixel)p@{name}next {{ p = {name}[p.x, p.z, p.y]; }} {name} = {name}next;",
            ]
        )
        self.lines.append(
            f"{name} = {source}; {name}.border = clamp; (int)k@range({turns}) {{ {step} }}"
        )
        self.made(name, self.levels[source])

    def sample(self, name):
        source = self.recent()
        place = "p.x * 0.9 + t, p.y * t, p.z - 0.25 + p.x * 0.01"
        self.define(name, self.levels[source], source, [f"sample({source}, {place})"])

    def scatter(self, name):
        source, kind = self.recent(), self.rng.choice(["int32", "float32"])
        self.lines.append(
            f"{name} = blank({source}.width / 4 + 1, 4, {source}.depth / 2 + 1, 1, {kind}); "
            f"(pixel)p@{source} {{ {name}[p.x / 4, (int)p.C[0] & 3, p.z / 2] += p.y + 1; }}"
        )
        self.outputs.append(f"(volume){name}")
