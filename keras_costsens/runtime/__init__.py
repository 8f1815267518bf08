"""The model folder, and deciding from it without Keras."""
