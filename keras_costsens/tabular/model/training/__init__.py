"""Training the members of a blend. Only `networks` loads Keras."""
