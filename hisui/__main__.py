from hisui.cli import main

main()
