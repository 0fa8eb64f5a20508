"""`python -m hisui` runs the command."""

from hisui.cli.commands import main

main()
