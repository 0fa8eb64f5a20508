"""The back end turns the IR into assembler text."""
