"""Context trees, the chains on them, their state machine, and sampling."""
