"""The passes that make a stage's body fit for vector lanes. None knows the width of a vector.

`flatten` removes the branches and unrolls small loops. The passes in `windows`, `channels`,
`columns` and `narrow` each save work in the lanes, and all are exact.
"""
