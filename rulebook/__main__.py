"""`python -m rulebook`."""

from rulebook.cli.main import main

main()
