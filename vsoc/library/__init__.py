"""Ready-made parts of a vision task: converters and skeletons."""
