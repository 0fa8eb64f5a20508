"""How far a piece of a program spreads a pixel's influence, in a form that composes.

Distances add up along a chain of stages, and the longest chain counts. So the effect of any piece
is a matrix in the (max, +) algebra, and that of n iterations of a loop is its n-th power.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping

from hisui.ir.exprs import Buffer

Distance = tuple[int, ...]
"""Along x, y and z. An image has 0 for z."""
Source = Buffer | None
"""An image as it was when the piece began. None stands for a new one, which depends on nothing."""
Distances = Mapping[Source, Distance]
Growth = dict[Buffer, Distances]
"""For each image that the piece changes, how far its pixels look into each of its sources."""

HERE: Distance = (0, 0, 0)


def longest(paths: Iterable[tuple[Source, Distance]]) -> Distances:
    found: dict[Source, Distance] = {}
    for source, distance in paths:
        found[source] = tuple(map(max, distance, found.get(source, HERE)))
    return found


def _sources(growth: Growth, image: Source) -> Distances:
    return growth[image] if image is not None and image in growth else {image: HERE}


def changes_after(first: Growth, second: Growth) -> Growth:
    """Return the images that `second` changes, with their sources from before `first`."""
    return {
        image: longest(
            (source, tuple(map(operator.add, distance, more)))
            for middle, distance in sources.items()
            for source, more in _sources(first, middle).items()
        )
        for image, sources in second.items()
    }


def then(first: Growth, second: Growth) -> Growth:
    return first | changes_after(first, second)


def either(choices: Iterable[Growth | None]) -> Growth | None:
    """Return a growth that covers all choices. None stands for a path that is never taken."""
    taken = [each for each in choices if each is not None]
    if len(taken) < 2:
        return taken[0] if taken else None
    images = dict.fromkeys(image for each in taken for image in each)
    return {
        image: longest(path for each in taken for path in _sources(each, image).items())
        for image in images
    }


def repeated(iteration: Growth, count: int) -> Growth:
    """Return the growth of exactly that many iterations, by repeated squaring."""
    total: Growth = {}
    while count:
        count, is_odd = divmod(count, 2)
        total = then(total, iteration) if is_odd else total
        iteration = then(iteration, iteration) if count else iteration
    return total


def at_most(iteration: Growth, count: int) -> Growth:
    """Return a growth that covers any number of iterations up to `count`."""
    return repeated(either([{}, iteration]) or {}, count)


def endless(iteration: Growth) -> tuple[Growth, list[int]]:
    """Return the growth of any number of iterations, and the axes along which it has no limit.

    A chain of more iterations than there are images repeats an image. If such a chain is longer
    than all shorter ones, then it has a cycle that adds to the distance each time round.
    """
    total = at_most(iteration, len(iteration) + 1)
    further = then(total, total)
    growing = {
        axis
        for image, sources in further.items()
        for source, distance in sources.items()
        for axis in range(len(HERE))
        if distance[axis] > total[image].get(source, HERE)[axis]
    }
    return total, sorted(growing)
