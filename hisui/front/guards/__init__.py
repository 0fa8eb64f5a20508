"""Errors for programs that would run, but not give what their author meant.

A guard refuses only what no right program is likely to contain, and its hint has the spelling of
each thing that may have been meant.
"""
