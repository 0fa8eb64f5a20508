"""This package runs `hisui run` on many files.

`jobs` pairs the inputs with the outputs, `workers` compute them, `journal` remembers what is done,
and `running` drives all three. Only the command touches files. Workers turn bytes into bytes, so
they need no shared file system, and one that dies can leave nothing behind.
"""
