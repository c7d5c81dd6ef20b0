"""What every other folder needs: alphabets, input checks, batching and the optax loop."""
