"""Simulators, and many data sets at once."""
