"""Errors, results, options and threads: what every other layer shares."""
