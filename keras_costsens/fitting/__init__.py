"""Recipes, and the one function that trains every network of the package."""

from keras_costsens.fitting.recipes import Recipe
from keras_costsens.fitting.trainer import train

__all__ = ["Recipe", "train"]
