"""The hit-or-miss transform, thinning and thickening."""

from __future__ import annotations

from collections.abc import Callable

from smil2freia.ops.arithmetic import INF, NOT, SUP
from smil2freia.ops.arrays import Pixels
from smil2freia.ops.evaluator import Evaluator
from smil2freia.ops.forms import SE, In, Out, Pairs, Value, operator
from smil2freia.ops.morphology import minimum_over
from smil2freia.ops.shapes import Shape


def _matches(do: Evaluator, a: Pixels, pair: tuple[Shape, Shape], border: int = 0) -> Pixels:
    foreground, background = pair
    hits = minimum_over(do, a, foreground, border)
    return do(INF, hits, minimum_over(do, do(NOT, a), background, border))


@operator()
def hitOrMiss(
    do: Evaluator, a: In, foreground: SE, background: SE, out: Out, border: Value = 0
) -> Pixels:
    """Mark where one element fits in a and the other in its inverse, for any of the pairs."""
    return _matches(do, a, (foreground, background), border)


@hitOrMiss.form()
def _hit_any(do: Evaluator, a: In, pairs: Pairs, out: Out, border: Value = 0) -> Pixels:
    if not pairs:
        return do.constant(0, a)
    found = _matches(do, a, pairs[0], border)
    for pair in pairs[1:]:
        found = do(SUP, found, _matches(do, a, pair, border))
    return found


def _removed(do: Evaluator, a: Pixels, matches: Pixels) -> Pixels:
    return do(INF, a, do(NOT, matches))


def _added(do: Evaluator, a: Pixels, matches: Pixels) -> Pixels:
    return do(SUP, a, matches)


def _thinning(
    name: str, doc: str, change: Callable[[Evaluator, Pixels, Pixels], Pixels], *, repeats: bool
) -> None:
    def thinned(do: Evaluator, a: Pixels, pairs: Pairs) -> Pixels:
        def once(image: Pixels) -> Pixels:
            for pair in pairs:
                image = change(do, image, _matches(do, image, pair))
            return image

        return do.until_stable(a, once) if repeats else once(a)

    @operator(name, doc)
    def by_list(do: Evaluator, a: In, pairs: Pairs, out: Out) -> Pixels:
        return thinned(do, a, pairs)

    @by_list.form()
    def by_pair(do: Evaluator, a: In, foreground: SE, background: SE, out: Out) -> Pixels:
        return thinned(do, a, [(foreground, background)])


_WHAT = "what each pair matches, one pair after another"
_thinning("thin", f"Remove {_WHAT}.", _removed, repeats=False)
_thinning("thick", f"Add {_WHAT}.", _added, repeats=False)
_thinning("fullThin", f"Remove {_WHAT}, until nothing changes.", _removed, repeats=True)
_thinning("fullThick", f"Add {_WHAT}, until nothing changes.", _added, repeats=True)
