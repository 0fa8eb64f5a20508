"""Each of SMIL's operators, defined once for the Python API and for the compiler.

An *operator* (`forms`) is a function of SMIL. Each of its forms composes *primitives*
(`primitives`), which are the nodes of the compiler's graph. The composition is written against an
`Evaluator`: the Python API runs it on the engine, and the compiler runs it to build the graph.

Importing the families below fills the tables `forms.OPERATORS` and `primitives.PRIMITIVES`.
"""

from smil2freia.ops import (  # noqa: F401
    arithmetic,
    blobs,
    curves,
    drawing,
    filters,
    geodesic,
    geometry,
    hit_or_miss,
    measures,
    morphology,
    selection,
    zones,
)
