"""The conditions that several ways of fusing share. Each function returns a refusal, or None."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from hisui.analysis.dataflow import Dataflow
from hisui.analysis.effects import effects, statement_between
from hisui.analysis.facts import facts, reads_in_place
from hisui.analysis.footprints import footprints
from hisui.ir import statements as s
from hisui.ir.exprs import Buffer, name_text, names_in
from hisui.ir.ops import Border
from hisui.schedule.decisions import Cost, Reason, Refusal, refuse, source_lines
from hisui.schedule.geometry import MAX_OFFSET, MAX_SCALE


def parallel_refusal(stage: s.Stage) -> Refusal | None:
    """Tell why a stage's units cannot run in any order."""
    known = facts(stage)
    if known.is_parallel:
        return None
    return refuse(Reason.ORDERED if known.pattern.name == "ordered" else Reason.SCAN, stage)


def repeat_refusal(stage: s.Stage, flow: Dataflow) -> Refusal | None:
    """Tell why a stage's pixels may not be computed twice, or left out."""
    if refusal := parallel_refusal(stage):
        return refusal
    if effects(stage).may_fail:
        return refuse(Reason.MAY_FAIL, stage)
    others = effects(stage).writes.difference(flow.made_by(stage))
    if not others:
        return None
    name = min(others, key=name_text)
    is_image = isinstance(name, Buffer) and name not in stage.arrays
    return refuse(Reason.WRITES_PART if is_image else Reason.REDUCES, stage, name)


def in_place_refusal(reader: s.Stage, image: Buffer) -> Refusal | None:
    """Tell why a unit needs more of an image than its own pixel."""
    if reads_in_place(reader, image):
        return None
    is_measured = image in facts(reader).measured
    return refuse(Reason.ASKS_SIZE if is_measured else Reason.READS_NEIGHBOURS, reader, image)


def stream_refusal(reader: s.Stage, image: Buffer) -> Refusal | None:
    """Tell why a few rows of an image at a time are not enough for a stage."""
    if refusal := parallel_refusal(reader):
        return refusal
    known = facts(reader)
    if image in known.measured:
        return refuse(Reason.ASKS_SIZE, reader, image)
    if image in effects(reader).writes or image not in known.reads:
        return refuse(Reason.DEPENDS, reader, image)
    if image.rank != len(reader.coordinates):
        return refuse(Reason.OTHER_RANK, reader, image)
    reads = known.reads[image]
    if any(node.border == Border.WRAP for node in reads):
        return refuse(Reason.WRAPS, reader, image)
    if s.changing_in(reader) & names_in(each for node in reads for each in node.outside):
        return refuse(Reason.VARYING_BORDER, reader, image)
    found = footprints(reader.coordinates, reads)
    if found is None:
        is_gathered = any(each.buffer == image for each in known.gathers)
        reason = Reason.GATHERS if is_gathered else Reason.OTHER_PACE
        return refuse(Reason.BY_TILE if reader.over_tiles else reason, reader, image)
    if not all(each.is_bounded for each in found):
        return refuse(Reason.UNBOUNDED, reader, image)
    radius = max(each.radius for each in found)
    if radius > MAX_OFFSET:
        cost = Cost(radius, MAX_OFFSET, "pixels")
        return Refusal(Reason.TOO_FAR, source_lines(reader), image, cost)
    if (scale := max(each.scale for each in found)) > MAX_SCALE:
        cost = Cost(float(scale), MAX_SCALE, "times")
        return Refusal(Reason.TOO_COARSE, source_lines(reader), image, cost)
    return None


def adjacency_refusal(
    body: Sequence[s.Statement], members: Collection[s.Statement]
) -> Refusal | None:
    """Tell why these statements of a body cannot be moved next to each other."""
    between = statement_between(body, members)
    if between is None:
        return None
    its = effects(between)
    if its.may_fail or its.is_barrier or not its.writes:
        return refuse(Reason.EFFECT_BETWEEN, between)
    return refuse(Reason.SEPARATED, between, min(its.writes, key=name_text))
