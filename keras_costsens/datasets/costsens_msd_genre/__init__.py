"""Genres of Million Song Dataset tracks, with costs from popularity and a genre tree."""
