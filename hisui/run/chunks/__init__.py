"""A function over a Dask array, chunk by chunk, with the results that the whole image would give.

A volume goes the same way, with a third axis.

`plan` and `halos` find how far the function reaches. A chunk is computed on a crop of the image
with that halo (`crops`), by a kernel that still sees the whole image's coordinates and size
(`steps`). Each reduction is a step of its own, whose combined result (`totals`) goes into the later
steps. `graph` hands all this to Dask, and is the only module that imports it.
"""
