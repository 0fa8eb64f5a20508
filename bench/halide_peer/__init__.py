"""The pipelines in Halide: `algorithms`, `schedules`, the `variants` of both that compete, and a
`library` of those that have been compiled."""
