"""The third step: nodes get their addresses and become words."""
