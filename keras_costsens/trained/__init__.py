"""Calibrating and judging a Keras model that is trained already, from one pass over some data."""
