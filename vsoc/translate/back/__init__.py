"""From the IR to assembler text."""
