"""Seeded random windows: weighted, masked and off centre, in loops or written out by hand."""

from generators.random_hisui import random_image

_JOINS = {"+": "t += {};", "-": "t -= {};", "min": "t = min(t, {});", "max": "t = max(t, {});"}


class RandomWindow:
    """One block that reduces a window, and now and then adds a gathered pixel to the result."""

    def __init__(self, rng):
        self.rng = rng
        self.dtype = rng.choice(["uint8", "uint8", "int16", "uint16"])
        self.channels = rng.choice([1, 1, 3])
        border = rng.choice(["clamp", "mirror", "wrap", "7"])
        start = rng.choice(["p", "0 * p", "3 * p[1, 0]", "p[-1, 2] + 5"])
        gather = rng.choice(["", "", " + a[p.y, p.x]", " - a[p.x, a.height - 1 - p.y]"])
        window = self._window()
        if start == "0 * p" and "min(" in window:  # that would always be 0, and is refused
            start += " + 99"
        self.source = f"""(image)a > main > (image)b {{
          a.border = {border}; b = blank(a, {self.channels}, int32);
          (pixel)p@a {{ t = {start}; {window} b[p] = t{gather}; }}
        }}"""

    def _window(self):
        rng = self.rng
        join = rng.choice(list(_JOINS))
        xs, ys = (range(rng.randint(-2, 0), rng.randint(2, 3)) for _ in "xy")
        across, down = (rng.choice(["1", "1", "({0} + 4)", "(1 - 2 * abs({0}))"]) for _ in "xy")
        mask = rng.choice(["1", "1", "1", "abs({0}) + abs({1}) < 4", "{0} != 1"])

        def tap(x, y):
            weight = f"{across.format(x)} * {down.format(y)} * " if join in "+-" else ""
            return f"if ({mask.format(x, y)}) {{ {_JOINS[join].format(f'{weight}p[{x}, {y}]')} }}"

        if rng.random() < 0.25:
            return " ".join(tap(x, y) for y in ys for x in xs)
        loops = [f"(int){name}@range({at.start}, {at.stop})" for name, at in (("i", xs), ("j", ys))]
        rng.shuffle(loops)
        return f"{loops[0]} {{ {loops[1]} {{ {tap('i', 'j')} }} }}"

    def image(self, height, width):
        return random_image(self.rng, self.dtype, (height, width, self.channels))
