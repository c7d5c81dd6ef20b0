"""Choosing the tree and the lags of a chain with covariates, in NumPy and 64 bits."""
