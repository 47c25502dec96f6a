"""One module per command, each defining `command`. They import heavy libraries only when run."""
