"""This package holds what all the tools share. It imports nothing else of vsoc."""
