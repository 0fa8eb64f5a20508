"""A setup is what the user has chosen for a skeleton: its slots' fillers and its options."""

from __future__ import annotations

import os
from collections.abc import Mapping

from vsoc.chip import VSoC, runtime_of
from vsoc.library.element import Element, Setter, Settings, traits_of
from vsoc.library.slots import Filler, SkeletonError, Slot
from vsoc.sim.transport import Words
from vsoc.support.diagnostics import did_you_mean
from vsoc.translate.storage import Parameter, checked, spec_of


class Setup:
    """This is the state behind a public skeleton, apart from the names of the user's subclass."""

    def __init__(self, chip: VSoC, skeleton_name: str) -> None:
        self.chip = chip
        self.runtime = runtime_of(chip)
        self.slots: dict[str, Slot] = {}
        self.fillers: dict[str, tuple[Filler, ...]] = {}
        self.setters: dict[str, Setter] = {}
        self.token = os.urandom(16)
        """It tells this skeleton's programs from those of another."""
        self._skeleton_name = skeleton_name
        self._choices: dict[Parameter, tuple[int, int]] = {}  # with the count of writes before

    def options(self) -> dict[str, Setter]:
        """Return the setters of the skeleton's own options, and of those of its elements."""
        elements = (a for each in self.fillers.values() for a in each if isinstance(a, Element))
        offered: dict[str, Setter] = {}
        for element in dict.fromkeys(elements):
            if option := traits_of(element).option:
                name, setter = option
                offered[name] = _ambiguous(name) if name in offered else setter
        return self.setters | {name: a for name, a in offered.items() if name not in self.setters}

    def choose(self, option: str, settings: Settings) -> None:
        """Keep the values that an option gives to parameters, if all are within bounds."""
        self._choices |= {
            parameter: (
                checked(value, spec_of(parameter).bounds, f"the option '{option}'"),
                self.runtime.write_counts.get(parameter, 0),
            )
            for parameter, value in settings.items()
        }

    def chosen(self) -> Settings:
        """Return what the options have set, except where `chip.write` has come later."""
        writes = self.runtime.write_counts
        return {a: value for a, (value, n) in self._choices.items() if writes.get(a, 0) == n}

    def run(self, settings: Settings) -> Words:
        """Run one frame with these values of the parameters."""
        for parameter, value in settings.items():
            self.runtime.contents.write(parameter, value)
        return self.chip.run()

    def check_complete(self) -> None:
        for name, slot in self.slots.items():
            if slot.mandatory and name not in self.fillers:
                example = "adc.single_slope" if name == "ADC" else "function"
                raise SkeletonError(
                    f"the mandatory slot '{name}' of {self._skeleton_name} is empty",
                    hint=f'fill it, as in skeleton.reg_slot("{name}", {example})',
                )

    def known(self, kind: str, name: str, known: Mapping[str, object]) -> str:
        if isinstance(name, str) and name in known:
            return name
        raise SkeletonError(
            f"{self._skeleton_name} has no {kind} {name!r}; it has {', '.join(known) or 'none'}",
            hint=did_you_mean(str(name), known),
        )


def _ambiguous(name: str) -> Setter:
    def refuse(*values: object) -> None:
        raise SkeletonError(
            f"several elements in the slots have the option '{name}'",
            hint='give each a name of its own, with skeleton.add_option("name", element)',
        )

    return refuse
