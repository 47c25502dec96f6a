"""The `hullbayes` command."""
