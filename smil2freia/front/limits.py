"""Counters that stop a script whose calls or unrolled loops multiply without end."""

from __future__ import annotations

MAX_STATEMENTS = 400_000
MAX_EXPRESSIONS = 3_000_000
MAX_DEEP_CALLS = 20_000  # calls that multiply would take half a minute to reach MAX_STATEMENTS
_SHALLOW = 4


class TooLarge(Exception):
    """Inlining and unrolling have passed a limit."""

    def __init__(self, limit: int, unit: str) -> None:
        super().__init__(f"with its calls and loops laid out, the script exceeds {limit:,} {unit}")


class Counters:
    """How much the front end has translated, including attempts that it has taken back."""

    def __init__(self) -> None:
        self._statements = self._expressions = self._deep_calls = 0

    def count_statement(self) -> None:
        """Count a statement of the script or of the IR."""
        self._statements += 1
        if self._statements > MAX_STATEMENTS:
            raise TooLarge(MAX_STATEMENTS, "statements")

    def count_iteration(self, depth: int) -> None:
        """Count an unrolled iteration of a loop that lies inside `depth` calls."""
        self.count_statement()
        if depth < _SHALLOW:  # a long loop may call helpers, whose calls do not multiply
            self._deep_calls = 0

    def count_expression(self) -> None:
        self._expressions += 1
        if self._expressions > MAX_EXPRESSIONS:
            raise TooLarge(MAX_EXPRESSIONS, "expressions")

    def count_call(self, depth: int) -> None:
        """Count a call of the script's own that lies inside `depth` others."""
        if depth >= _SHALLOW:
            self._deep_calls += 1
        if self._deep_calls > MAX_DEEP_CALLS:
            raise TooLarge(MAX_DEEP_CALLS, f"calls that lie inside {_SHALLOW} others")
