"""`fit` with covariates: lining them up with the symbols, the call, and its result."""
