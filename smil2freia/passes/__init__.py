"""Rewrites of the IR that know no target. `driver/passes.py` puts them in order."""
