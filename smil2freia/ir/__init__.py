"""A program as the passes see it: scalar expressions, graphs of image operators, and statements."""
