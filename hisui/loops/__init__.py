"""The loop IR: what a function does once its schedule has been carried out.

It has the expressions and the scalar statements of the stage IR, but no Stage and no Group. In
their place are the nodes of `nodes`, which every target has, and of `vectors`. The modules of this
folder know no target, and `printer` and `verifier` take any subclass of `Node`. A target's own
nodes, its lowering and its own passes have a folder, as `cpu` does.
"""
