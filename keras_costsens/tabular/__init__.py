"""From a table and its costs to a model, its decisions, and the evidence for them."""
