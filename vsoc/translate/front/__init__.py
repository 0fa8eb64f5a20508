"""The front end turns bytecode into the IR."""
