"""Choosing the items and factors that would survive in another sample."""
