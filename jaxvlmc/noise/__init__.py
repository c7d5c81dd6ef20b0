"""Contamination regimes, and the process that is observed through them."""
