"""How large the script becomes with its calls and loops laid out, and whether that can end well.

Translating up to the limit takes most of a minute. So the size is also forecast from the calls and
loops in progress, while no constant condition has made one turn or call differ from the next.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

MOST_STEPS = 400_000
_BETWEEN_FORECASTS = 4000
_MARGIN = 2  # an inner loop may get shorter with each outer turn


class TooLarge(Exception):
    """Unrolling and inlining have gone beyond MOST_STEPS statements, or are going to."""

    def __str__(self) -> str:
        return f"with its calls and loops laid out, the script exceeds {MOST_STEPS:,} statements"


class Expansion:
    """An unrolled loop, or a call, which has one turn."""

    def __init__(self, growth: Growth, size: int) -> None:
        self._growth, self._size, self._turns_left = growth, size, 1
        self.decisions = growth.decisions
        self.start = self._turn_start = growth.steps

    def start_turn(self, turns_left: int) -> None:
        self._growth.step()
        self._turns_left, self._turn_start = turns_left, self._growth.steps

    def forecast(self, inner: int) -> int:
        return self._turns_left * max(inner, self._size, self._growth.steps - self._turn_start)


class Growth:
    def __init__(self) -> None:
        self.steps = 0
        self.decisions = 0
        """How many of the script's conditions have been constant."""
        self._expansions: list[Expansion] = []

    def step(self) -> None:
        self.steps += 1
        is_due = self.steps % _BETWEEN_FORECASTS == 0
        if self.steps > MOST_STEPS or (is_due and self._forecast() > _MARGIN * MOST_STEPS):
            raise TooLarge

    @contextmanager
    def expanding(self, size: int = 0) -> Iterator[Expansion]:
        """`size` is what the text alone says of a turn."""
        self._expansions.append(Expansion(self, size))
        try:
            yield self._expansions[-1]
        finally:
            self._expansions.pop()

    def _forecast(self) -> int:
        regular = [each for each in self._expansions if each.decisions == self.decisions]
        if not regular or self.steps - regular[0].start < _BETWEEN_FORECASTS:
            return 0
        size = 0
        for each in reversed(regular):
            size = each.forecast(size)
        return size
