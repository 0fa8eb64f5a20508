"""These are the operations that every namespace has, whose names start with a dot."""
