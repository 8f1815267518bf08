"""Argument checks, atomic files and progress."""
