"""The Keras model of a table, and its SavedModel."""
