"""Training the dense detector."""
