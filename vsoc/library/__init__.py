"""The library has the ready-made parts of a vision task: converters, filters and skeletons."""
