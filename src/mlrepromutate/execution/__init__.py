"""Running one command: cold, from a warm interpreter, or in a resolved environment."""
