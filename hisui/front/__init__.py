"""Hisui source to IR. A function is checked and lowered anew for each set of argument types."""
