"""Hisui in other tools: a notebook magic, and a lexer for Pygments."""
