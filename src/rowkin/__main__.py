from rowkin.cli import main

main()
