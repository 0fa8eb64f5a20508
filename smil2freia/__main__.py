"""`python -m smil2freia` runs the command."""

from smil2freia.cli import main

main()
