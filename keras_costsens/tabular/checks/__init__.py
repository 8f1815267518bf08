"""Checks on a table before its figures are believed: leaks, costs, and how to hold rows out."""
