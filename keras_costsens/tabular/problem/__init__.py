"""What a table means: its label, costs and limits, and the checks on its rows."""
