"""`python -m qpsvm` is the `qpsvm` command."""

from qpsvm.cli.main import main

if __name__ == "__main__":
    main()
