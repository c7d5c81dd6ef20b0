"""Context trees, and the look-up of the context of each position."""
