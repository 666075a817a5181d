"""Refactor and Verifactor, with their metrics and baselines."""
