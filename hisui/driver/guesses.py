"""Where no argument gives an input's type, types are tried until the function is valid."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from hisui.errors import SourceError
from hisui.front.calls import TooLarge
from hisui.signature import IMAGE_TYPES

T = TypeVar("T")
_MAX_TRIES = 300
_CHANNELS = ("x3", "x1", "x4", "x2")
_RANKS = tuple("[]" * rank for rank in range(1, 6))
_Guess = tuple[tuple[str, str], ...]
"""For each input: an element type, and its channels or dimensions as `-t` spells them."""


def first_valid(kinds: Sequence[str], check: Callable[[list[str]], T]) -> T:
    """Call `check` with types such as uint8x3 for inputs of those kinds, until it returns.

    The search goes on from a guess only if its error is a new one. Raises SourceError.
    """
    first = _first_guess(kinds)
    errors: dict[object, tuple[_Guess, SourceError]] = {}
    guesses, seen = [first], {first}
    while guesses and len(seen) - len(guesses) < _MAX_TRIES:
        guess = min(guesses, key=lambda each: _has_other_elements(each, first))
        guesses.remove(guess)
        try:
            return check([element + shape for element, shape in guess])
        except TooLarge:
            raise
        except SourceError as error:
            key = error.diagnostics[0].message, error.diagnostics[0].span
            if key not in errors:
                errors[key] = guess, error
                guesses += (new := [it for it in dict.fromkeys(_changed(guess)) if it not in seen])
                seen.update(new)
    # A guess of the wrong shape fails early, which would hide the real mistake.
    usual = (error for guess, error in errors.values() if not _has_other_elements(guess, first))
    raise min(usual, key=_is_about_shape)


def _first_guess(kinds: Sequence[str]) -> _Guess:
    return tuple(("int32", "[]") if each == "array" else ("uint8", "x3") for each in kinds)


def _has_other_elements(guess: _Guess, first: _Guess) -> bool:
    return any(ours[0] != theirs[0] for ours, theirs in zip(guess, first, strict=True))


def _changed(guess: _Guess) -> Iterator[_Guess]:
    """Yield the guess with another shape or element type, for one input and for all alike."""
    groups = [*({at} for at in reversed(range(len(guess)))), set(range(len(guess)))]
    for shapes in (_CHANNELS, _RANKS):
        for new in shapes:
            for group in groups:
                yield tuple(
                    (element, new if at in group and shape in shapes else shape)
                    for at, (element, shape) in enumerate(guess)
                )
    for new in ("float32", *IMAGE_TYPES):
        for group in groups:
            yield tuple(
                (new if at in group else element, shape)
                for at, (element, shape) in enumerate(guess)
            )


def _is_about_shape(error: SourceError) -> bool:
    return any(word in error.diagnostics[0].message for word in ("channel", "dimension"))
