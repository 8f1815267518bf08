"""Training the members of a blend. Only `train_networks` loads Keras."""
