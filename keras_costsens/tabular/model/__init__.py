"""A fitted model of a table: its training, its folder, its decisions and its Keras form."""
