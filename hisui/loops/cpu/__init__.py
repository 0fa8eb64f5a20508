"""The CPU's part of the loop IR: threads, line buffers, panels, and the vectoriser.

`lower` makes scalar loops that ask to be vectorised or unrolled, and passes see to that.
"""
