"""What all targets share: the list of passes, the toolchain, and explanations."""
