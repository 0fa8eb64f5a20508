"""From a program of FREIA calls to text."""
