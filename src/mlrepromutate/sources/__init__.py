"""Which files belong to a project, and one reader per kind of file."""
