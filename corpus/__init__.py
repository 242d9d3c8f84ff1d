"""Real source distributions on which the product is run. `python -m corpus --help` says how."""
