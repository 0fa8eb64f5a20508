"""The scheduler's decisions in words, with the user's own names."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from hisui.analysis.facts import facts
from hisui.ir import statements as s
from hisui.ir.rename import plain_name
from hisui.schedule.decisions import Fusion, Reason, block_text, quoted
from hisui.schedule.schedule import Schedule


def fusion_notes(schedule: Schedule) -> list[str]:
    """Return what became of the intermediate images that are in no group's buffers, and why."""
    return list(dict.fromkeys(_notes(schedule)))  # an unrolled loop repeats its decisions


def gather_notes(stage: s.Stage) -> Iterator[str]:
    """Yield a line for each image or array from which a stage gathers."""
    for buffer, count in Counter(each.buffer for each in facts(stage).gathers).items():
        yield f"'{plain_name(buffer)}' is gathered, at {count} address(es)"


def width_notes(function: s.Function) -> list[str]:
    """Return what each block assumes in order to compute in 32 bits."""
    guards = (each for each in s.walk(function.body) if isinstance(each, s.Guard))
    notes = [f"line {each.span.line} computes in 32 bits if {each.claim}" for each in guards]
    ending = ["a call that fails such a test runs wider code, which is compiled only then"]
    return list(dict.fromkeys(notes + ending)) if notes else []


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
