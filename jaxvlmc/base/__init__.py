"""What every other folder needs: input checks, batching, text tables and the optax loop."""
