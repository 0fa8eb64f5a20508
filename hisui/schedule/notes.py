"""The scheduler's decisions in words, with the user's own names."""

from __future__ import annotations

from collections.abc import Iterator

from hisui.schedule.decisions import Fusion, Reason, block_text, quoted
from hisui.schedule.schedule import Schedule


def fusion_notes(schedule: Schedule) -> list[str]:
    """Return what became of the intermediate images that are in no group's buffers, and why."""
    return list(dict.fromkeys(_notes(schedule)))  # an unrolled loop repeats its decisions


def _notes(schedule: Schedule) -> Iterator[str]:
    for each in schedule.decisions:
        if each.fusion in (Fusion.RECOMPUTE, Fusion.INLINE):
            what = "recomputed by" if each.fusion is Fusion.RECOMPUTE else "inlined into"
            subject, reader = quoted(each.images), block_text(each.consumer)
            if each.refusal:
                why = each.refusal.text(each.images[0])
                yield f"{subject} is not {what} {reader}, because {why}"
            else:
                yield f"{subject} is {what} {reader} ({each.cost})"
    if merged := [image for each in schedule.taken(Fusion.MERGE) for image in each.images]:
        yield f"merged blocks pass {quoted(merged)} in registers"
    for image, refusal in schedule.stored:
        subject = quoted([image])
        if refusal.reason is Reason.REAL_SUM:
            subject = f"what {block_text(refusal.lines)} sums"
        yield f"{subject} is a whole image, because {refusal.text(image)}"
