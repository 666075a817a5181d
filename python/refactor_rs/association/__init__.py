"""Measures of association, and the images they make."""
