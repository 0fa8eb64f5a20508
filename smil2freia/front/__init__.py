"""From Python to the IR, by running the script on descriptions of its values.

A description says what is known before the program runs: a type always, and perhaps a constant,
bounds, or which images have one size. Tuples, lists and structuring elements exist only here; the
IR has their parts. A function is run anew at each call, so it is specialised by its arguments.
"""
