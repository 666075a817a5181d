"""Factor models of the item image, and the classical indices."""
