"""Training the two-step detector."""
