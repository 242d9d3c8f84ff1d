"""Reading results from a run, comparing them, and guarding them."""
