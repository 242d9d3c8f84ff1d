"""Where edits are applied and undone: a sandbox copy, or the checkout itself."""
