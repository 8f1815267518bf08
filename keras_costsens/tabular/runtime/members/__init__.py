"""The members of a blend as plain arrays, which give probabilities without Keras."""
