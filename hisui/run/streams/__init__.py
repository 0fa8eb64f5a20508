"""Running the graph of a stream function, which holds only a few frames at a time."""
