from hisui.cli.commands import main

main()
