"""Reports on the models of tables, and the comparison of methods."""
