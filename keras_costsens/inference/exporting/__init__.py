"""SavedModels that decide, and that need nothing but TensorFlow to run."""
