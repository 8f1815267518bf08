"""The cheapest decisions when some of them are limited. A limit is a price added to the costs."""
