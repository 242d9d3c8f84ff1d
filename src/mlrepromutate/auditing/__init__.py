"""`audit`: the first four questions on one session."""
