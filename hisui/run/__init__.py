"""Calls of compiled functions: on arrays, on streams of frames, and on Dask's chunks."""
