"""`python -m vsoc` runs the `vsoc` command."""

from vsoc.cli import main

main()
