"""What the body of a form computes with. By convention it is called `do`.

The annotations say what the values are in the Python API. The compiler passes stand-ins for values
that only the running program will have, so a body keeps to these rules:

- It does nothing with an image but give it to `do`.
- On numbers it uses `+`, `-`, comparisons, and `&` between conditions. It never tests one with
  `if`, but uses `do.branch` or `do.choose`, or first asks `do.known`.
- Of an element it uses `size`, `resized`, `transposed` and `with_centre`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from smil2freia.ops.arrays import Pixels
from smil2freia.ops.primitives import Primitive
from smil2freia.ops.shapes import Shape

T = TypeVar("T")


class Evaluator(ABC):
    calls_freia: bool
    """Whether FREIA's 3x3 operators are to be preferred to the engine's."""
    is_optimising: bool
    """Whether speed counts for more than staying within FREIA's API."""
    is_result_used: bool
    """Whether the script may look at what the call returns."""

    # ---- Images ----

    @abstractmethod
    def __call__(
        self, primitive: Primitive, first: Any, *others: Any, like: Pixels | None = None
    ) -> Pixels:
        """Apply a primitive. The result has the type of `like`, or else of the first input."""

    @abstractmethod
    def measure(self, primitive: Primitive, *operands: Any, most: int | None = None) -> Any:
        """Return a measure of an image. `most` promises a lower maximum than its record does."""

    @abstractmethod
    def constant(self, value: int, like: Pixels) -> Pixels:
        """Return an image of one value, with the size and the type of another."""

    @abstractmethod
    def converted(self, image: Pixels, like: Pixels) -> Pixels:
        """Return the low bits in another image's type: the image itself if it surely has that."""

    @abstractmethod
    def computed(self, image: Pixels, name: str) -> Pixels:
        """Compute an image now, so that a loop does not repeat that, nor a write disturb it."""

    @abstractmethod
    def write(self, out: Pixels, image: Pixels) -> int:
        """Give an output its pixels, and return the status of success."""

    @abstractmethod
    def width(self, image: Pixels) -> int: ...

    @abstractmethod
    def height(self, image: Pixels) -> int: ...

    @abstractmethod
    def bits(self, image: Pixels) -> int:
        """Return the number of bits in a pixel."""

    @abstractmethod
    def top(self, image: Pixels) -> int:
        """Return the greatest value of the image's type."""

    # ---- Numbers and elements ----

    @abstractmethod
    def least(self, a: int, b: int) -> int: ...

    @abstractmethod
    def greatest(self, a: int, b: int) -> int: ...

    @abstractmethod
    def choose(self, condition: bool, yes: int, no: int) -> int: ...

    @abstractmethod
    def real(self, number: int) -> float: ...

    @abstractmethod
    def named(self, number: T, name: str) -> T:
        """Return the number, which generated code then computes once, under this name."""

    @abstractmethod
    def default_element(self) -> Shape: ...

    # ---- What is certain before the program runs. In doubt, the answer is None or False. ----

    @abstractmethod
    def known(self, value: T) -> T | None:
        """Return a number's value, or an element's offsets."""

    @abstractmethod
    def as_whole(self, number: float) -> int | None:
        """Return the int that equals a float."""

    @abstractmethod
    def is_same(self, a: int, b: int) -> bool: ...

    @abstractmethod
    def is_at_most(self, number: int, limit: int) -> bool: ...

    @abstractmethod
    def always(self, se: Shape, test: Callable[[Shape], object]) -> bool:
        """Tell whether the element's offsets pass the test."""

    # ---- Control ----

    @abstractmethod
    def branch(self, condition: bool, yes: Callable[[], T], no: Callable[[], T]) -> T:
        """Run one of two functions, which may write outputs and may return numbers."""

    @abstractmethod
    def checked(
        self,
        condition: bool,
        message: str,
        go_on: Callable[[], int],
        exact: Callable[[], str] | None = None,
    ) -> int:
        """Go on if the condition holds. Otherwise fail as SMIL does, by a message and a status.

        `exact` makes a message that names the values. Only the Python API calls it.
        """

    @abstractmethod
    def require(self, condition: bool, *message: str | int) -> None:
        """Fail unless the condition holds. A compiled program then stops."""

    @abstractmethod
    def refuse(self, message: str) -> NoReturn:
        """Fail for a reason that is certain. The compiler then reports an error."""

    @abstractmethod
    def repeat(self, start: Pixels, count: int, step: Callable[[Pixels, int], Pixels]) -> Pixels:
        """Apply step(image, number) for each number from 1 to count."""

    @abstractmethod
    def until_stable(
        self, start: Pixels, step: Callable[[Pixels], Pixels], *, may_cycle: bool = False
    ) -> Pixels:
        """Apply the step until nothing changes. If it may run in a cycle, that is an error."""

    # ---- Images as objects, whose size can change. Each method returns a status. ----

    @abstractmethod
    def load(self, image: Any, name: str) -> int: ...

    @abstractmethod
    def save(self, image: Any, name: str) -> int: ...

    @abstractmethod
    def copy(self, source: Any, target: Any) -> int:
        """Copy an image. A target of another type keeps its size, and gets the low bits."""

    @abstractmethod
    def crop(self, source: Any, x: int, y: int, width: int, height: int, target: Any) -> int:
        """Make the target a window of the source, cut at its edge."""
