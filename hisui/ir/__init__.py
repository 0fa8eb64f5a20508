"""The stage IR, which front ends build and passes rewrite. It knows neither side.

Channels are separate scalars, every conversion is explicit, each read names its border rule, and
everything means what it would if it ran in order. interpreter.py is the definition.
"""
