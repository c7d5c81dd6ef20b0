"""How often each symbol follows each context."""
