"""What a table's report has beyond any other, and the simpler methods to compare with."""
