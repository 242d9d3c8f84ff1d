"""Prompts in text files, Python and configs: their sentences, and edits that keep them valid."""
