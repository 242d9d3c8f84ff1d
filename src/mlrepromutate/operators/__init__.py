"""One file per mutation operator, and the search that runs them."""
