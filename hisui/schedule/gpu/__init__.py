"""Chooses how a function runs on a GPU. Nothing here knows a kernel language or a driver.

`launches.GpuSchedule` is the result, for the device that a `profile.Profile` describes:

    placement   which stages the device can run, and why the others stay on the host
    host        those others, cut out as functions for the CPU
    fusion      which stencils share a kernel, and pass each other `tiles` in local memory
    kernels     each kernel's work-groups, parameters and loops
    interior    where a stage needs no border code
    state       recurrences, as values that each work-item keeps and that a tree joins
    tables      which constant tables fit in constant memory

An *item* is a work-item, and a *unit* is one run of a stage's body, as everywhere in Hisui.
"""
