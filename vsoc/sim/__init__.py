"""The host side of a chip: its ports, the simulator behind them, and the scene before it."""
