"""The second step: each statement calls the operation that fits it, which adds nodes to a graph."""
