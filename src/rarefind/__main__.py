from rarefind.cli import main

main()
