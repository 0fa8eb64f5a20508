"""SMIL's and FREIA's morphology on one fast engine.

After Guillou, Pin, Coelho and Irigoin, "A Dynamic to Static DSL Compiler for Image Processing
Applications". The modules `smil` and `freia` are public; the others are private.
"""

import vsoc as _vsoc  # noqa: F401  (says what to do in a checkout without a build)

__all__: list[str] = []
