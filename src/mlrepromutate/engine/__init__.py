"""Baseline, plan, workers and judge."""
