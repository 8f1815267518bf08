"""The 13 Top-MAGD genres, and what it costs to confuse them (Hepburn et al. 2018, Figure 4)."""

from keras_costsens import costs

_GROUPS = [
    ["Jazz", "Blues", "Reggae", "Latin"],
    ["Country", "Folk"],
    ["Electronic", "New Age", "International"],
    ["Pop_Rock", "RnB", "Rap"],
]
GENRES = tuple(sorted(["Vocal", *(genre for group in _GROUPS for genre in group)]))
CLASS_COSTS = costs.from_tree([*_GROUPS, "Vocal"], GENRES)
