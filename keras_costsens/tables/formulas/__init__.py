"""Costs as arithmetic over columns."""
