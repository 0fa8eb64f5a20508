"""Threads that compile at once share Python's recursion limit."""

import sys

from smil2freia.ir.recursion import deep_recursion


def test_the_limit_stays_raised_until_the_last_use_ends():
    usual = sys.getrecursionlimit()
    first, second = deep_recursion(), deep_recursion()
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    meanwhile = sys.getrecursionlimit()
    second.__exit__(None, None, None)
    assert meanwhile > usual == sys.getrecursionlimit()
