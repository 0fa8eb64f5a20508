"""The GPU's part of the loop IR: its nodes, the lowering of its schedule, and its own passes.

A function here is the device's program: its tables and its kernels. The host's side needs no
lowering, since the runtime follows the schedule itself.
"""
