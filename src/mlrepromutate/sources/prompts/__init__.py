"""Prompts in files of their own, in Python and in configs: their sentences, and edits that keep them valid."""
