"""Runs of operators as kernels in Hisui's IR. Nothing here knows how a kernel is compiled or run.

`groups` chooses the kernels, from what `operators` can express and what `costs` finds worthwhile.
`lowering` spells one out stage by stage, and leaves merging its loops to Hisui's optimiser.
"""
