"""These tools see inside the simulated chip. Only this package goes round the Transport."""
