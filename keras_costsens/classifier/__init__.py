"""The estimator for tables: its members, their blend, and its score."""
