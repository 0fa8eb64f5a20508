"""A library element tells the skeleton whose slot it fills about itself through its traits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from vsoc.debug.source_map import breakpoint_target
from vsoc.translate.storage import Parameter

Settings = Mapping[Parameter, int]
Setter = Callable[..., Settings | None]
"""A setter checks an option's values, and gives the parameters' values for them."""


@dataclass(frozen=True)
class Traits:
    """These are the facts about an element that a skeleton needs."""

    function: Callable[..., Any]
    """The slot runs this assigned function or macro."""
    body: Callable[..., Any] | None = None
    """A breakpoint on the element is in this function, if not in the one that the slot runs."""
    slot: str | None = None
    """If this is given, the element can fill no other slot."""
    option: tuple[str, Setter] | None = None
    """The skeleton offers an option with this name and this setter."""
    pulse_unit: int | None = None
    """In the slot READ, a pulse of this width counts a row once."""
    reach: int | None = None
    """In the slot READ, it pulses this many rows above and below its own."""
    adapt: Callable[[list[Element]], Element] | None = None
    """Given all elements in the slots, this returns the element as it must be beside them."""


class Element:
    """This is the base of the library's objects that fill slots."""

    def _traits(self) -> Traits:
        raise NotImplementedError


def traits_of(element: Element) -> Traits:
    """Return what a skeleton needs to know of an element."""
    return element._traits()


@breakpoint_target.register
def _body_of(element: Element) -> object:
    traits = traits_of(element)
    return traits.body or traits.function
