"""Turns scenarios into runs. All questions share its runner and its baseline."""
