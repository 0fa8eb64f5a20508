"""These are the assembler's data: namespaces, their graphs, and numbers that depend on labels."""
