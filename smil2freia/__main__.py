from smil2freia.cli import main

main()
