"""From IR to IR. pipeline.py gives their order."""
