"""A fitted model of a table as plain arrays, and its decisions on new rows. It loads no Keras."""
