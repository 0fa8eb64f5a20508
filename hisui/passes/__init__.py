"""Rewrites of the stage IR that know no target. hisui/driver/passes.py has their order."""
