"""The reasons for which a stage stays scalar."""

from __future__ import annotations

from enum import Enum

MAX_LOCAL_ARRAY = 81


class Obstacle(Enum):
    """What keeps a stage from being vectorised. Each value ends the words "scalar, because"."""

    NO_VECTORS = "the instruction set has no vectors"
    SCAN_ALONG_ROWS = "each pixel needs the one beside it"
    IN_ORDER = "it runs in order"
    RUNNING_VALUE = "each unit uses a running value"
    CHOICE = "it keeps the values of one chosen unit"
    LINEAR_RECURRENCE = "each unit scales the result of those before it"
    TALLY = "its units update the elements of an array"
    APPEND = "it appends to a list"
    READS_OWN_STORE = "it reads what it has stored"
    NESTED_STORE = "it stores under a condition, or in a loop"
    LOCAL_ARRAY = f"an array of its own may have more than {MAX_LOCAL_ARRAY} elements"
    STORE_IN_LONG_LOOP = "it stores in a loop that is not unrolled"
    VARIABLE_INDEX = "it indexes an array of its own by a value"
    DIVERGENT_LOOP = "an inner loop's length differs from unit to unit"
    SCATTER = "its stores are scattered"
    CHANNEL_SEARCH = "it searches many channels for the one that an index names"
    MANY_CHANNELS = "it treats more than four channels differently"
    GATHERS = "it mostly looks values up"
    LONG_TO_FLOAT = "it converts a long to a float"


class NotVectorisable(Exception):
    """Abandons the attempt to vectorise a stage."""

    def __init__(self, obstacle: Obstacle) -> None:
        super().__init__(obstacle.value)
        self.obstacle = obstacle
