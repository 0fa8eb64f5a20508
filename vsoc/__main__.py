from vsoc.cli import main

main()
