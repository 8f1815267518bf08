"""Calibration: a map from a model's probabilities to truer ones, chosen by cross-validation."""
