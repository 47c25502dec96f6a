"""`python -m hullbayes.cli` is the `hullbayes` command."""

from hullbayes.cli.main import main

if __name__ == "__main__":
    main()
