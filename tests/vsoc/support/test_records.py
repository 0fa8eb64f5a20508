"""Records behave as frozen dataclasses that are compared by identity."""

import dataclasses

import pytest

from vsoc.support.records import record, value_record


@record
class Named:
    name: str


@record
class Loop(Named):
    stop: int
    step: int = 1


def test_fields_are_inherited_and_have_defaults():
    assert repr(Loop("x", 8)) == "Loop(name='x', stop=8, step=1)"
    assert dataclasses.astuple(Loop("x", step=2, stop=8)) == ("x", 8, 2)
    assert Loop.__match_args__ == ("name", "stop", "step")


def test_a_record_cannot_change_but_can_be_replaced():
    loop = Loop("x", 8)
    with pytest.raises(dataclasses.FrozenInstanceError, match="'stop' of a Loop"):
        loop.stop = 9
    with pytest.raises(dataclasses.FrozenInstanceError):
        del loop.stop
    assert (dataclasses.replace(loop, stop=9).stop, loop.stop) == (9, 8)


def test_a_record_is_equal_only_to_itself():
    loop = Loop("x", 8)
    assert len({loop, loop, Loop("x", 8)}) == 2


@value_record
class Size:
    width: int
    height: int = 1


@value_record
class Tile(Size):
    pass


def test_value_records_are_equal_by_class_and_fields():
    assert Size(2) == Size(2, height=1) and len({Size(2), Size(2, 1), Size(2, 2)}) == 2
    assert Size(2) != Tile(2) and Size(2) != (2, 1)
