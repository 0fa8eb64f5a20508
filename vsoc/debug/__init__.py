"""Seeing inside the simulated chip. Only this package goes round the Transport."""
