"""Exact versions of dependencies, in each kind of file that declares them."""
