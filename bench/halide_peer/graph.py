"""Halide's functions as images, so that one text of an algorithm serves every layout."""

from dataclasses import dataclass, replace

import halide as hl

x, y, c = hl.Var("x"), hl.Var("y"), hl.Var("c")


@dataclass(frozen=True)
class Image:
    func: hl.Func
    order: str
    """Its dimensions, as in "xyc"."""
    size: tuple[int, int]

    def at(self, x=x, y=y, c=c):
        place = {"x": x, "y": y, "c": c}
        return self.func[tuple(place[axis] for axis in self.order)]

    def __call__(self, dx=0, dy=0):
        return self.at(x + dx if dx else x, y + dy if dy else y)


class Graph:
    """Keeps each function by its name, for the schedules."""

    def __init__(self, order, size):
        self.order, self.size, self.funcs = order, size, {}

    def __getitem__(self, name):
        return self.funcs[name]

    def func(self, name):
        assert name not in self.funcs
        return self.funcs.setdefault(name, hl.Func(name))

    def grey(self, name, value, size=None):
        return self.define(name, value, "xy", size)

    def colour(self, name, value, size=None):
        return self.define(name, value, self.order, size)

    def define(self, name, value, order, size=None):
        func = self.func(name)
        func[tuple({"x": x, "y": y, "c": c}[axis] for axis in order)] = value
        return Image(func, order, size or self.size)

    def clamped(self, name, image):
        bounds = {"x": (0, image.size[0]), "y": (0, image.size[1]), "c": (hl.Expr(), hl.Expr())}
        func = hl.BoundaryConditions.repeat_edge(image.func, [bounds[axis] for axis in image.order])
        self.funcs[name] = func
        return replace(image, func=func)
