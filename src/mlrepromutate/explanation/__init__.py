"""`why`: finds the edits, the releases or the difference between machines that moved a result."""
