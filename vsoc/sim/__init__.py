"""This is the host's side of a chip: its ports, the simulator behind them, and the scene."""
