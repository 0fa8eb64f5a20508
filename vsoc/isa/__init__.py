"""Our chip, described to the assembler. machine.toml is the source of all of it."""
