"""Change points: the evidence of every stretch, the posterior over cuts, and their search."""
