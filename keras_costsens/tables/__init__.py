"""Users' tables: reading files and cells, cost formulas, and the encoding of features."""
