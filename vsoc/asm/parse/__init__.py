"""The first step: source files are found, and their text becomes a tree of statements."""
