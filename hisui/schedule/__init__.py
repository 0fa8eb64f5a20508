"""Chooses how a function's stages run, without changing what they compute.

`schedule.Schedule` is the result. The passes that make it rewrite the IR, and record each choice
and each refusal as they go (`decisions`):

    recompute   a cheap map is computed again by each stencil that reads it
    separable   a stencil along one axis is inlined into its reader along the other
    merge       stages over one rectangle share a loop
    panels      scans and their neighbours run on a few lines at a time
    pipelines   stencils pass each other rows, through line buffers
"""
