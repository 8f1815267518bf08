"""What a table means: its label, costs and limits."""
