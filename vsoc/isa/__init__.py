"""This package describes our chip to the assembler. machine.toml is the source of all of it."""
