"""Evidence: the figures of a model, warnings about its data, and the page that shows them."""
