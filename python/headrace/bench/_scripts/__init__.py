"""Whole pandas scripts. `make(root, n)` writes a script's files, of about n rows, and `run(root)` gives its results."""
