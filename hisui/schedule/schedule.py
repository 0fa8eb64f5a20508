"""The schedule of a function, as a value."""

from __future__ import annotations

from hisui.ir import statements as s
from hisui.schedule.decisions import Decision, Fusion
from hisui.schedule.storage import StoredImage, stored_images
from vsoc.support.properties import cached_property
from vsoc.support.records import value_record


@value_record
class Schedule:
    """A function's IR as the passes so far have left it, and the decisions that led there."""

    function: s.Function
    decisions: tuple[Decision, ...]

    def taken(self, fusion: Fusion) -> list[Decision]:
        return [each for each in self.decisions if each.fusion is fusion and not each.refusal]

    def refused(self, fusion: Fusion) -> list[Decision]:
        return [each for each in self.decisions if each.fusion is fusion and each.refusal]

    @cached_property
    def stored(self) -> list[StoredImage]:
        """The intermediate images that exist whole. It assumes that fusion has been tried."""
        return list(stored_images(self.function, self.decisions))
