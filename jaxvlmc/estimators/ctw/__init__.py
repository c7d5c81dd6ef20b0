"""Context-tree weighting."""
