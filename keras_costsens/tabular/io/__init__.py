"""From a file or a data frame to a typed table, and back."""
