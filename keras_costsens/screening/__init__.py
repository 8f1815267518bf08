"""Checks on a table, before its figures are believed: leaks, its costs, and how to hold rows out."""
