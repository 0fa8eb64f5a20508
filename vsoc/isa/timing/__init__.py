"""Static timing counts cycles without a run, and moves code across waits: the paper's future work.

Each ASIP's machine code is run on ranges of values (`explorer`), which gives the events by which it
meets the rest of the chip, and bounds on the cycles between them (`traces`). The chip's rules for
waiting then put the events of all three on one clock (`schedule`). `motion` shifts instructions
across waits where that shortens the frame, if `safety` proves that no output depends on timing.
"""
