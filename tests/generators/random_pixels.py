"""Random programs over int8, uint32 and float16 pixels, and over images with many channels."""

import re

from generators.random_hisui import random_image

NARROW = {"uint16": "int8", "int16": "int8", "int32": "uint32", "int64": "uint32"}
NARROW |= {"float32": "float16", "float64": "float16"}
WIDENED = """
(image)a > Widened > (image)b {{
  b = blank(a, {channels}, a.type);
  (pixel)p@a {{
    (int)c@range({channels}) {{ b[p].C[c] = p[c % 3, c / 3 % 2].V - c; }}
    b[p].C[p.x % {channels}] += b[p].C[(p.x + p.y) % {channels}];
  }}
}}
"""


class WithOtherTypes:
    """A random program of that kind, with the other types for most of its images."""

    def __init__(self, kind, rng):
        made = self._made = kind(rng)

        def other(name):  # reals stay reals, which is all that a program depends on
            is_kept = rng.random() < 0.25
            return name if is_kept else NARROW.get(name) or rng.choice(["int8", "uint32"])

        made.dtypes = list(map(other, made.dtypes))
        self.source = re.sub(
            r"(blank\([^;]*, )(\w+)\);", lambda it: f"{it[1]}{other(it[2])});", made.source
        )

    def arguments(self, height, width):
        return self._made.arguments(height, width)


class WithManyChannels:
    """A random program of that kind, which first gives its two grey inputs many channels."""

    def __init__(self, kind, rng):
        channels = rng.choice([5, 6, 8, 9, 17])
        made = self._made = kind(rng, 3, channels=channels)
        source = made.source.replace(" {\n", " {\na = Widened(a); b = Widened(b);\n", 1)
        self.source = source + WIDENED.format(channels=channels)

    def arguments(self, height, width):
        rng = self._made.rng
        images = (random_image(rng, each, (height, width)) for each in self._made.dtypes)
        return *images, rng.choice([0, 1, 2, -1]), 0.5
