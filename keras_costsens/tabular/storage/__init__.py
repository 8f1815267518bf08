"""The model folder, and the migrations from its earlier formats."""
