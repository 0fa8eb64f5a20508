"""What all targets share: their protocol, the list of passes, the toolchain and `explain`."""
