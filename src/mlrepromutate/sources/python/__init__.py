"""Python files and notebooks: what their names refer to, and where their values are written."""
