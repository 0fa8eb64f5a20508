"""The steps from a function's source to code that runs."""
